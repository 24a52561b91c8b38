"""What the final runs of one condition gave."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from circuits.arrays import Floats


@dataclass(frozen=True, eq=False)
class Outcome:
    """Arrays have seeds along their first axis. Errors and answers are in the label's own units."""

    condition: str
    signal: float
    exposure: float
    status: NDArray[Any]
    gates: Floats
    training_errors: Floats
    test_errors: Floats
    answers: NDArray[Any]
    power: Floats
    """W in the free copy, as a mean over the test rows."""
