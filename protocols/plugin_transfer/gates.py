"""Three gates for each backbone, and the claim that they earn."""

from collections.abc import Sequence

from analysis import Claim, Gate, Verdict
from protocols.plugin_transfer.endpoints import Comparison, points, title

_LEAST_ACCURACY, _SEVERITY = 0.93, 4.0
PREFIXES = {"feedback_alignment": "DFA", "predictive_coding": "PC", "equilibrium_propagation": "EP"}


def _gates(backbone: str) -> list[Gate]:
    statements = (
        f"A clean channel reaches a mean test accuracy of {_LEAST_ACCURACY:.0%} on the digits.",
        f"Uncorrected is worse than clean at severity {_SEVERITY:g} (paired lower bound above 0).",
        f"SDIL beats uncorrected at severity {_SEVERITY:g} (paired lower bound above 0).",
    )
    return [Gate(f"{PREFIXES[backbone]}{number}", statement) for number, statement in enumerate(statements, 1)]


def _judge_backbone(backbone: str, comparisons: Sequence[Comparison], on_digits: bool) -> list[Verdict]:
    learns, is_damaged, is_rescued = gates = _gates(backbone)
    by_severity = {each.severity: each for each in comparisons if each.backbone == backbone}
    if not by_severity:
        return [gate.skip(f"--backbones leaves out {backbone}") for gate in gates]
    clean = next(iter(by_severity.values())).accuracy["clean"].estimate
    first = (
        learns.judge(clean >= _LEAST_ACCURACY, f"{clean:.1%}")
        if on_digits
        else learns.skip(f"the threshold is for the digits; this table gives {clean:.1%}")
    )
    if (severe := by_severity.get(_SEVERITY)) is None:
        return [first, *(gate.skip(f"--severities leaves out {_SEVERITY:g}") for gate in gates[1:])]
    repair = severe.sdil_minus["raw"]
    return [
        first,
        is_damaged.judge(severe.damage.low > 0, f"clean − uncorrected is {points(severe.damage)} points"),
        is_rescued.judge(repair.low > 0, f"SDIL − uncorrected is {points(repair)} points"),
    ]


def judge(comparisons: Sequence[Comparison], on_digits: bool) -> list[Verdict]:
    return [verdict for backbone in PREFIXES for verdict in _judge_backbone(backbone, comparisons, on_digits)]


def claims(backbones: Sequence[str], on_digits: bool) -> list[Claim]:
    """On a user's table a claim rests on the two comparisons alone, since no accuracy is known to be good there."""
    return [
        Claim(
            f"{title(backbone)} is damaged by a severe channel error, and SDIL improves on it.",
            tuple(gate.id for gate in _gates(backbone)[0 if on_digits else 1 :]),
        )
        for backbone in backbones
    ]
