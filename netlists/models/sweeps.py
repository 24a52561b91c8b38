"""A vendor's device on a curve tracer made of ngspice."""

from dataclasses import dataclass

import numpy as np

from circuits.arrays import Floats
from circuits.devices.base import JUNCTION_LEAK
from netlists.decks.text import number
from netlists.models.placement import Placement
from netlists.ngspice.simulator import SimulationError, Simulator, WorkerLostError

# Under the usual abstol, ngspice leaves a leak at its value from the last point. But the rounding inside some models
# keeps them from meeting a tighter one, so these are tried in turn. The check of a table judges what any of them gives.
_TOLERANCES = [
    f"reltol={share:g} vntol={share / 100:g} abstol={floor}"
    for share, floor in ((1e-6, 1e-16), (1e-6, 1e-12), (1e-4, 1e-9))
]
_OPTIONS = f"gmin={JUNCTION_LEAK} pivtol=1e-18 nomod"
_TIMEOUT = 300


@dataclass
class Tracer:
    """A `Sweep`, as `circuits.devices.tabulation` defines one."""

    placement: Placement
    lifts: bool = False
    """Whether to move every pin alike so that one terminal is at ground. Tiny currents through small resistances are
    then not lost in the rounding of their voltages. It is wrong for a subcircuit that is itself tied to ground."""
    looseness: int = 0

    def __call__(self, x: Floats, y: Floats, maps: Floats) -> Floats:
        body = self.placement.body
        rail = np.broadcast_to([body if isinstance(body, float) else 0.0, 0, 0], (len(maps), 1, 3))
        pins = np.concatenate([maps, rail], axis=1)
        if self.lifts:
            still = np.where(np.abs(maps[:, 1, 2]) < np.abs(maps[:, 2, 2]), 1, 2)
            pins = pins - maps[np.arange(len(maps)), still][:, None]
        mixes, mix_of = np.unique(pins[..., 1:].reshape(-1, 2) + 0.0, axis=0, return_inverse=True)
        lines = ["* clln-lab sweep", self.placement.preamble, *_stepped("x", x), *_stepped("y", y)]
        lines += [f"bmix{k} mix{k} 0 v={{({number(a)})*v(x)+({number(b)})*v(y)}}" for k, (a, b) in enumerate(mixes)]
        for copy, (weights, mix) in enumerate(zip(pins, mix_of.reshape(-1, 4), strict=True)):
            nodes = [f"{pin}{copy}" for pin in "gabw"]
            for node, weight, k in zip(nodes, weights, mix, strict=True):
                lines.append(f"v{node} {node} {f'mix{k}' if weight[1:].any() else 0} {number(weight[0])}")
            lines += [self.placement.line(str(copy), *nodes), f".save i(va{copy}) i(vb{copy})"]
        vectors = self._run("\n".join([*lines, f".dc vy 0 {len(y) - 1} 1 vx 0 {len(x) - 1} 1"]))
        currents = np.array([[-vectors[f"v{pin}{copy}#branch"] for copy in range(len(maps))] for pin in "ab"])
        if currents.shape[-1] != len(x) * len(y) or not np.isfinite(currents).all():
            raise SimulationError("ngspice did not finish the sweep.")
        return currents.reshape(2, len(maps), len(x), len(y))

    def _run(self, deck: str) -> dict[str, Floats]:
        while True:
            try:
                with Simulator(None, _TIMEOUT) as simulator:
                    simulator.load(f"{deck}\n.options {_TOLERANCES[self.looseness]} {_OPTIONS}\n.end")
                    # Stepping gmin at every point is slower than loosening, and ngspice's last resort, a transient,
                    # ends short of the steady state.
                    steps = min(self.looseness, 1)
                    return simulator.run(f"optran 1 {steps} {steps} 0 0 0", "run")
            except SimulationError as error:
                if self.looseness == len(_TOLERANCES) - 1 or isinstance(error, WorkerLostError):
                    raise
                self.looseness += 1


def _stepped(node: str, values: Floats) -> list[str]:
    """A node that takes each value in turn. The steps are flat, since ngspice's own sweep is only ever even."""
    pairs = ",\n+ ".join(f"{k - 0.25},{value},{k + 0.25},{value}" for k, value in enumerate(map(number, values)))
    return [f"v{node} step_{node} 0 0", f"b{node} {node} 0 v=pwl(v(step_{node}),{pairs})"]
