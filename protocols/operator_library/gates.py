"""The study's gates and claims."""

import numpy as np

from analysis import Claim, Gate, Verdict, student_t
from protocols.operator_library.arms import MAIN
from protocols.operator_library.forgetting import JUDGED_OVERLAP
from protocols.operator_library.outcomes import Outcomes
from protocols.operator_library.scoring import order_blind_ceiling
from protocols.operator_library.window import COMPOSED, LINEAR

ACCURACY_FLOOR = 0.35
ABSORPTION_CEILING = 0.1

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
    "four_clustered": Gate("GATE-R-clustered", "GATE-R holds behind four rotations once episodes are clustered."),
    "episode_rotation": Gate("GATE-R-per-episode", "GATE-R holds behind a fresh rotation for each episode."),
    "kan": Gate("GATE-R-kan", "GATE-R holds with spline operators."),
    "kan_bent": Gate("GATE-R-kan-bent", "GATE-R holds with spline operators on the bent world."),
}
ORDER = Gate("ORDER", "The lower bound of exact accuracy is above what guessing the order of known primitives scores.")
DISTINCT = Gate(
    "DISTINCT",
    "On both worlds, one spline slot beats every pair on a share of episodes whose upper bound is below "
    f"{ABSORPTION_CEILING}, whether it is the library's or was trained on the compound.",
)
WINDOW = Gate(
    "WINDOW",
    "The composed world's mean window is at least twice the linear one's, and its lead's lower bound is above 0.",
)
RETENTION = Gate(
    "RETAIN-overlapping",
    f"On rules that overlap by {JUDGED_OVERLAP}, the lower bound of the forgetting saved is above 0.",
)

CLAIMS = (
    Claim("Operators learned from single rules identify unseen compounds, order included.", ("GATE-R", "ORDER")),
    Claim("That does not depend on knowing the world's gain.", ("GATE-R", "GATE-R-gain-1.5", "GATE-R-gain-6")),
    Claim("It survives distractors and one fixed rotation.", ("GATE-R", "GATE-R-global")),
    Claim("It survives four rotations if episodes are clustered first.", ("GATE-R", "GATE-R-clustered")),
    Claim("It survives changing rotations with no clustering.", ("GATE-R-four-heads", "GATE-R-per-episode")),
    Claim("Spline operators identify compounds and do not absorb them.", ("GATE-R-kan", "GATE-R-kan-bent", "DISTINCT")),
    Claim("Composition doubles the learning window.", ("WINDOW",)),
    Claim("A gated library forgets less than a dense model when rules can overwrite others.", ("RETAIN-overlapping",)),
)

_NOT_RUN = "This part was not run."


def _recovery(gate: Gate, name: str, outcomes: Outcomes) -> Verdict:
    if name not in outcomes.runs:
        return gate.skip(_NOT_RUN)
    accuracy, advantage = outcomes.mean(name, "learned"), outcomes.interval(name, "advantage")
    evidence = f"Accuracy {accuracy:.3f}; advantage {advantage:.3f}."
    return gate.judge(accuracy >= ACCURACY_FLOOR and advantage.low > 0, evidence)


def _distinct(outcomes: Outcomes) -> Verdict:
    names = [arm.name for arm in outcomes.kan if arm.splines]
    if not names:
        return DISTINCT.skip(_NOT_RUN)
    worst = np.max([outcomes.interval(name, share).high for name in names for share in ("lone_wins", "fitted_wins")])
    return DISTINCT.judge(worst < ABSORPTION_CEILING, f"The highest upper bound is {worst:.3f}.")


def _window(outcomes: Outcomes) -> Verdict:
    if not outcomes.windows:
        return WINDOW.skip(_NOT_RUN)
    composed, linear = (outcomes.values(name, "window") for name in (COMPOSED, LINEAR))
    lead = student_t(composed - linear)
    evidence = f"Composed {composed.mean():.3f}, linear {linear.mean():.3f}; difference {lead:.3f}."
    return WINDOW.judge(composed.mean() >= 2 * linear.mean() and lead.low > 0, evidence)


def _retention(outcomes: Outcomes) -> Verdict:
    for name, overlap in outcomes.overlaps.items():
        if overlap == JUDGED_OVERLAP:
            saved = outcomes.interval(name, "forgetting_saved")
            return RETENTION.judge(saved.low > 0, f"The dense model's forgetting minus the library's is {saved:.3f}.")
    return RETENTION.skip(_NOT_RUN)


def judge(outcomes: Outcomes) -> list[Verdict]:
    if outcomes.seeds < 2:
        every = *RECOVERY.values(), ORDER, DISTINCT, WINDOW, RETENTION
        return [gate.skip("A bound needs two seeds.") for gate in every]
    accuracy, ceiling = outcomes.interval(MAIN, "learned"), order_blind_ceiling(outcomes.main.depth)
    return [
        *(_recovery(gate, name, outcomes) for name, gate in RECOVERY.items()),
        ORDER.judge(accuracy.low > ceiling, f"Accuracy {accuracy:.3f}; ceiling {ceiling:.3f}."),
        _distinct(outcomes),
        _window(outcomes),
        _retention(outcomes),
    ]
