"""The sections of the report, with our figures beside the published ones."""

from functools import partial

import pandas as pd

from analysis import Figure, Section, Table
from protocols.operator_library import comparison_figures, figures, published
from protocols.operator_library.arms import MAIN
from protocols.operator_library.forgetting import NOVELTY
from protocols.operator_library.model.world import compounds
from protocols.operator_library.outcomes import Outcomes

_SEEDS = "Points are seeds, and dashes their means."
_MAIN_MEASURES = {
    "learned": "Exact accuracy, learned library",
    "random": "Exact accuracy, random library",
    "true_matrices": "Exact accuracy, the world's own matrices",
    "one_step": "Exact accuracy, learned, one step at a time",
    "learned_at_least_one": "At least one primitive, learned",
    "random_at_least_one": "At least one primitive, random",
    "learned_null": "Permutation null, learned",
    "random_null": "Permutation null, random",
    "learned_purity": "Purity of the slots",
    "cosine": "Cosine between learned and true W",
}


def _text(outcomes: Outcomes, name: str, measure: str) -> str:
    return f"{outcomes.interval(name, measure) if outcomes.seeds > 1 else outcomes.mean(name, measure):.3f}"


def headline(outcomes: Outcomes) -> str:
    return (
        f"Exact accuracy on {outcomes.main.compounds} unseen compounds: {_text(outcomes, MAIN, 'learned')} learned, "
        f"{_text(outcomes, MAIN, 'random')} with a random library; chance is {1 / outcomes.main.compounds:.3f}."
    )


def _decomposition(outcomes: Outcomes) -> Section:
    rows = [(label, _text(outcomes, MAIN, key), published.MAIN_ARM.get(key)) for key, label in _MAIN_MEASURES.items()]
    rows.append(("Order-blind guess, simulated", f"{outcomes.order_blind:.4f}", published.MAIN_ARM["order_blind"]))
    rules, first = compounds(outcomes.main.primitives, outcomes.main.depth), outcomes.runs[MAIN][0]
    true, errors = first["example_rule"], first["example_errors"]
    return Section(
        "Decomposition by replay",
        [
            "The library trains on unlabelled episodes of single primitives, and explains each test episode by the "
            "sequence of slots whose replay from frame 0 stays closest. Brackets are 95% Student-t intervals over "
            f"{outcomes.seeds} seeds, each a new world.",
            "Published figures are for 4 primitives, 16 dimensions and depth 2. The source leaves out many constants, "
            "so the matrix scale, noise, coupling, data sizes and training procedure are ours. Noise and matrix scale "
            "were set to approximate its replay error, and test size its null: agreement there is calibration.",
            Table("The main comparison", pd.DataFrame(rows, columns=["Measure", "Ours", "Published"]), terminal=True),
            Figure(
                "trajectory",
                "The first test episode of the first seed, and its replay by the learned library.",
                partial(figures.trajectory, first["example"], true, rules[errors.argmin()], first["matrices"]),
                (7.0, 2.4),
            ),
            Figure(
                "replay_errors",
                "That episode's replay errors, lowest first.",
                partial(figures.replay_errors, rules, errors, true),
                (7.0, 2.6),
            ),
            Figure(
                "confusion",
                "Test episodes of all seeds, by true compound and compound found.",
                partial(figures.confusion, rules, outcomes.values(MAIN, "confusion").sum(axis=0)),
                (5.0, 4.2),
            ),
        ],
    )


def _arms(outcomes: Outcomes) -> Section:
    frame = pd.DataFrame(
        {
            "Arm": arm.label,
            "Exact accuracy": _text(outcomes, arm.name, "learned"),
            "Published": published.EXACT_ACCURACY.get(arm.name),
            "Advantage over random": _text(outcomes, arm.name, "advantage"),
            "Published lower bound": published.LOWER_BOUND.get(arm.name),
            "Wins": f"{(outcomes.values(arm.name, 'advantage') > 0).sum()}/{outcomes.seeds}",
            "Purity": f"{outcomes.mean(arm.name, 'learned_purity'):.3f}",
            "Largest head": f"{outcomes.mean(arm.name, 'largest_head_share'):.2f}" if arm.heads > 1 else None,
        }
        for arm in outcomes.arms
    )
    clean = {arm.name: arm.label for arm in outcomes.arms if not arm.heads}
    caption = f"Arms on clean states; the world's gain is always 3. {_SEEDS}"
    blocks: list[Table | Figure] = [
        Table("Every arm", frame, terminal=True),
        Figure("arms", caption, partial(comparison_figures.accuracy, outcomes, clean)),
    ]
    if tiers := {arm.name: arm.label for arm in outcomes.arms if arm.heads}:
        draw = partial(comparison_figures.accuracy, outcomes, {MAIN: "Clean", **tiers})
        blocks.append(Figure("nuisance_ladder", f"States hidden behind distractors and rotations. {_SEEDS}", draw))
    return Section("Gain and nuisance", blocks)


def _window(outcomes: Outcomes) -> Section:
    methods = {"escape": "k-means", "analytic": "Discriminant", "mlp": "MLP"}
    frame = pd.DataFrame(
        {
            "Gain": gain,
            "Gate": "on" if gated else "off",
            **{
                label: f"{outcomes.mean(name, key):.3f} ({published.WINDOW[name][key]:.3f})"
                for key, label in methods.items()
            },
            "Window": f"{_text(outcomes, name, 'window')} ({published.WINDOW[name]['window']:.3f})",
        }
        for name, (gain, gated) in outcomes.windows.items()
    )
    return Section(
        "Learning window",
        [
            "Each method names one of 16 rules behind a rotation per episode. The window is the MLP's lead over "
            "k-means. The gate, features and classifiers are ours, so only trends compare with the source.",
            Table("The learning window, with published figures in parentheses", frame, terminal=True),
            Figure("window", f"Accuracy of the three methods. {_SEEDS}", partial(comparison_figures.window, outcomes)),
        ],
    )


def _forgetting(outcomes: Outcomes) -> Section:
    columns = {"library_forgetting": "Library forgets", "baseline_forgetting": "Dense forgets"}
    columns |= {"forgetting_saved": "Saved"}
    means = {"library_initial_skill": "Library skill", "baseline_initial_skill": "Dense skill"}
    means |= {"active_generators": "Generators"}
    rows = [
        {"Overlap": f"{overlap:g}"}
        | {label: _text(outcomes, name, key) for key, label in columns.items()}
        | {label: f"{outcomes.mean(name, key):.3g}" for key, label in means.items()}
        for name, overlap in outcomes.overlaps.items()
    ]
    rows.append({"Overlap": "Published"} | {columns[key]: f"{value}" for key, value in published.FORGETTING.items()})
    return Section(
        "Forgetting",
        [
            "Four stages each bring two rotation rules, with no rehearsal. The library recruits a generator only for "
            f"a novel rule, so above an overlap of about {1 - NOVELTY / 2:g} new rules overwrite old ones. Skill is "
            "measured just after each stage. The whole stream is ours; only its direction compares with the source.",
            Table("The forgetting stream", pd.DataFrame(rows), terminal=True),
            Figure("forgetting", f"Forgetting by overlap. {_SEEDS}", partial(comparison_figures.forgetting, outcomes)),
        ],
    )


def _scale(outcomes: Outcomes) -> Section:
    frame = pd.DataFrame(
        {
            "World": arm.label,
            "Compounds": arm.compounds,
            "Learned": _text(outcomes, arm.name, "learned"),
            "True matrices": f"{outcomes.mean(arm.name, 'true_matrices'):.3f}",
            "Random": f"{outcomes.mean(arm.name, 'random'):.3f}",
            "Purity": f"{outcomes.mean(arm.name, 'learned_purity'):.3f}",
            "Training (s)": f"{outcomes.mean(arm.name, 'training_seconds'):.2g}",
            "Replay (s)": f"{outcomes.mean(arm.name, 'replay_seconds'):.2g}",
        }
        for arm in outcomes.scale
    )
    draw = partial(comparison_figures.scale, outcomes)
    return Section(
        "Beyond the published size",
        [
            "One size changes at a time, and no constant is retuned. The true matrices show what replay can do with "
            "nothing left to learn. Times are for one seed on one core, and replay covers all its test episodes.",
            Table("Accuracy and time by size", frame, terminal=True),
            Figure("scale", f"Accuracy and time by size. {_SEEDS}", draw, (7.0, 4.2)),
        ],
    )


def sections(outcomes: Outcomes) -> list[Section]:
    optional = [(outcomes.windows, _window), (outcomes.overlaps, _forgetting), (outcomes.scale, _scale)]
    return [_decomposition(outcomes), _arms(outcomes), *(section(outcomes) for ran, section in optional if ran)]
