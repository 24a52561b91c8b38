"""Gates, which a study declares before it runs, and the claims that only they can earn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Outcome = Literal["pass", "fail", "not_evaluated"]


@dataclass(frozen=True)
class Verdict:
    id: str
    statement: str
    outcome: Outcome
    evidence: str


@dataclass(frozen=True)
class Gate:
    id: str
    statement: str

    def judge(self, passed: bool | np.bool_, evidence: str) -> Verdict:
        return Verdict(self.id, self.statement, "pass" if passed else "fail", evidence)

    def skip(self, reason: str) -> Verdict:
        """The verdict of a run that cannot judge this gate."""
        return Verdict(self.id, self.statement, "not_evaluated", reason)


@dataclass(frozen=True)
class Claim:
    """A statement that stands only if every gate in `requires`, named by id, passes."""

    statement: str
    requires: tuple[str, ...]

    def is_earned(self, verdicts: Sequence[Verdict]) -> bool:
        outcomes = {verdict.id: verdict.outcome for verdict in verdicts}
        required = [outcomes[gate] for gate in self.requires]
        return set(required) == {"pass"}
