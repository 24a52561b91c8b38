"""Choose the engine that a network calls for, ask it with retries, and check its answers."""

import numpy as np

from circuits.arrays import Floats
from circuits.checks import require_count
from circuits.exceptions import InputError
from circuits.hardware.parts import Chip
from circuits.network.graph import Network
from circuits.solving.engines import Copy, Drive, Engine, EngineChoice, Solution

RETRIES = 2


def choose_engine(network: Network, engine: EngineChoice, call: str) -> Engine | None:
    """The engine to use, or None for the built-in solver. `call` shows a user who must pass one how to do so."""
    if engine is not None:
        if isinstance(engine, str) and engine == "kernel":
            return None
        if isinstance(engine, type | str) or not (hasattr(engine, "solve") and hasattr(engine, "name")):
            raise InputError(f'engine is {engine!r}, but must be an object with a name and a solve(), or "kernel".')
        return engine
    if not (name := getattr(network, "trained_on", "")):
        return None
    if (remembered := getattr(name, "engine", None)) is None:
        raise InputError(
            f"This network was trained on the engine {name!r}, which a file or another process does not keep. Pass it "
            f'again, as in {call}, engine=…). For the built-in solver and the network\'s own elements, use "kernel".'
        )
    return remembered


def gives_currents(engine: Engine | None) -> bool:
    """Whether currents are to come from the engine. Refuses one that neither has them nor shares the elements'."""
    if engine is None or getattr(engine, "same_physics", False):
        return False
    if not hasattr(engine, "currents"):
        raise InputError(
            f"Currents, power and energy must come from the engine {engine.name!r}. Give it a method "
            'currents(copy, gates, voltages), or use engine="kernel" for those of the network\'s own elements.'
        )
    return True


class Connection:
    """An engine, set to one chip of one network."""

    def __init__(self, engine: Engine, network: Network, chip: Chip) -> None:
        self.engine, self.network = engine, network.with_engine("kernel")
        self._copies = [
            Copy(self.network, twin, chip.threshold_offset[twin], chip.device_gain[twin]) for twin in (0, 1)
        ]
        self._retries = getattr(engine, "retries", RETRIES)
        require_count("The engine's retries", self._retries)
        self.has_answered = False
        self.failure: Exception | None = None
        """What the engine last raised with no retry left."""
        self.gives_readings = False
        self._latest: dict[int, tuple[Floats, Drive]] = {}

    def solve(
        self, twin: int, gates: Floats, sources: Floats, drive: Drive, with_currents: bool = False
    ) -> tuple[Solution, Floats | None] | None:
        """The solution and, if wanted, its currents; or None if the last try did not converge."""
        for attempt in range(self._retries + 1):
            try:
                # A reading needs both twins, and a bench that was reset has lost the other's settings.
                other = self._latest.get(1 - twin) if attempt else None
                if other and self._ask(1 - twin, gates, *other) is None:
                    continue
                if (solution := self._ask(twin, gates, sources, drive)) is None:
                    continue
                currents = self.currents(twin, gates, solution.voltages) if with_currents else None
                if currents is None or np.isfinite(currents).all():
                    self.has_answered = True
                    if self.gives_readings:
                        self._latest[twin] = sources.copy(), drive
                    return solution, currents
            except Exception as failure:
                if attempt == self._retries or isinstance(failure, InputError):
                    self.failure = failure
                    raise
        return None

    def currents(self, twin: int, gates: Floats, voltages: Floats) -> Floats:
        found = self.engine.currents(self._copies[twin], gates.copy(), voltages.copy())  # type: ignore[attr-defined]
        return self._shaped("currents", found, "edges", self.network.edge_count)

    def power(self, voltages: Floats, currents: Floats) -> float:
        first, second = self.network.edges.T
        return float((currents * (voltages[first] - voltages[second])).sum())

    def _ask(self, twin: int, gates: Floats, sources: Floats, drive: Drive) -> Solution | None:
        answer = self.engine.solve(self._copies[twin], gates.copy(), sources.copy(), drive)
        if not isinstance(answer, tuple):
            raise InputError(
                f"The engine {self.engine.name!r} returned {type(answer).__name__}. Return circuits.Solution(voltages)."
            )
        voltages, converged, readings = answer if isinstance(answer, Solution) else Solution(*answer)
        if not converged:
            return None
        voltages = self._shaped("voltages", voltages, "nodes", self.network.node_count)
        if readings is not None:
            readings = self._shaped("readings", readings, "edges", self.network.edge_count)
            self.gives_readings = True
        is_finite = np.isfinite(voltages).all() and (readings is None or np.isfinite(readings).all())
        return Solution(voltages, True, readings) if is_finite else None

    def _shaped(self, name: str, values: Floats, owners: str, count: int) -> Floats:
        array = np.asarray(values, float)
        if array.shape != (count,):
            raise InputError(
                f"The engine {self.engine.name!r} returned {name} of shape {array.shape}, "
                f"but the network has {count} {owners}."
            )
        return array
