"""The tier's gates and claims, declared before any run."""

from collections.abc import Callable

from analysis import Claim, Gate, Verdict
from protocols.hardware_tier.tier import Tier
from protocols.ring.runs import TASKS

H1 = Gate(
    "H1",
    "The kernel and ngspice agree on node voltages, on gates visited in this run: within 1 µV, or within 0.1 mV where "
    "the kernel runs a table of a vendor's model.",
)
H2 = Gate("H2", "On ideal parts, at least 90% of tasks end at zero error.")
H3 = Gate("H3", "CDS ends with less error than uncorrected learning.")
H4 = Gate("H4", "CDS recovers at least 80% of the gap from uncorrected learning to ideal parts.")

_CONDITION = "With these parts, the networks in ngspice and the multiplier and hold modelled outside it"
# Only a run through ngspice can pass H1, so a run on the kernel earns none of these.
CLAIMS = (
    Claim("The kernel is a faithful twin of ngspice on these circuits.", ("H1",)),
    Claim(f"{_CONDITION}, CDS lowers the training error.", ("H1", "H2", "H3")),
    Claim(f"{_CONDITION}, CDS removes most of what the parts cost.", ("H1", "H2", "H3", "H4")),
)


def judge(tier: Tier) -> list[Verdict]:
    return [
        _agreement(tier),
        _on_every_side(H2, tier, ("clean",), _clean_learns),
        _on_every_side(H3, tier, ("raw", "cds"), _cds_helps),
        _on_every_side(H4, tier, ("clean", "raw", "cds"), _cds_recovers),
    ]


def agreement_limit(tier: Tier) -> float:
    """V. A looser --table-tolerance does not widen it."""
    return 1e-4 if tier.settings.model else 1e-6


def _agreement(tier: Tier) -> Verdict:
    if tier.settings.engine != "ngspice":
        return H1.skip("This run used the kernel alone.")
    runs = tier.runs
    worst, failed = runs["kernel_miss"].max(), int((runs["status"] == "not_converged").sum())
    evidence = (
        f"Largest difference {worst:.2g} V, over {runs['audited_states'].sum():,} of {runs['steady_states'].sum():,} "
        f"steady states, taken from all along {len(runs):,} runs. ngspice found no solution in {failed} runs."
    )
    return H1.judge(worst <= agreement_limit(tier) and not failed, evidence)


def _on_every_side(
    gate: Gate, tier: Tier, needed: tuple[str, ...], check: Callable[[Tier, int], tuple[bool, str]]
) -> Verdict:
    if missing := [name for name in needed if name not in tier.arms]:
        return gate.skip(f"Not run: {', '.join(missing)}.")
    found = {side: check(tier, side) for side in tier.outcomes}
    evidence = " ".join(f"Side {side}: {text}." for side, (_, text) in found.items())
    return gate.judge(all(holds for holds, _ in found.values()), f"{evidence} Engine: {tier.settings.engine}.")


def _clean_learns(tier: Tier, side: int) -> tuple[bool, str]:
    solved = int(tier.outcomes[side]["clean"].solved.sum())
    return solved >= 0.9 * len(TASKS), f"{solved} of {len(TASKS)} tasks"


def _cds_helps(tier: Tier, side: int) -> tuple[bool, str]:
    gap = tier.difference(side, "raw", "cds")
    return gap.low > 0, f"uncorrected minus CDS is {gap:.1%}"


def _cds_recovers(tier: Tier, side: int) -> tuple[bool, str]:
    if (recovery := tier.recovery(side, "cds")) is None:
        return False, "uncorrected learning is not resolved from ideal parts, so there is no gap to recover"
    return recovery.estimate >= 0.8, f"{recovery:.1%}"
