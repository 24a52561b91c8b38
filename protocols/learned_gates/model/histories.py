"""Input histories, and the memory states that they leave in twelve leaky branches."""

from collections.abc import Sized

import numpy as np
from numpy.typing import ArrayLike

from circuits.checks import require_count
from circuits.exceptions import InputError
from numba_kernels.learned_gates.layout import BRANCHES, Array

STEPS = 32
MAX_ROWS = 1_000_000
_TIMES = np.arange(STEPS)
_DECAYS = np.linspace(0.35, 0.98, BRANCHES)[:, None]
_FILTERS = (1 - _DECAYS) * _DECAYS ** (STEPS - 1 - _TIMES)
# The one direction of history, apart from its last step, that the sum of the branches would reveal.
_VISIBLE = np.append(_FILTERS.sum(axis=0)[:-1], 0)
_VISIBLE /= np.linalg.norm(_VISIBLE)
_AUTOREGRESSION = np.triu(0.85 ** (_TIMES - _TIMES[:, None]))


def mixture(random: np.random.Generator, count: int) -> Array:
    """White noise, autoregression, impulses or a sinusoid. Every family is drawn for every row, to fix the stream."""
    labels, rows = random.integers(0, 4, count), np.arange(count)
    families = np.zeros((4, count, STEPS))
    random.standard_normal(out=families[0])
    families[1] = random.standard_normal((STEPS, count)).T @ _AUTOREGRESSION
    positions = random.integers(0, STEPS - 1, (count, 4))
    np.add.at(families[2], (rows[:, None], positions), random.standard_normal((count, 4)))
    frequencies, phases = random.uniform(0.04, 1.2, (count, 1)), random.uniform(0, 2 * np.pi, (count, 1))
    families[3] = 0.05 * random.standard_normal((count, STEPS))
    waves = np.flatnonzero(labels == 3)
    families[3, waves] += np.sin(frequencies[waves] * _TIMES + phases[waves])
    return families[labels, rows]


def switching(random: np.random.Generator, count: int) -> Array:
    """Noisy plateaus of alternating sign, a family that no receiver is trained on."""
    histories = np.empty((count, STEPS))
    for history in histories:
        sign, start = 2 * random.integers(0, 2) - 1, 0
        while start < STEPS:
            width = int(random.integers(3, 10))
            history[start : start + width] = sign * random.uniform(0.5, 1)
            sign, start = -sign, start + width
    return histories + 0.1 * random.standard_normal((count, STEPS))


def checked_rows(name: str, values: ArrayLike, width: int) -> Array:
    """A user's row or rows of `width` finite numbers, as a new matrix."""
    # Counted before the copy, since a mapped or broadcast array can be far larger than memory.
    count = values.size // width if isinstance(values, np.ndarray) else len(values) if isinstance(values, Sized) else 0
    require_count(f"The number of {name}", count, 0, MAX_ROWS)
    try:
        rows = np.array(values, ndmin=2)
        if np.iscomplexobj(rows):
            raise TypeError("they are complex")
        rows = np.ascontiguousarray(rows, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be rows of {width} real numbers: {error}.") from error
    if rows.ndim != 2 or rows.shape[1] != width or not len(rows):
        raise InputError(f"The {name} have shape {np.shape(values)}, but must be one or more rows of {width} numbers.")
    if not np.isfinite(rows).all():
        row = np.isfinite(rows).all(axis=1).argmin()
        raise InputError(f"Row {row} of the {name} holds NaN or infinity. Fill or drop it.")
    return rows


def memory_states(histories: ArrayLike) -> Array:
    """The 12 branch values left by each of `histories`, shape (n, 32) with the oldest step first.

    The last step and the part that the branches' sum would reveal are removed, and the rest is scaled to a peak of
    one. Every state therefore sums to zero, and does not depend on its history's units.
    """
    rows = checked_rows("histories", histories, STEPS)
    rows[:, -1] = 0
    hidden = rows - np.outer(rows @ _VISIBLE, _VISIBLE)
    peaks = abs(hidden).max(axis=1, keepdims=True)
    if (empty := peaks[:, 0] <= 1e-12 * abs(rows).max(axis=1)).any():
        raise InputError(
            f"Row {empty.argmax()} of the histories is zero once its last step and its common sum are removed, "
            "so it leaves nothing to read. Drop it."
        )
    return hidden / peaks @ _FILTERS.T
