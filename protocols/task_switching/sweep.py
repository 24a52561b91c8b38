"""Train every pair of tasks at every period, and measure the cycle that the gates settle into."""

import itertools
import math
from functools import partial

import numpy as np
import pandas as pd

import circuits
from circuits.board.recordings.cycles import Cycle, measure_turns
from protocols.runner import Arrays, Runner, Unit
from protocols.task_switching import pairs
from protocols.task_switching.settings import Settings

_FEWEST_CYCLES, _MEASURED_CYCLES = 16, 4


def run_sweep(settings: Settings, runner: Runner) -> pd.DataFrame:
    """One row for each pair, condition, period and draw."""
    arms = list(itertools.product(pairs.PAIRS, settings.conditions, sorted(settings.periods)))
    units = [
        Unit(f"{pair.name}-{condition}-{period!r}", partial(settle, settings, pair, condition, period))
        for pair, condition, period in arms
    ]
    frames = [
        pd.DataFrame({"pair": pair.name, "condition": condition, "period": period, **arrays})
        for (pair, condition, period), arrays in zip(arms, runner.run("Alternating tasks", units), strict=True)
    ]
    return pd.concat(frames, ignore_index=True)


def settle(settings: Settings, pair: pairs.Pair, condition: str, period: float) -> Arrays:
    samples = len(pair.tasks[0].inputs)
    # At the nominal rate, gates move little in a millisecond.
    longest_window = 1e-3 * min(1.0, circuits.RESISTOR.learning_rate / settings.learning_rate)
    passes = math.ceil(period / (2 * samples * longest_window) - 1e-9)
    # One name for every period gives them all the same chips and initial gates.
    both = circuits.alternate(pair.tasks, passes * samples, name=pair.name)
    training = circuits.train(
        pairs.network(settings.learning_rate, settings.choose_element()),
        both,
        epochs=max(math.ceil(settings.seconds / period), _FEWEST_CYCLES),
        exposure=period / len(both.epoch),
        parts=settings.choose_parts(settings.parts),
        draws=settings.draws,
        condition=condition,
        batch=samples,
        seed=settings.seed,
        threads=1,
    )
    switches = [training.gates]
    for task in pair.tasks * _MEASURED_CYCLES:
        training = circuits.resume(training, epochs=passes, tasks=task, threads=1)
        switches.append(training.gates)

    cycles = np.full((settings.draws, len(Cycle._fields)), np.nan)
    for draw in np.flatnonzero(training.status == "ok").tolist():
        gates = np.array(switches)[:, draw]
        each_sample = np.repeat(gates, 2 * samples, axis=0), np.tile(both.inputs, (len(gates), 1))
        outputs = circuits.predict(training.network, *each_sample, chip=training.chip(draw)).reshape(len(gates), -1)
        cycles[draw] = measure_turns(gates, outputs, both.targets[:, 0], pair.loss, np.arange(len(gates) - 1))
    return {
        "draw": np.arange(settings.draws),
        "status": training.status,
        **dict(zip(Cycle._fields, cycles.T, strict=True)),
    }
