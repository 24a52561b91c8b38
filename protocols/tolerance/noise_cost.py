"""How much variance SDIL's second reading adds to a gate's move under read noise."""

import dataclasses
from collections.abc import Mapping
from functools import partial

import numpy as np

import circuits
from analysis import Bootstrap, Interval
from protocols.ring.runs import TASKS, Arm
from protocols.runner import Arrays, Runner, Unit

# V. So small that a move is linear in the noise, and the ratio does not depend on its size.
_READ_NOISE = 1e-6
_DRAWS = 8


def _move_variances(clean: Arm) -> Arrays:
    """For each task, the mean square of what noise adds to the gates in the first epoch."""
    train = partial(
        circuits.train, clean.network, TASKS, exposure=clean.exposure, epochs=1, batch=8, seed=clean.seed, threads=1
    )
    clamp = None if isinstance(clean.condition, str) else clean.condition.clamp
    exact = train(condition="clean", clamp=clamp, parts=clean.parts).gates
    parts = dataclasses.replace(clean.parts, read_noise=_READ_NOISE)
    variances = {}
    for condition in ("raw", "sdil"):
        gates = train(condition=condition, clamp=clamp, parts=parts, draws=_DRAWS).gates.reshape(len(TASKS), _DRAWS, -1)
        variances[condition] = np.square(gates - exact[:, None]).mean(axis=(1, 2))
    return variances


def variance_ratios(runner: Runner, clean: Mapping[int, Arm], bootstrap: Bootstrap) -> dict[int, Interval]:
    """SDIL's variance over that of raw learning, by side."""
    units = [Unit(f"side{side}-noise-variance", partial(_move_variances, arm)) for side, arm in clean.items()]
    measured = zip(clean, runner.run("Measuring the variance of a move", units), strict=True)
    return {side: bootstrap.interval(np.divide, each["sdil"], each["raw"]) for side, each in measured}
