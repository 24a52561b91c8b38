"""All sweeps of a study, and the statistics taken on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from analysis import Bootstrap, Interval
from protocols.ring.runs import Outcome
from protocols.tolerance.budgets import Budget, Exponent, find_budget, fit_exponent
from protocols.tolerance.imperfections import Others
from protocols.tolerance.settings import Settings
from protocols.tolerance.sweep import Case, Sweep


@dataclass(frozen=True)
class Tolerances:
    settings: Settings
    clean: Mapping[int, Outcome]
    sweeps: Mapping[Case, Sweep]
    bootstrap: Bootstrap
    variance_ratios: Mapping[int, Interval]
    """By side, of SDIL's gate moves to raw ones under read noise. Empty unless read noise is swept."""

    @property
    def sides(self) -> list[int]:
        return list(self.clean)

    def leading_condition(self, others: Others, error: str) -> str:
        """The one to show where there is room for one: SDIL, if that was swept."""
        conditions = self.swept(others)[error]
        return "sdil" if "sdil" in conditions else conditions[0]

    def swept(self, others: Others) -> dict[str, list[str]]:
        """The conditions of each error."""
        found: dict[str, list[str]] = {}
        for each, error, condition in self.settings.combinations():
            if each == others:
                found.setdefault(error, []).append(condition)
        return found

    @cached_property
    def yields(self) -> dict[Case, list[Interval]]:
        return {
            case: [self.bootstrap.mean(row).clipped(0, 1) for row in sweep.solved]
            for case, sweep in self.sweeps.items()
        }

    @cached_property
    def budgets(self) -> dict[Case, Budget]:
        return {
            case: find_budget(sweep.levels, sweep.losses, self.settings.margin, self.bootstrap)
            for case, sweep in self.sweeps.items()
        }

    @cached_property
    def exponents(self) -> dict[tuple[Others, str, str], Exponent | None]:
        def fit(others: Others, error: str, condition: str) -> Exponent | None:
            sweeps = {side: self.sweeps[Case(others, error, condition, side)] for side in self.sides}
            by_side = {side: (sweep.levels, sweep.losses) for side, sweep in sweeps.items()}
            return fit_exponent(by_side, self.settings.margin, self.bootstrap)

        return {combination: fit(*combination) for combination in self.settings.combinations()}

    def sdil_and_raw(self, error: str) -> dict[int, tuple[Sweep, Sweep]]:
        """By side, with no other error for SDIL to cancel. Empty unless both were swept so."""
        pairs = {side: [Case("ideal", error, name, side) for name in ("sdil", "raw")] for side in self.sides}
        return {
            side: (self.sweeps[sdil], self.sweeps[raw])
            for side, (sdil, raw) in pairs.items()
            if sdil in self.sweeps and raw in self.sweeps
        }

    def yield_differences(self, sdil: Sweep, raw: Sweep) -> dict[float, Interval]:
        """sdil − raw, at each level that both reached."""
        shared = zip(sdil.levels[1:], sdil.solved[1:], raw.solved[1:], strict=False)
        return {level: self.bootstrap.difference(first, second) for level, first, second in shared}
