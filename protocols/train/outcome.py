"""What the final runs gave."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from circuits.arrays import Floats
from circuits.tabular.candidates import Candidate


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


@dataclass(frozen=True, eq=False)
class Comparison:
    """The `chosen` network's outcomes, beside what it was held against."""

    chosen: Candidate
    outcomes: list[Outcome]
    validation_errors: dict[str, float]
    """Of each network, if there was a choice."""
    linear_answers: NDArray[Any]
    """A linear model's, to the test rows."""
