"""The best circuit in ngspice: steady states on every side, and a deck that learns by itself."""

import dataclasses
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import circuits
import netlists
from circuits.arrays import Floats
from protocols.ring.runs import TASKS, WINDOWS_PER_EPOCH, Arm, Outcome
from protocols.runner import Arrays, Runner, Unit

DECK_SIDE, DECK_EPOCHS = 8, 3
DECK_TASKS = (0, 39)
"""Of the largest ring and the smallest."""
_SAMPLES, _SHIFT = [0, 3, 6], 0.05


class Agreement(NamedTuple):
    state_misses: dict[int, float]
    """V: the largest on any node, by side. A state that either solver cannot find counts as infinite."""
    states: int
    deck_side: int
    deck_misses: list[float]
    """For each task, the distance between the deck's gates and the kernel's over the distance that they moved."""


def _state_misses(arm: Arm, trained: Floats, timeout: float) -> Arrays:
    """Of the first task's chip, at its initial and trained gates, floating and clamped."""
    network, run, misses = arm.network, circuits.Run(TASKS[0], parts=arm.parts), []
    chip = run.chip(network, arm.seed)
    gate_sets = [gates for gates in (run.initial_gates(network, arm.seed), trained) if np.isfinite(gates).all()]
    held = dict(zip(network.output_nodes, circuits.FULL_SCALE / 2 + np.array([_SHIFT, -_SHIFT]), strict=True))
    with netlists.Ngspice(timeout=timeout) as engine:
        for gates in gate_sets:
            for twin, drive in enumerate((None, circuits.Drive(held, {}))):
                solve = partial(circuits.solve, network, gates, TASKS[0].inputs[_SAMPLES], chip=chip, twin=twin)
                try:
                    misses += list(abs(solve(drive=drive) - solve(drive=drive, engine=engine)).max(axis=1))
                except circuits.ConvergenceError:
                    misses += [np.inf] * len(_SAMPLES)
    return {"misses": np.array(misses)}


def _deck_miss(arm: Arm, task: circuits.Task, timeout: float) -> Arrays:
    """A deck has no noise, and its room warms steadily by one standard deviation in place of wandering."""
    seconds = DECK_EPOCHS * WINDOWS_PER_EPOCH * arm.parts.window_period
    silenced: dict[str, Any] = dict.fromkeys(("read_noise", "sampling_noise", "flicker_noise", "temperature_sd"), 0.0)
    ramp = arm.parts.temperature_ramp + (arm.parts.temperature_sd / seconds if seconds else 0)
    parts = dataclasses.replace(arm.parts, **silenced, temperature_ramp=ramp)
    network, exposure, condition = arm.network, arm.exposure, arm.condition
    kernel = circuits.train(
        network, task, parts=parts, condition=condition, exposure=exposure, epochs=DECK_EPOCHS, seed=arm.seed, threads=1
    )
    start = kernel.runs[0].initial_gates(network, arm.seed)
    deck = netlists.learning_deck(
        network, start, task, exposure=exposure, epochs=DECK_EPOCHS, condition=condition, chip=kernel.chip()
    )
    try:
        found = netlists.simulate(deck, timeout=timeout)
    except netlists.SimulationError:
        return {"miss": np.array(np.inf)}
    end = found["time"][-1] * DECK_EPOCHS / (DECK_EPOCHS + 1)
    gates = np.array([np.interp(end, found["time"], found[f"g{edge}"]) for edge in range(network.edge_count)])
    miss = np.linalg.norm(gates - kernel.gates[0]) / np.linalg.norm(kernel.gates[0] - start)
    return {"miss": np.nan_to_num(miss, nan=np.inf)}


def check_in_ngspice(runner: Runner, best: Mapping[int, Outcome], timeout: float) -> Agreement:
    """`best` has the named circuit's outcome on each side. Without side 8, the deck is of the smallest."""
    side = DECK_SIDE if DECK_SIDE in best else min(best)
    states = [
        Unit(f"{each.arm.name}-ngspice", partial(_state_misses, each.arm, each.first_gates, timeout))
        for each in best.values()
    ]
    arm = best[side].arm
    decks = [Unit(f"{arm.name}-deck{task}", partial(_deck_miss, arm, TASKS[task], timeout), 5) for task in DECK_TASKS]
    found = runner.run("Checking in ngspice", [*states, *decks])
    misses = {each: arrays["misses"] for each, arrays in zip(best, found, strict=False)}
    return Agreement(
        {each: float(values.max()) for each, values in misses.items()},
        sum(map(len, misses.values())),
        side,
        [float(arrays["miss"]) for arrays in found[len(states) :]],
    )
