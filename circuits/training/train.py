"""Train many runs at once."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from circuits import machine
from circuits.arrays import Floats
from circuits.checks import finite_array, require_count, require_kind
from circuits.exceptions import InputError
from circuits.hardware.parts import IDEAL_PARTS, Chip, Parts
from circuits.learning.clamps import Clamp
from circuits.learning.conditions import Condition, choose_condition
from circuits.learning.corrections import Correction
from circuits.learning.tasks import Task
from circuits.network.graph import Network
from circuits.solving.connection import choose_engine
from circuits.solving.engines import EngineChoice
from circuits.training import engine_runs, stages
from circuits.training.differences import with_history
from circuits.training.layered import plan_solver, solver_name
from circuits.training.limits import check_request, check_runs, check_size
from circuits.training.progress import Monitor, Progress
from circuits.training.results import Procedure, State, Training
from circuits.training.runs import Exposure, Run, check_gates
from circuits.training.schedule import solve_count
from numba_kernels.circuit.window import TALLIES

MAX_RUNS = 1_000_000
# The analysis of fewer edges than this is not worth a thread.
_BRIEF_ANALYSIS = 1000


def train(
    network: Network,
    tasks: Task | Run | Sequence[Task | Run],
    *,
    epochs: int,
    exposure: Exposure | None = None,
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
    engine: EngineChoice = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Training:
    """Train `network` on each task, once for each draw of its parts.

    A run's numbers depend on the seed, its task's name and its draw, and not on the other runs or the threads.

    Args:
        network: The circuit.
        tasks: Tasks of one shape and loss. A `Run` among them brings its own settings.
        epochs: Passes over the samples.
        exposure: The length of a learning window in seconds, which acts as the learning rate. A schedule is a
            function of the epoch, counted from 0, or a list with a value for each epoch.
        parts: The sizes of component errors, from which each run draws a chip; or one chip for all runs.
        draws: Runs for each task or `Run`, each on its own chip. A `Run` with draw d gets those from d × `draws` on.
        condition: A name from `CONDITIONS`, or a `Condition`.
        clamp: Replaces the condition's clamp.
        correction: Replaces the condition's correction.
        batch: Windows whose moves are applied together. An epoch's end also ends a batch.
        shuffle: Give each epoch of each run its own order.
        gates: Initial gates in V, one or one for each edge. By default each task draws its own.
        seed: Keys the initial gates, the chips, the noise and `edge.random`.
        damage: The edges to remove at the start of given epochs, counted from 0.
        record_every: Keep the gates after every so many windows, in `trajectory`.
        count_energy: Sum the power in both copies' edges over the open windows, as `energy` in J.
        engine: Finds the steady states in place of the built-in solver, which is "kernel". By default it is whatever
            trained `network`. A run that it fails, or that Ctrl-C stops, keeps its history for `resume`.
        threads: By default one for each core, or a single one with an engine.
        progress: Called on this thread, about ten times a second, with the share of the work that is done.
    """
    procedure = Procedure(
        choose_condition(condition, clamp, correction), batch, shuffle, seed, record_every, count_energy
    )
    engine = choose_engine(network, engine, "train(network, tasks") or "kernel"
    settings: dict[str, Any] = {"parts": parts, "draws": draws, "gates": gates, "exposure": exposure}
    start = untrained(network, tasks, procedure, **settings, epochs=epochs, progress=progress)
    return resume(start, epochs=epochs, damage=damage, engine=engine, threads=threads, progress=progress)


def resume(
    training: Training,
    *,
    epochs: int,
    tasks: Task | Sequence[Task] | None = None,
    exposure: Exposure | None = None,
    parts: Parts | Chip | Sequence[Parts | Chip] | None = None,
    damage: Mapping[int, Iterable[int]] | None = None,
    engine: EngineChoice = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Training:
    """Train for further epochs, with the same numbers as an unbroken run. Curves are extended.

    Gates, the rule's memory and the holds carry over, whatever else is changed. Runs that stopped on an engine first
    go on from their last good window, so `epochs=0` finishes what was asked before.

    Args:
        training: What `train`, `resume` or `load_training` returned. It is left as it is.
        epochs: Further passes over the samples.
        tasks: One for all runs or one for each, in place of what they are taught. Their chips stay.
        exposure: Seconds, in place of every run's. A list has a value for each epoch of this call; a function takes
            the epoch counted from the start of the training.
        parts: One for all runs or one for each. Given `Parts`, each run keeps its draw, scaled to the new sizes.
        damage: The edges to remove at the start of given epochs, counted from this call.
        engine: As in `train`. A loaded training must be given its engine again.
        threads: As in `train`.
        progress: As in `train`.
    """
    require_kind("training", training, Training, "what train() returns")
    require_kind("damage", damage, Mapping | None, "a dict from epochs to lists of edges")
    check_request(training.network, training.runs, 1, training.procedure, epochs)
    engine = choose_engine(training.network, engine, "resume(training, epochs=…")
    if engine and training.procedure.condition.clamp.exact:
        raise InputError("The exact gradient needs the built-in solver. Leave out engine, or use Clamp.current().")
    if threads is None:
        threads = 1 if engine else machine.cores()
    require_count("threads", threads, 1)
    if not (tasks is None and exposure is None and parts is None):
        training = _changed(training, tasks, exposure, parts)
    name = engine.name if engine else solver_name(training.network, training.procedure)
    names = [*(training.engine.split(" + ") if training.windows else []), name]
    training = dataclasses.replace(
        training, network=training.network.with_engine(engine), engine=" + ".join(dict.fromkeys(names))
    )
    networks, latest = {0: training.network}, training.network
    for epoch, edges in sorted((damage or {}).items()):
        require_count("An epoch of damage", epoch, 0, epochs)
        networks[int(epoch)] = latest = latest.without_edges(edges)

    lengths = np.diff([*networks, int(epochs)]).tolist()
    with Monitor(progress) as monitor:
        compile_rule = training.procedure.condition.correction.compiled
        rule = monitor.wait_for(compile_rule) if progress else compile_rule()
        if engine or training.unfinished:
            return engine_runs.advance(training, networks, int(epochs), rule, engine, threads, monitor)
        monitor.total = len(training.runs) * solve_count(training, lengths)
        for network, length in zip(networks.values(), lengths, strict=True):
            training = stages.advance(dataclasses.replace(training, network=network), length, rule, threads, monitor)
        monitor.report()
    return training


def untrained(
    network: Network,
    tasks: Task | Run | Sequence[Task | Run],
    procedure: Procedure,
    *,
    parts: Parts | Chip,
    draws: int,
    gates: Floats | float | None,
    exposure: Exposure | None,
    epochs: int = 0,
    progress: Progress | None = None,
) -> Training:
    """Checked runs at their initial gates, not yet evaluated, with room for `epochs`."""
    items = [tasks] if isinstance(tasks, Task | Run) else list(itertools.islice(tasks, MAX_RUNS + 1))
    require_count("draws", draws, 1)
    for item in items:
        require_kind("A task", item, Task | Run, "a Task(inputs, targets) or a Run")
    count = int(draws) * len(items)
    require_count("The number of runs", count, 1, MAX_RUNS)
    given = [item if isinstance(item, Run) else Run(item) for item in items]
    require_kind("network", network, Network, "a Network; Network.from_graph makes one from a graph")
    require_kind("A run's task", given[0].task, Task, "a Task(inputs, targets)")
    check_request(network, given, draws, procedure, epochs)
    monitor = Monitor(progress)
    analyse = partial(plan_solver, network, procedure)
    plan = analyse() if network.edge_count < _BRIEF_ANALYSIS else monitor.wait_for(analyse)
    check_size(plan, given * int(draws), procedure, 0, 0, 1)
    if gates is not None and not np.isscalar(gates):
        gates = check_gates(network, gates)  # A copy, since the runs outlive this call.
    shared = {"parts": parts, "gates": gates, "exposure": _kept(exposure)}
    firsts = [_completed(run, shared) for run in given]
    check_runs(firsts, network)
    runs, initial = list[Run](), np.empty((count, network.edge_count))
    for first in firsts:
        initial[len(runs) : len(runs) + int(draws)] = first.initial_gates(network, procedure.seed)
        for draw in range(draws):
            runs.append(dataclasses.replace(first, draw=first.draw * int(draws) + draw))
            monitor.report_if_due()
    state = State(
        gates=initial,
        memory=np.zeros((count, procedure.condition.correction.memory, network.edge_count)),
        held=np.zeros((count, network.edge_count)),
        tallies=np.zeros((count, TALLIES)),
        status=np.zeros(count),
        time=np.zeros(count),
    )
    return Training(
        network,
        tuple(runs),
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


def _completed(run: Run, shared: Mapping[str, Any]) -> Run:
    own: dict[str, Any] = {"parts": run.parts, "gates": run.gates, "exposure": _kept(run.exposure)}
    return dataclasses.replace(run, **{name: shared[name] if value is None else value for name, value in own.items()})


def _kept(exposure: Exposure | None, earlier_epochs: int = 0) -> Exposure | None:
    """A list of exposures is copied, and indexed from the start of the training."""
    if exposure is None or callable(exposure):
        return exposure
    if not np.ndim(exposure):
        return np.asarray(exposure).item()
    return np.pad(finite_array("exposure", exposure, (None,)), (earlier_epochs, 0))


def _changed(
    training: Training,
    tasks: Task | Sequence[Task] | None,
    exposure: Exposure | None,
    parts: Parts | Chip | Sequence[Parts | Chip] | None,
) -> Training:
    def for_each_run(name: str, given: Any) -> list[Any]:
        count = len(training.runs)
        values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given] * count
        if len(values) != count:
            raise InputError(f"There are {len(values)} {name} for {count} runs. Give one, or one for each run.")
        return values

    if training.unfinished:
        if "interrupted" in training.status:
            raise InputError(
                "This training was interrupted. Finish it with resume(training, epochs=0), then change it."
            )
        # The windows that failed runs still owe belong to the old settings.
        training = dataclasses.replace(training, unfinished=None)
    exposure = _kept(exposure, training.epochs)
    runs = [
        dataclasses.replace(
            run,
            task=run.task if task is None else task,
            first_task=run.first_task or run.task.name,
            parts=run.parts if own_parts is None else own_parts,
            exposure=run.exposure if exposure is None else exposure,
        )
        for run, task, own_parts in zip(
            training.runs, for_each_run("tasks", tasks), for_each_run("parts", parts), strict=True
        )
    ]
    check_runs(runs, training.network)
    return dataclasses.replace(training, runs=with_history(training.runs, runs, training.epochs))
