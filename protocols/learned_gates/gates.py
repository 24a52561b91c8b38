"""Gates S1 to S6 and the two claims."""

from collections.abc import Mapping, Sequence

from analysis import Claim, Gate, Verdict
from protocols.learned_gates.evaluation import Comparison, Evaluation

_LEAST_GAIN, _LEAST_ABLATED_RATIO = 0.05, 0.90
_RULE = "MSE at least 5% lower, a 95% interval above zero, and wins in most initialisations"

S1 = Gate("S1", "Every integrity check passes.")
S2 = Gate("S2", f"Adaptive beats fixed on the main set ({_RULE}), and has the lower mean loss.")
S3 = Gate("S3", "Adaptive beats the gate-only receiver on the main set.")
S4 = Gate("S4", "Adaptive beats the threshold-only receiver on the main set.")
S5 = Gate("S5", "Adaptive beats fixed on the transfer set, and has the lower mean loss.")
S6 = Gate(
    "S6",
    "With the memory erased, or read only as its common sum, adaptive keeps at least 90% of the zero predictor's MSE "
    "on the main and transfer sets.",
)

CLAIMS = (
    Claim(
        "A receiver learns to steer one-bit measurements, and reads better than a fixed schedule.",
        ("S1", "S2", "S5", "S6"),
    ),
    Claim("Steering gates and thresholds together beats steering either alone.", ("S1", "S2", "S3", "S4", "S5", "S6")),
)


def judge_integrity(checks: Sequence[Verdict]) -> Verdict:
    for outcome in ("fail", "not_evaluated"):
        if reasons := "; ".join(f"{check.id}: {check.evidence}" for check in checks if check.outcome == outcome):
            return S1.judge(False, reasons) if outcome == "fail" else S1.skip(reasons)
    return S1.judge(True, f"passed: {', '.join(check.id for check in checks)}")


def judge_comparison(gate: Gate, result: Comparison, *, with_loss: bool = False) -> Verdict:
    passed = result.gain >= _LEAST_GAIN and result.difference.low > 0 and 2 * result.wins > result.initialisations
    evidence = (
        f"gain {result.gain:.1%}, MSE difference {result.difference.scaled(1e4):.2f} × 10⁻⁴, "
        f"wins {result.wins} of {result.initialisations}"
    )
    if with_loss:
        passed = passed and result.adaptive_loss < result.baseline_loss
        evidence += f", loss {result.adaptive_loss:.5f} against {result.baseline_loss:.5f}"
    return gate.judge(passed, evidence, rests_on=[result.difference])


def judge_ablations(by_set: Mapping[str, Mapping[str, float]]) -> Verdict:
    ratios = {
        f"{kind.replace('_', ' ')} on {name}": ratio
        for name, by_kind in by_set.items()
        for kind, ratio in by_kind.items()
    }
    evidence = ", ".join(f"{case} {ratio:.3f}" for case, ratio in ratios.items())
    return S6.judge(all(ratio >= _LEAST_ABLATED_RATIO for ratio in ratios.values()), evidence)


def judge(checks: Sequence[Verdict], evaluation: Evaluation, quick: bool) -> list[Verdict]:
    main, transfer = evaluation.comparisons["main"], evaluation.comparisons["transfer"]
    verdicts = [
        judge_comparison(S2, main["fixed"], with_loss=True),
        judge_comparison(S3, main["gate_only"]),
        judge_comparison(S4, main["threshold_only"]),
        judge_comparison(S5, transfer["fixed"], with_loss=True),
        judge_ablations(evaluation.ablation_ratios),
    ]
    if quick:
        reason = "--quick leaves the held-out sets alone; on stand-ins"
        verdicts = [Gate(each.id, each.statement).skip(f"{reason}: {each.evidence}") for each in verdicts]
    return [judge_integrity(checks), *verdicts]
