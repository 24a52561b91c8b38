"""Gates, which a study declares before it runs, and the claims that only they can earn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from analysis.intervals import Interval

Outcome = Literal["pass", "fail", "not_evaluated"]
Standing = Literal["earned", "not_earned", "not_evaluated"]


@dataclass(frozen=True)
class Verdict:
    """What a run found for one gate.

    Attributes:
        id: The gate's short name.
        statement: When the gate passes.
        outcome: "pass", "fail" or "not_evaluated".
        evidence: The measured values, in words.
    """

    id: str
    statement: str
    outcome: Outcome
    evidence: str


@dataclass(frozen=True)
class Gate:
    """A test that results can fail. `id` is its short name, such as "G1", and `statement` says when it passes."""

    id: str
    statement: str

    def judge(self, passed: bool | np.bool_, evidence: str, rests_on: Iterable[Interval] = ()) -> Verdict:
        """Whether it `passed`, with the `evidence` in words. It is not evaluated if an interval in `rests_on` is
        absent.
        """
        if not all(interval.exists for interval in rests_on):
            return self.skip(f"The data give no interval to judge by. {evidence}")
        return Verdict(self.id, self.statement, "pass" if passed else "fail", evidence)

    def skip(self, reason: str) -> Verdict:
        """The verdict of a run that cannot judge this gate, for this `reason`."""
        return Verdict(self.id, self.statement, "not_evaluated", reason)


@dataclass(frozen=True)
class Claim:
    """A statement that stands only if every gate in `requires`, named by id, passes."""

    statement: str
    requires: tuple[str, ...]

    def standing(self, verdicts: Sequence[Verdict]) -> Standing:
        """`not_earned` if one of its gates failed among `verdicts`, and `not_evaluated` if one was not judged."""
        outcomes = {verdict.id: verdict.outcome for verdict in verdicts}
        required = {outcomes[gate] for gate in self.requires}
        return "not_earned" if "fail" in required else "earned" if required == {"pass"} else "not_evaluated"

    def is_earned(self, verdicts: Sequence[Verdict]) -> bool:
        """Whether every gate that it requires passed in `verdicts`."""
        return self.standing(verdicts) == "earned"
