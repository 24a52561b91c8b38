"""What training returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from circuits.arrays import Floats
from circuits.checks import require_count
from circuits.exceptions import ConvergenceError, InputError
from circuits.hardware.parts import Chip
from circuits.learning.conditions import Condition
from circuits.network.graph import Network
from circuits.solving.engines import EngineChoice
from circuits.solving.steady_state import predict
from circuits.training.differences import differences
from circuits.training.runs import Run
from numba_kernels.circuit import window

if TYPE_CHECKING:
    import pandas

STATUSES = ("ok", "not_converged", "not_finite", "interrupted", "out_of_range")
INTERRUPTED = float(STATUSES.index("interrupted"))


@dataclass(frozen=True)
class Procedure:
    """The settings that all runs of one training share. `train` describes them."""

    condition: Condition
    batch: int
    shuffle: bool
    seed: int
    record_every: int
    count_energy: bool

    def __post_init__(self) -> None:
        require_count("batch", self.batch, 1)
        require_count("seed", self.seed)
        require_count("record_every", self.record_every, 0, 2**62)
        if self.count_energy and self.condition.clamp.exact:
            raise InputError("The exact gradient has no clamped state, so it has no training energy to count.")
        if self.count_energy and self.condition.clamp.normalised:
            raise InputError("Energy cannot be counted with a normalised clamp, which rescales its windows afterwards.")


class State(NamedTuple):
    """All that runs need in order to continue, with runs along the first axis."""

    gates: Floats
    memory: Floats
    """The correction's, shape (runs, stored, edges)."""
    held: Floats
    """Each edge's sample-and-hold, V/s."""
    tallies: Floats
    status: Floats
    """An index into `STATUSES`."""
    time: Floats
    """Seconds: the sum of the exposures of all windows so far."""


class Unfinished(NamedTuple):
    """What runs that stopped on an engine need, beside their `State`, in order to go on in the middle of an epoch."""

    removed: Mapping[int, tuple[int, ...]]
    """The edges that are gone from each of these epochs on."""
    next_window: Floats
    """For each run; negative during calibration, and NaN for a run that has finished or cannot go on."""
    moves: Floats
    """V that each gate has gathered in its batch so far, shape (runs, edges)."""
    open_time: Floats
    """Seconds of that batch's windows."""
    score: Floats
    """The sum of that epoch's errors so far."""


def _tag_column(values: list[Any]) -> NDArray[Any]:
    return np.array(values) if all(map(np.isscalar, values)) else np.fromiter(values, object)


@dataclass(frozen=True, eq=False)
class Training:
    """Arrays have runs along their first axis. A failed run has a `status` that says why, and NaN for its results.

    On an engine, such a run keeps its last good gates, and its curves up to there.

    Attributes:
        network: With any damage done so far, and with the engine that trained it.
        runs: Each one's task, draw, parts and exposure.
        procedure: The settings that the runs share.
        engine: The name of what found the steady states, such as "kernel", or "ngspice + kernel" after a change of
            engine.
        state: All that they need in order to go on.
        windows: How many each run has had.
        neutral_samples: Neutral readings that each edge has taken.
        errors: Before the first epoch and after each, shape (runs, epochs + 1).
        held_out_errors: The same on the tasks' held-out samples, if they have any.
        trajectory: The gates at the start and after every `record_every` windows, shape (runs, records, edges).
        wall_time: Seconds: each run's share of the time its group of lanes took.
        unfinished: Where runs stopped, if an engine failed or was interrupted.
    """

    network: Network
    runs: tuple[Run, ...]
    procedure: Procedure
    engine: str
    state: State
    windows: int
    neutral_samples: int
    errors: Floats
    held_out_errors: Floats | None
    trajectory: Floats | None
    wall_time: Floats
    unfinished: Unfinished | None = None

    @property
    def gates(self) -> Floats:
        """V, shape (runs, edges)."""
        return self.state.gates

    @property
    def status(self) -> NDArray[np.str_]:
        return np.array(STATUSES)[self.state.status.astype(int)]

    @property
    def epochs(self) -> int:
        return self.errors.shape[1] - 1

    def chip(self, run: int = 0) -> Chip:
        """The chip that a run trained on."""
        return self.runs[run].chip(self.network, self.procedure.seed, self.procedure.condition)

    def predict(
        self, inputs: ArrayLike, run: int = 0, chip: Chip | None = None, *, engine: EngineChoice = None
    ) -> Floats:
        """A run's outputs in V, shape (samples, outputs).

        Args:
            inputs: V, shape (samples, varying sources).
            run: Its index.
            chip: By default the run's own.
            engine: By default whatever trained it; "kernel" for the built-in solver.
        """
        require_count("run", run, -len(self.runs), len(self.runs) - 1)
        if self.status[run] not in ("ok", "interrupted"):
            raise ConvergenceError(f"Run {run} failed ({self.status[run]}), so it has no gates to predict with.")
        return predict(self.network, self.gates[run], inputs, chip=chip or self.chip(run), engine=engine)

    def endpoints(self) -> dict[str, NDArray[Any]]:
        """The columns of `to_frame`. A run that never reaches zero error is given the horizon."""
        runs, edges = len(self.runs), int(self.network.plastic.sum())
        failed = self.state.status[:, None] != 0
        at_zero = (self.errors == 0) & ~failed
        epochs_to_zero = np.where(at_zero.any(axis=1), at_zero.argmax(axis=1), self.epochs)
        final_stretch = np.cumprod(at_zero[:, ::-1], axis=1).sum(axis=1)
        tallies = np.where(failed, np.nan, self.state.tallies).T
        measurements = np.maximum(tallies[window.OPEN_WINDOWS], 1) * self.network.edge_count
        tags = [{**run.task.tags, **run.tags} for run in self.runs]
        names = dict.fromkeys(name for each in tags for name in each)
        settings = differences(self.runs) | {name: [each.get(name) for each in tags] for name in names}
        mean_exposures = self.state.time / max(self.windows, 1)
        columns: dict[str, Any] = {
            "task": [run.task.name for run in self.runs],
            "draw": [run.draw for run in self.runs],
            "condition": self.procedure.condition.name,
            "engine": self.engine,
            "edges": self.network.edge_count,
            "exposure": [
                run.exposure if np.isscalar(run.exposure) else mean
                for run, mean in zip(self.runs, mean_exposures, strict=True)
            ],
            "status": self.status,
            "final_error": np.where(failed[:, 0], np.nan, self.errors[:, -1]),
            "reached_zero": at_zero.any(axis=1),
            "epochs_to_zero": epochs_to_zero,
            "epochs_to_stable_zero": np.minimum(self.epochs + 1 - final_stretch, self.epochs),
            "updates_to_zero": epochs_to_zero * len(self.runs[0].task.epoch) * edges,
            "curve_area": np.trapezoid(self.errors) / self.epochs if self.epochs else self.errors[:, 0],
            "neutral_observations": self.neutral_samples * edges,
            "stored_scalars": self.procedure.condition.correction.stored_scalars * edges,
            "update_residual": np.sqrt(tallies[window.RESIDUALS] / measurements),
            "predictor_error": np.sqrt(tallies[window.MISPREDICTIONS] / measurements),
            "wall_time": self.wall_time,
        }
        if self.held_out_errors is not None:
            columns["held_out_error"] = self.held_out_errors[:, -1]
        if self.procedure.count_energy:
            columns["energy"] = tallies[window.ENERGY]
        # A tag does not take the place of a column of ours, and is not lost to one.
        tagged = {f"{name}_tag" if name in columns else name: _tag_column(values) for name, values in settings.items()}
        columns = {"task": columns["task"], **tagged, **columns}
        return {name: np.broadcast_to(values, runs) for name, values in columns.items()}

    def to_frame(self) -> pandas.DataFrame:
        """One row a run, failed ones included, with a column for every setting in which the runs differ."""
        import pandas  # Training alone should not pay for this import.

        return pandas.DataFrame(self.endpoints())
