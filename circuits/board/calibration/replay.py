"""Run a board's experiments on its twin, through `train`."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from circuits import machine
from circuits.arrays import Floats
from circuits.board.calibration import leads
from circuits.board.calibration.driver import MEMORY, with_driver
from circuits.board.calibration.paths import Path, Plan, plan_windows
from circuits.board.calibration.twin import BoardTwin
from circuits.board.recordings.experiment import Experiment
from circuits.checks import finite_array
from circuits.exceptions import InputError
from circuits.learning.conditions import choose_condition
from circuits.learning.corrections import CDS, NO_CORRECTION, Correction
from circuits.training.results import Training
from circuits.training.runs import Run
from circuits.training.train import resume, train
from numba_kernels.lanes import LANES

_RECORDS, _LONGEST_LEG, _SHORTEST_LEG = 20_000, 2**17, 2**12
_RAMP_STEP = 0.3
"""A ramp of the nudge is followed in steps of about this share."""
_SETTLED = 0.05
"""V. A replay ends once its gates, at their present speed, would move less than this in the rest of the run."""


class Replay(NamedTuple):
    """At the experiment's checkpoints. A run that failed numerically has NaN throughout.

    Attributes:
        gates: V, shape (checkpoints, edges).
        outputs: V, as the board's instruments would read them, shape (checkpoints, samples).
    """

    gates: Floats
    outputs: Floats


def replay(
    twin: BoardTwin,
    experiments: Sequence[Experiment],
    initial_gates: Sequence[Floats],
    *,
    correction: Correction | None = None,
    longest_window: float | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> list[Replay]:
    """What a calibrated board does in each experiment.

    Args:
        twin: From `calibrate`.
        experiments: Of a recording, only the settings are used.
        initial_gates: V, shape (edges,), for each experiment: those of its first checkpoint.
        correction: In place of each experiment's own.
        longest_window: Seconds, up to which the board's windows are merged. By default it suits the learning rate.
        seed: Keys any noise.
        threads: By default one for each core.
    """
    paths = trace(twin, experiments, initial_gates, correction, longest_window, seed, threads)
    replays = []
    for each, path in zip(experiments, paths, strict=True):
        if np.isnan(path.records).any():
            replays.append(
                Replay(*(np.full((len(each.steps), len(part)), np.nan) for part in (each.edges, each.inputs)))
            )
        else:
            gates = path.gates(each.steps.astype(float))
            replays.append(Replay(gates, twin.read_outputs(each, gates)))
    return replays


def trace(
    twin: BoardTwin,
    experiments: Sequence[Experiment],
    initial_gates: Sequence[Floats],
    correction: Correction | None = None,
    longest_window: float | None = None,
    seed: int = 0,
    threads: int | None = 1,
    most_windows: float = math.inf,
) -> list[Path]:
    """As `replay`, but with the whole paths, and stopping after about `most_windows`."""
    if len(experiments) != len(initial_gates):
        raise InputError(f"There are {len(experiments)} experiments. Give initial gates for each.")
    alike: dict[object, list[int]] = {}
    for index, each in enumerate(experiments):
        ramp = None if each.nudges is None else (each.nudges.tobytes(), each.steps.tobytes())
        settings = (each.layout, each.loss, each.clamp, each.nudge, ramp, each.label, each.correction, each.gate_floor)
        alike.setdefault((settings, plan_windows(twin, each, longest_window)), []).append(index)
    paths = {}
    # Runs that share a vector all last as long as the longest, so like lengths go together.
    size = LANES * (threads or machine.cores())
    by_length = [sorted(group, key=lambda index: -np.ptp(experiments[index].steps)) for group in alike.values()]
    for members in (group[first : first + size] for group in by_length for first in range(0, len(group), size)):
        first = experiments[members[0]]
        plan, edges = plan_windows(twin, first, longest_window), len(first.edges)
        runs = [
            Run(
                twin.task(experiments[index]),
                parts=leads.chip_with_leads(twin, experiments[index]),
                gates=leads.padded(
                    finite_array("initial_gates", initial_gates[index], (edges,)).clip(*twin.element.gate_range), first
                ),
                exposure=twin.exposure(experiments[index]) * plan.merged,
            )
            for index in members
        ]
        horizon = min(max(np.ptp(experiments[index].steps) for index in members) / plan.merged, most_windows)
        every = plan.batch * (1 if first.alternates else math.ceil(max(horizon, 1) / plan.batch / _RECORDS))
        start = train(
            leads.network_with_leads(twin, first),
            runs,
            epochs=0,
            correction=with_driver(correction or (CDS if first.correction == "cds" else NO_CORRECTION)),
            batch=plan.batch,
            record_every=every,
            seed=seed,
            threads=threads,
        )
        start.state.memory[:, -MEMORY:] = leads.padded(twin.driver_in(first).memory, first)
        records = _train_legs(twin, first, start, plan, horizon, threads)[..., :edges]
        for index, own in zip(members, records, strict=True):
            paths[index] = Path(
                experiments[index],
                own,
                every * plan.merged,
                max(len(plan.cycle) // every, 1),
                plan.stretch,
                most_windows * plan.merged,
            )
    return [paths[index] for index in range(len(experiments))]


def _legs(experiment: Experiment, plan: Plan, every: int, horizon: float) -> Iterator[tuple[int, int]]:
    """Stretches of windows with one nudge: the steps of any ramp, then whole cycles in legs that double."""
    cycle, nudges = max(len(plan.cycle), every), experiment.checkpoint_nudges
    levels = np.ceil(np.abs(np.log(nudges[1:] / nudges[-1])) / _RAMP_STEP)
    changes = (experiment.steps[1:-1][np.diff(levels) != 0] - experiment.steps[0]) / plan.merged
    start, end = 0, cycle * (math.ceil(horizon / cycle) + 1)
    for change in [*(every * np.round(changes / every).astype(int)).tolist(), end]:
        while start < min(change, end):
            length = cycle * math.ceil(min(max(start, _SHORTEST_LEG), _LONGEST_LEG) / cycle)
            yield start, (start := min(start + length, change, end))


def _train_legs(
    twin: BoardTwin, experiment: Experiment, training: Training, plan: Plan, horizon: float, threads: int | None
) -> Floats:
    """The recorded gates, shape (runs, records, edges)."""
    procedure, cycle, records = training.procedure, np.array(plan.cycle), [training.state.gates[:, None]]
    for start, stop in _legs(experiment, plan, procedure.record_every, horizon):
        steps = experiment.steps[0] + plan.merged * np.array([start, stop, max(horizon, stop + 1)])
        nudge, later_nudge = experiment.mean_nudges(steps)
        sequence = cycle[np.arange(start, stop) % len(cycle)]
        condition = choose_condition(procedure.condition, twin.clamp(experiment, float(nudge)), None)
        leg = dataclasses.replace(
            training,
            procedure=dataclasses.replace(procedure, condition=condition),
            runs=tuple(
                dataclasses.replace(run, task=dataclasses.replace(run.task, sequence=sequence)) for run in training.runs
            ),
            trajectory=records[0][:, :0],
        )
        training = resume(leg, epochs=1, threads=threads)
        assert training.trajectory is not None
        moved = np.nan_to_num(np.abs(training.state.gates - records[-1][:, -1])).max()
        records.append(training.trajectory)
        if (
            nudge == later_nudge
            and len(sequence) % len(cycle) == 0
            and moved * (horizon - stop) / len(sequence) < _SETTLED
            and stop < horizon
        ):
            break
    return np.concatenate(records, axis=1)
