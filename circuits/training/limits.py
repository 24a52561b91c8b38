"""Refuse runs that do not fit together, their network or the memory."""

from collections.abc import Sequence

import numpy as np

from circuits.checks import require_count, require_memory
from circuits.exceptions import InputError
from circuits.hardware.parts import IDEAL_PARTS
from circuits.network.graph import Network
from circuits.solving.layers import Layers
from circuits.solving.wiring import Wiring
from circuits.training.results import Procedure, State, Training
from circuits.training.runs import Run
from circuits.training.terms import is_linear_rule
from numba_kernels.circuit.drift import OFFSET_ROWS, OFFSETS, TERMS
from numba_kernels.circuit.window import TALLIES
from numba_kernels.lanes import LANES


def check_runs(runs: Sequence[Run], network: Network) -> None:
    def shape(run: Run) -> tuple[object, ...]:
        task = run.task
        return task.objective, len(task.inputs), task.held_out and len(task.held_out.inputs), task.epoch.tobytes()

    for run in runs:
        run.check(network)
        if shape(run) != shape(runs[0]):
            raise InputError(
                f"Tasks {runs[0].task.name!r} and {run.task.name!r} differ in their loss, their number of samples "
                "or their sequence. Train them in separate calls."
            )


def check_state(training: Training) -> None:
    """A training may have been edited since it was made, and kernels do not check bounds."""
    training.runs[0].check(training.network)
    runs, edges = len(training.runs), training.network.edge_count
    stored = training.procedure.condition.correction.memory
    shapes = ((runs, edges), (runs, stored, edges), (runs, edges), (runs, TALLIES), (runs,), (runs,))
    for name, part, shape in zip(State._fields, training.state, shapes, strict=True):
        if np.shape(part) != shape:
            raise InputError(
                f"The training's {name} has shape {np.shape(part)}, but its runs, network and correction need {shape}."
            )
    if (unfinished := training.unfinished) is not None:
        fits = [np.shape(part) for part in unfinished[1:]] == [(runs,), (runs, edges), (runs,), (runs,)]
        epochs, task = training.epochs - min(unfinished.removed, default=np.nan), training.runs[0].task
        first = training.windows - epochs * len(task.epoch) or -len(task.inputs)
        owed = unfinished.next_window[~np.isnan(unfinished.next_window)]
        if not (
            fits and max(unfinished.removed) <= training.epochs and all((first <= owed) & (owed <= training.windows))
        ):
            raise InputError("The training's record of where its runs stopped does not fit its runs and epochs.")


def check_request(network: Network, runs: Sequence[Run], draws: int, procedure: Procedure, epochs: int) -> None:
    """Refuse results that cannot fit, before any run is built and before the network is analysed."""
    require_count("epochs", epochs)
    windows = int(epochs) * len(runs[0].task.epoch)
    records = windows // procedure.record_every if procedure.record_every else 0
    _require_room(network, len(runs) * int(draws), procedure, int(epochs), records, 0, 1, 0)


def check_size(
    plan: Wiring | Layers, runs: Sequence[Run], procedure: Procedure, epochs: int, records: int, threads: int
) -> None:
    edges, drifts = plan.network.edge_count, any(run.parts and run.parts.drifts for run in runs)
    drift_bytes = drifts * 8 * OFFSETS * (OFFSET_ROWS + TERMS) * edges
    if isinstance(plan, Layers):
        imperfect = any((run.parts or IDEAL_PARTS) != IDEAL_PARTS for run in runs)
        lanes, has_errors = 1, imperfect and procedure.condition.errors != "none"
        has_chip = has_errors or not is_linear_rule(plan, procedure.condition)
        solver_bytes = plan.bytes_per_run(has_chip) + has_errors * drift_bytes
    else:
        lanes, solver_bytes = LANES, plan.bytes_per_group(len(runs)) + min(len(runs), LANES) * drift_bytes
    groups = min(threads, -(-len(runs) // lanes))
    _require_room(plan.network, len(runs), procedure, epochs, records, groups, lanes, solver_bytes)


def _require_room(
    network: Network, runs: int, procedure: Procedure, epochs: int, records: int, groups: int, lanes: int, solver: int
) -> None:
    """So many `groups` train at once, each with so many `lanes`, and with `solver` bytes besides."""
    per_run = 8 * (network.edge_count * (2 + procedure.condition.correction.memory + records) + 4 * epochs)
    # Results exist twice while groups are joined, and a group always has all its lanes.
    needed = 3 * runs * per_run + groups * (solver + lanes * per_run)
    job = f"Training {runs:,} runs of {network.edge_count:,} edges for {epochs:,} epochs"
    require_memory(job, needed, "Train fewer runs or epochs in one call, or record the gates less often.")
