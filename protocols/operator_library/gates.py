"""The study's gates and claims."""

from analysis import Claim, Gate, Verdict
from protocols.operator_library.arms import MAIN
from protocols.operator_library.forgetting import JUDGED_OVERLAP
from protocols.operator_library.outcomes import Outcomes
from protocols.operator_library.scoring import order_blind_ceiling

ACCURACY_FLOOR = 0.35

RECOVERY = {
    MAIN: Gate(
        "GATE-R",
        f"Mean exact accuracy is at least {ACCURACY_FLOOR}, and the Student-t lower bound of its advantage over the "
        "random library is above 0.",
    ),
    "gain_1.5": Gate("GATE-R-gain-1.5", "GATE-R holds with a model gain of 1.5."),
    "gain_6": Gate("GATE-R-gain-6", "GATE-R holds with a model gain of 6."),
    "global_rotation": Gate("GATE-R-global", "GATE-R holds behind distractors and one rotation."),
    "four_heads": Gate("GATE-R-four-heads", "GATE-R holds behind four shared rotations, with four encoders."),
    "episode_rotation": Gate("GATE-R-per-episode", "GATE-R holds behind a fresh rotation for each episode."),
}
ORDER = Gate("ORDER", "The lower bound of exact accuracy is above what guessing the order of known primitives scores.")
RETENTION = {
    0.0: Gate("RETAIN-independent", "On independent rules, the lower bound of the forgetting saved is above 0."),
    JUDGED_OVERLAP: Gate("RETAIN-overlapping", f"The same holds on rules that overlap by {JUDGED_OVERLAP}."),
}

CLAIMS = (
    Claim("Operators learned from single rules identify unseen compounds, order included.", ("GATE-R", "ORDER")),
    Claim("That does not depend on knowing the world's gain.", ("GATE-R", "GATE-R-gain-1.5", "GATE-R-gain-6")),
    Claim("It survives distractors and one fixed rotation.", ("GATE-R", "GATE-R-global")),
    Claim("It survives rotations that change between episodes.", ("GATE-R-four-heads", "GATE-R-per-episode")),
    Claim("A gated library forgets less than a dense model if the rules are independent.", ("RETAIN-independent",)),
    Claim("It also forgets less if new rules are close enough to overwrite old ones.", ("RETAIN-overlapping",)),
)

_NOT_RUN = "This part was not run."


def _recovery(gate: Gate, name: str, outcomes: Outcomes) -> Verdict:
    if name not in outcomes.runs:
        return gate.skip(_NOT_RUN)
    accuracy, advantage = outcomes.mean(name, "learned"), outcomes.interval(name, "advantage")
    evidence = f"Accuracy {accuracy:.3f}; advantage {advantage:.3f}."
    return gate.judge(accuracy >= ACCURACY_FLOOR and advantage.low > 0, evidence)


def _retention(gate: Gate, overlap: float, outcomes: Outcomes) -> Verdict:
    for name, value in outcomes.overlaps.items():
        if value == overlap:
            saved = outcomes.interval(name, "forgetting_saved")
            return gate.judge(saved.low > 0, f"The dense model's forgetting minus the library's is {saved:.3f}.")
    return gate.skip(_NOT_RUN)


def judge(outcomes: Outcomes) -> list[Verdict]:
    if outcomes.seeds < 2:
        return [gate.skip("A bound needs two seeds.") for gate in (*RECOVERY.values(), ORDER, *RETENTION.values())]
    accuracy, ceiling = outcomes.interval(MAIN, "learned"), order_blind_ceiling(outcomes.main.depth)
    return [
        *(_recovery(gate, name, outcomes) for name, gate in RECOVERY.items()),
        ORDER.judge(accuracy.low > ceiling, f"Accuracy {accuracy:.3f}; ceiling {ceiling:.3f}."),
        *(_retention(gate, overlap, outcomes) for overlap, gate in RETENTION.items()),
    ]
