"""Train many runs at once."""

import dataclasses
import threading
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from circuits.arrays import Floats
from circuits.checks import require_count, require_kind
from circuits.exceptions import InputError
from circuits.hardware.parts import IDEAL_PARTS, Chip, Parts
from circuits.learning.clamps import Clamp
from circuits.learning.conditions import Condition, choose_condition
from circuits.learning.corrections import Correction
from circuits.learning.tasks import Task
from circuits.network.graph import Network
from circuits.solving.engines import Engine
from circuits.solving.wiring import Wiring
from circuits.training import stages
from circuits.training.group import initial_state
from circuits.training.results import Procedure, Training
from circuits.training.runs import Run, check_gates

MAX_RUNS = 1_000_000


def train(
    network: Network,
    tasks: Task | Run | Sequence[Task | Run],
    *,
    epochs: int,
    exposure: float | None = None,
    parts: Parts | Chip = IDEAL_PARTS,
    draws: int = 1,
    condition: Condition | str = "raw",
    clamp: Clamp | None = None,
    correction: Correction | None = None,
    batch: int = 1,
    shuffle: bool = False,
    gates: Floats | float | None = None,
    seed: int = 0,
    damage: Mapping[int, Iterable[int]] | None = None,
    record_every: int = 0,
    count_energy: bool = False,
    engine: Engine | None = None,
    threads: int | None = None,
    progress: stages.Progress | None = None,
) -> Training:
    """Train `network` on each task, once for each draw of its parts.

    A run's numbers depend on the seed, its task's name and its draw, and not on the other runs or the threads.

    Args:
        tasks: Tasks of one shape and loss. A `Run` among them stands for itself alone, with its own settings.
        epochs: Passes over the samples.
        exposure: The length of a learning window in seconds, which acts as the learning rate.
        parts: The sizes of component errors, from which each run draws a chip; or one chip for all runs.
        draws: Runs for each task.
        condition: A name from `CONDITIONS`, or a `Condition`.
        clamp: Replaces the condition's clamp.
        correction: Replaces the condition's correction.
        batch: Windows whose moves are applied together. An epoch's end also ends a batch.
        shuffle: Give each epoch of each run its own order.
        gates: Initial gates in V, one or one for each edge. By default each task draws its own.
        damage: The edges to remove at the start of given epochs, counted from 0.
        record_every: Keep the gates after every so many windows, in `trajectory`.
        count_energy: Sum the power in both copies' edges over the open windows, as `energy` in J.
        engine: Finds the steady states in place of the built-in solver.
        threads: By default one for each core, or a single one with an engine.
        progress: Called now and then with the share of the work that is done.
    """
    procedure = Procedure(
        choose_condition(condition, clamp, correction), batch, shuffle, seed, record_every, count_energy
    )
    start = untrained(network, tasks, procedure, parts=parts, draws=draws, gates=gates, exposure=exposure)
    return resume(start, epochs=epochs, damage=damage, engine=engine, threads=threads, progress=progress)


def resume(
    training: Training,
    *,
    epochs: int,
    tasks: Task | Sequence[Task] | None = None,
    damage: Mapping[int, Iterable[int]] | None = None,
    engine: Engine | None = None,
    threads: int | None = None,
    progress: stages.Progress | None = None,
) -> Training:
    """Train for further epochs, with the same numbers as an unbroken run. Curves are extended.

    `tasks`, one for all runs or one for each, replace what the runs are taught; their chips stay. The epochs of
    `damage` count from this call. An engine is not remembered: pass it again, or the built-in solver takes over.
    """
    require_kind("training", training, Training, "what train() returns")
    require_kind("damage", damage, Mapping | None, "a dict from epochs to lists of edges")
    require_count("epochs", epochs)
    if engine and training.procedure.condition.clamp.kind == "gradient":
        raise InputError("The exact gradient needs the built-in solver. Leave out engine, or use Clamp.current().")
    if tasks is not None:
        training = _with_tasks(training, tasks)
    networks, latest = {0: training.network}, training.network
    for epoch, edges in sorted((damage or {}).items()):
        require_count("An epoch of damage", epoch, 0, epochs)
        networks[int(epoch)] = latest = latest.without_edges(edges)

    done, total, lock = 0.0, max(epochs, 1) * len(training.runs), threading.Lock()

    def count(run_epochs: float) -> None:
        nonlocal done
        with lock:
            done += run_epochs
            if progress:
                progress(done / total)

    for start, stop in zip(networks, [*list(networks)[1:], int(epochs)], strict=True):
        damaged = dataclasses.replace(training, network=networks[start])
        training = stages.advance(damaged, stop - start, engine, stages.thread_count(threads, engine), count)
    return training


def untrained(
    network: Network,
    tasks: Task | Run | Sequence[Task | Run],
    procedure: Procedure,
    *,
    parts: Parts | Chip,
    draws: int,
    gates: Floats | float | None,
    exposure: float | None,
) -> Training:
    """Checked runs at their initial gates, not yet evaluated."""
    items = [tasks] if isinstance(tasks, Task | Run) else list(tasks)
    require_count("draws", draws, 1)
    for item in items:
        require_kind("A task", item, Task | Run, "a Task(inputs, targets) or a Run")
    count = sum(int(draws) if isinstance(item, Task) else 1 for item in items)
    require_count("The number of runs", count, 1, MAX_RUNS)
    wiring = Wiring(network)
    stages.check_size(wiring, count, procedure.condition.correction.memory, 0, 0, 1)
    if gates is not None and not np.isscalar(gates):
        gates = check_gates(network, gates)  # A copy, since the runs outlive this call.
    shared = {"parts": parts, "gates": gates, "exposure": exposure}
    runs = tuple(
        dataclasses.replace(run, **{name: value for name, value in shared.items() if getattr(run, name) is None})  # type: ignore[arg-type]
        for item in items
        for run in ([item] if isinstance(item, Run) else [Run(item, draw) for draw in range(draws)])
    )
    stages.check_runs(runs, wiring)
    state = initial_state(wiring, runs, procedure)
    return Training(
        network,
        runs,
        procedure,
        "kernel",
        state,
        windows=0,
        neutral_samples=0,
        errors=np.full((count, 1), np.nan),
        held_out_errors=None,
        trajectory=state.gates[:, None],
        wall_time=np.zeros(count),
    )


def _with_tasks(training: Training, tasks: Task | Sequence[Task]) -> Training:
    tasks = [tasks] * len(training.runs) if isinstance(tasks, Task) else list(tasks)
    if len(tasks) != len(training.runs):
        raise InputError(f"There are {len(tasks)} tasks for {len(training.runs)} runs. Give one, or one for each run.")
    network, seed = training.network, training.procedure.seed
    runs = tuple(
        dataclasses.replace(run, task=task, parts=run.chip(network, seed), gates=run.initial_gates(network, seed))
        for run, task in zip(training.runs, tasks, strict=True)
    )
    stages.check_runs(runs, Wiring(network))
    return dataclasses.replace(training, runs=runs)
