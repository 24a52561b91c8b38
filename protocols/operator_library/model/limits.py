"""The sizes that are accepted, shared by the command line and the Python interface."""

import math
from numbers import Integral

from circuits.exceptions import InputError

MAX_PRIMITIVES = 256
MAX_DIMENSIONS = 1024
MAX_UPDATES = 1_000_000
MAX_HEADS = 64
MAX_GAIN = 1000.0
MAX_COMPOUNDS = 100_000
MAX_VALUES = 2**29
"""Numbers in one set of trajectories, or in one table of replay errors."""


def count_compounds(primitives: int, depth: int) -> int:
    if not isinstance(depth, Integral) or not 1 <= depth <= primitives:
        raise InputError(f"depth is {depth!r}, but must be a whole number from 1 to the {primitives} primitives.")
    if (count := math.perm(primitives, depth)) > MAX_COMPOUNDS:
        raise InputError(
            f"{primitives} primitives at depth {depth} make more than the limit of {MAX_COMPOUNDS:,} compounds. "
            "Use fewer primitives or less depth."
        )
    return count
