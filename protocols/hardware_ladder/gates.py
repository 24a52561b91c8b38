"""The ladder's gates and claims, declared before any chip is judged. They concern the first grade of parts."""

from analysis import Claim, Gate, Verdict
from protocols.hardware_ladder.agreement import DECK_EPOCHS, DECK_SIDE
from protocols.hardware_ladder.cases import Case
from protocols.hardware_ladder.ladder import GOOD_YIELD, Ladder
from protocols.hardware_ladder.settings import CALIBRATIONS
from protocols.ring.condition_styles import condition_label, condition_phrase

STATE_MISS, DECK_MISS = 1e-6, 0.05

R1 = Gate(
    "R1",
    "ngspice agrees with the kernel within 1 µV on sampled states of every side, and a learning deck of the named "
    "circuit follows the kernel within 5% on side 8.",
)
R2 = Gate("R2", "On ideal parts, yield is at least 90% on every side.")
R3 = Gate("R3", "The subtracting circuit that was named beforehand yields at least 90% on every side.")
R4 = Gate("R4", "On the two largest sides, that circuit ends with less error than uncorrected learning.")
R5 = Gate("R5", "On the two largest sides, that circuit ends with less error than every calibration.")

CLAIMS = (
    Claim("In the kernel's model of these parts, a subtracting circuit learns at every size.", ("R2", "R3")),
    Claim("ngspice bears out the kernel's steady states and, on side 8, that circuit's first epochs.", ("R1",)),
    Claim("In that model, large networks learn better with subtraction than without.", ("R2", "R3", "R4")),
    Claim("In that model, large networks learn better with subtraction than with calibration.", ("R2", "R3", "R5")),
)
_NONE_NAMED = "None of cds, chopped and single_copy was run."


def judge(ladder: Ladder) -> list[Verdict]:
    return [
        _agreement(ladder),
        _yields(R2, ladder, "clean") if "clean" in ladder.settings.conditions else R2.skip("Not run: clean."),
        _yields(R3, ladder, ladder.named) if ladder.named else R3.skip(_NONE_NAMED),
        _beats(R4, ladder, ("raw",)),
        _beats(R5, ladder, CALIBRATIONS),
    ]


def _agreement(ladder: Ladder) -> Verdict:
    if (found := ladder.agreement) is None:
        return R1.skip("ngspice is not installed." if ladder.named else _NONE_NAMED)
    worst = max(found.state_misses.values())
    evidence = (
        f"The largest difference is {worst:.2g} V, over {found.states} states. After {DECK_EPOCHS} epochs on side "
        f"{found.deck_side}, the decks of two tasks miss the kernel's gates by "
        f"{' and '.join(f'{miss:.1%}' for miss in found.deck_misses)} of their movement."
    )
    if ladder.settings.model:
        return R1.skip(
            f"The kernel runs a table of your transistor, which is not meant to agree so closely. {evidence}"
        )
    agrees = worst <= STATE_MISS and max(found.deck_misses) <= DECK_MISS
    if agrees and found.deck_side != DECK_SIDE:
        return R1.skip(f"Side {DECK_SIDE} was not run. {evidence}")
    return R1.judge(agrees, evidence)


def _yields(gate: Gate, ladder: Ladder, condition: str) -> Verdict:
    found = {side: ladder.mean(Case(ladder.main_track, condition, side)).estimate for side in ladder.sides}
    evidence = ", ".join(f"{share:.1%} on side {side}" for side, share in found.items())
    return gate.judge(min(found.values()) >= GOOD_YIELD - 1e-12, f"{condition_label(condition)}: {evidence}.")


def _beats(gate: Gate, ladder: Ladder, rivals: tuple[str, ...]) -> Verdict:
    if not ladder.named:
        return gate.skip(_NONE_NAMED)
    if missing := [name for name in rivals if name not in ladder.settings.conditions]:
        return gate.skip(f"Not run: {', '.join(missing)}.")
    gaps = {
        (side, rival): ladder.excess(Case(ladder.main_track, ladder.named, side), rival)
        for side in ladder.sides[-2:]
        for rival in rivals
    }
    listed = "; ".join(
        f"{condition_phrase(rival)} on side {side}, {gap.scaled(100):+z.2f}" for (side, rival), gap in gaps.items()
    )
    evidence = f"Final error above that of {condition_phrase(ladder.named)}, in points: {listed}."
    return gate.judge(all(gap.low > 0 for gap in gaps.values()), evidence, gaps.values())
