"""Train runs one at a time, so that each can stop after any window and go on from there, as an engine's must.

The training is first extended to its new horizon with every run interrupted. Each run then fills in its own rows.
"""

import dataclasses
import threading
import time
import warnings
from collections.abc import Mapping
from functools import partial

import numpy as np

from circuits.arrays import Floats
from circuits.background import run_in_background
from circuits.exceptions import InputError
from circuits.learning.corrections import CompiledRule
from circuits.network.graph import Network
from circuits.solving.engines import Engine
from circuits.solving.wiring import Wiring
from circuits.training.group import LaneGroup
from circuits.training.limits import check_size, check_state
from circuits.training.progress import Monitor
from circuits.training.results import INTERRUPTED, State, Training, Unfinished
from circuits.training.schedule import kernel_steps, neutral_count, plan_schedule, record_count
from numba_kernels.circuit import training as loop
from numba_kernels.circuit.measurement import OPEN_TIME

_HOW_TO_RESUME = "circuits.resume(training, epochs=0) finishes it from the last good window."


def advance(
    training: Training,
    networks: Mapping[int, Network],
    epochs: int,
    rule: CompiledRule,
    engine: Engine | None,
    threads: int,
    monitor: Monitor,
) -> Training:
    """Finish any stopped runs, and train for `epochs` more. `networks` has the one for each epoch that changes it."""
    check_state(training)
    records = record_count(plan_schedule(training, epochs), epochs * len(training.runs[0].task.epoch))
    wiring = monitor.wait_for(partial(Wiring, training.network))
    check_size(wiring, training.runs, training.procedure, epochs, records, threads)
    work = _Work(_lengthened(training, networks, epochs), rule, engine, monitor)
    jobs = [partial(work.finish, run) for run in np.flatnonzero(work.training.state.status == INTERRUPTED).tolist()]
    try:
        # An engine may be tied to the caller's thread, and its Python code hears Ctrl-C there.
        if engine and threads == 1:
            for job in jobs:
                job()
        else:
            run_in_background(jobs, threads, monitor.report)
        monitor.report()
    except BaseException as failure:
        stopped = work.stop()
        # What has never answered is more likely broken than flaky, and has left nothing to lose.
        if work.has_answered and failure in work.engine_failures and not isinstance(failure, InputError):
            message = f"The training was interrupted by {failure!r}. It keeps its history, and {_HOW_TO_RESUME}"
            # `warn` would show a second interruption only if its message differed.
            warnings.warn_explicit(message, RuntimeWarning, f"<engine {training.engine}>", 0)
            return stopped
        vars(failure)["training"] = stopped
        if work.has_answered or not engine:
            failure.add_note(f"This exception's `training` holds what was done, and {_HOW_TO_RESUME}")
        raise
    return work.stop()


def _lengthened(training: Training, networks: Mapping[int, Network], epochs: int) -> Training:
    """A copy with room for further epochs, in which every run that can go on is interrupted."""
    schedule, runs = plan_schedule(training, epochs), len(training.runs)
    windows = epochs * len(training.runs[0].task.epoch)
    state = State(*(part.copy() for part in training.state))
    earlier = training.unfinished or Unfinished({}, np.full(runs, np.nan), 0 * state.gates, *np.zeros((2, runs)))
    only_finishes = training.unfinished and not epochs and networks[0].removed == training.network.removed
    next_window = np.where((state.status == loop.OK) & (not only_finishes), training.windows, earlier.next_window)
    if not training.windows:
        next_window += kernel_steps(schedule, windows).start
    state.status[~np.isnan(next_window)] = INTERRUPTED
    removed = {**earlier.removed, **{training.epochs + epoch: each.removed for epoch, each in networks.items()}}

    def padded(rows: Floats, more: int) -> Floats:
        return np.concatenate([rows, np.full((runs, more, *rows.shape[2:]), np.nan)], axis=1)

    held_out = np.full_like(training.errors, np.nan) if training.held_out_errors is None else training.held_out_errors
    recorded = training.trajectory if training.procedure.record_every else None
    return dataclasses.replace(
        training,
        network=networks[max(networks)],
        state=state,
        windows=training.windows + windows,
        neutral_samples=neutral_count(schedule, windows),
        errors=padded(training.errors, epochs),
        held_out_errors=padded(held_out, epochs) if training.runs[0].task.held_out else None,
        trajectory=None if recorded is None else padded(recorded, record_count(schedule, windows)),
        wall_time=training.wall_time.copy(),
        unfinished=Unfinished(removed, next_window, *(part.copy() for part in earlier[2:])),
    )


class _Work:
    """Fills in `training`, which nobody else holds yet."""

    def __init__(self, training: Training, rule: CompiledRule, engine: Engine | None, monitor: Monitor) -> None:
        assert training.unfinished
        self.training, self._unfinished, self.has_answered = training, training.unfinished, False
        self._rule, self._engine, self._monitor = rule, engine, monitor
        self._length, starts = len(training.runs[0].task.epoch), sorted(self._unfinished.removed)
        self._stages = [range(*ends) for ends in zip(starts, [*starts[1:], training.epochs], strict=True)]
        self._busy, self._stopping = [threading.Lock() for _ in training.runs], False
        self.engine_failures: list[Exception | None] = []
        self._wirings: dict[int, Wiring] = {}
        nexts = self._unfinished.next_window
        monitor.total = sum(self._solves(first, training.windows, True) for first in nexts[~np.isnan(nexts)]) or 1

    def stop(self) -> Training:
        """The training as far as it came, once other threads have ended the solves that they are in."""
        self._stopping = True
        self._monitor.stop()
        for lock in self._busy:
            with lock:
                pass
        is_whole = np.isnan(self._unfinished.next_window).all()
        return dataclasses.replace(self.training, unfinished=None) if is_whole else self.training

    def finish(self, run: int) -> None:
        with self._busy[run]:
            for stage in self._stages:
                is_due = stage is self._stages[-1] or self._unfinished.next_window[run] < self._window(stage.stop)
                if is_due and self.training.state.status[run] == INTERRUPTED and not self._stopping:
                    self._train(run, stage)

    def _wiring(self, epoch: int) -> Wiring:
        if epoch not in self._wirings:
            network = dataclasses.replace(self.training.network, removed=self._unfinished.removed[epoch], trained_on="")
            self._wirings[epoch] = self._monitor.wait_for(partial(Wiring, network))
        return self._wirings[epoch]

    def _window(self, epoch: int) -> int:
        """An epoch's first window. It is counted from the end, since earlier tasks may have had other lengths."""
        return self.training.windows - (self.training.epochs - epoch) * self._length

    def _solves(self, first: float, stop: int, is_last: bool) -> int:
        task = self.training.runs[0].task
        held_out, windows = len(task.held_out.inputs) if task.held_out else 0, stop - int(first)
        scored = held_out + len(task.inputs) * (not plan_schedule(self.training, 0).scores_in_passing)
        return windows + windows // self._length * scored + (len(task.inputs) + held_out) * is_last

    def _before_solve(self) -> None:
        if self._stopping:
            raise KeyboardInterrupt
        self._monitor.report_if_due()

    def _train(self, run: int, stage: range) -> None:
        training, unfinished, monitor = self.training, self._unfinished, self._monitor
        wiring, earlier, is_last = self._wiring(stage.start), self._window(stage.start), stage is self._stages[-1]
        schedule = plan_schedule(training, len(stage))._replace(earlier_epochs=stage.start, earlier_windows=earlier)
        exposures = [training.runs[run].exposures(stage) if stage else np.zeros(1)]
        members, step = slice(run, run + 1), int(unfinished.next_window[run]) - earlier
        group = LaneGroup(wiring, training, members, schedule, exposures, self._rule, self._engine, self._before_solve)
        group.records.status[:], group.records.signals[loop.NEXT_STEP] = loop.OK, step
        group.twins.chain.moves[...], group.twins.chain.levels[OPEN_TIME] = (
            group.slots.pack([unfinished.moves[run]]),
            unfinished.open_time[run],
        )
        if step > 0 and step % self._length:
            group.records.errors[0, step // self._length, 0] = unfinished.score[run]
        with monitor.watching(group, self._solves(earlier + step, self._window(stage.stop), is_last)):
            # Compiling or loading the kernel is no part of a run's time.
            monitor.wait_for(partial(group.advance, 0, 0))
            started, status = time.perf_counter(), INTERRUPTED
            try:
                # Only the last stage ends with an evaluation: another's is the next stage's first.
                group.advance(step, len(stage) * self._length + is_last)
                status = group.records.status[0] or INTERRUPTED
            finally:
                training.wall_time[run] += time.perf_counter() - started
                if group.bridge:
                    self.has_answered |= group.bridge.connection.has_answered
                    self.engine_failures.append(group.bridge.connection.failure)
                self._store(run, group, step, status)

    def _store(self, run: int, group: LaneGroup, first: int, status: float) -> None:
        """Take over what the group's whole steps from `first` on have done. A step that failed has left no trace."""
        training, unfinished, schedule, records = self.training, self._unfinished, group.schedule, group.records
        reached, windows = int(records.signals[loop.NEXT_STEP]), schedule.epochs * self._length
        # A rule that faulted or overflowed has spoilt the state, so such a run cannot go on.
        is_spoilt = records.status[0] in (loop.NOT_FINITE, loop.RULE_FAULT)
        records.status[0] = loop.OK
        for whole, part in zip(training.state, group.state(), strict=True):
            whole[run] = np.nan if is_spoilt else part[0]
        training.state.status[run] = loop.NOT_FINITE if is_spoilt else loop.OK if reached > windows else status
        unfinished.next_window[run] = np.nan if is_spoilt or reached > windows else schedule.earlier_windows + reached
        unfinished.moves[run], unfinished.open_time[run] = (
            group.slots.unpack(group.twins.chain.moves)[:, 0],
            group.twins.chain.levels[OPEN_TIME, 0],
        )
        unfinished.score[run] = records.errors[0, np.clip(reached // self._length, 0, schedule.epochs), 0]

        # An epoch's errors are found in its first step, unless they are summed in passing.
        first, reached = max(first, 0), max(reached, 0)
        begun = slice(-(-first // self._length), -(-reached // self._length))
        ended = slice(first // self._length, reached // self._length + (reached > windows))
        errors, taught = group.errors()[0], ended if schedule.scores_in_passing else begun
        training.errors[run, schedule.earlier_epochs :][taught] = errors[0, taught]
        if training.held_out_errors is not None:
            training.held_out_errors[run, schedule.earlier_epochs :][begun] = errors[1, begun]
        if training.trajectory is not None:
            new = slice(record_count(schedule, first), record_count(schedule, min(reached, windows)))
            before = schedule.earlier_windows // schedule.record_every + 1
            training.trajectory[run, before:][new] = group.slots.unpack(records.trajectory, axis=1)[new, :, 0]
