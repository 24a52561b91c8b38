"""The sections of the report, with our figures beside the published ones."""

from functools import partial

import pandas as pd

from analysis import Figure, Page, Section, Table
from protocols.operator_library import comparison_figures, figures, published
from protocols.operator_library.arms import MAIN
from protocols.operator_library.forgetting import NOVELTY
from protocols.operator_library.model.world import compounds
from protocols.operator_library.outcomes import Outcomes
from protocols.operator_library.page import render_page
from protocols.operator_library.window import METHODS

QUESTION = "Can operators learned from single rules explain ordered combinations that they never saw?"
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


def answer(outcomes: Outcomes) -> str:
    main, accuracy = outcomes.main, partial(outcomes.mean, MAIN)
    return (
        f"Among {main.compounds} unseen compounds, the learned library names the right one, order included, for "
        f"{accuracy('learned'):.1%} of test episodes. An untrained library scores {accuracy('random'):.1%}, chance is "
        f"{1 / main.compounds:.1%}, and the world's own operators score {accuracy('true_matrices'):.1%}. These are "
        f"means over {outcomes.seeds} simulated worlds, whose rules have just the form that the library assumes."
    )


def _decomposition(outcomes: Outcomes) -> Section:
    rows = [(label, _text(outcomes, MAIN, key), published.MAIN_ARM.get(key)) for key, label in _MAIN_MEASURES.items()]
    rows.append(("Order-blind guess, simulated", f"{outcomes.order_blind:.4f}", published.MAIN_ARM["order_blind"]))
    rules, first = compounds(outcomes.main.primitives, outcomes.main.depth), outcomes.runs[MAIN][0]
    examples, labels = first["examples"], first["example_labels"]
    true, errors = rules[labels[0]], first["example_errors"][0]
    return Section(
        "Decomposition by replay",
        [
            "The library trains on unlabelled episodes of single primitives, and explains each test episode by the "
            "sequence of slots whose replay from frame 0 stays closest. Brackets are 95% Student-t intervals over "
            f"{outcomes.seeds} seeds, each a new world.",
            "Published figures are for 4 primitives, 16 dimensions and depth 2. The source leaves out many constants, "
            "so the matrix scale, noise, coupling, data sizes and training procedure are ours. Noise and matrix scale "
            "were set to approximate its replay error, and test size its null: agreement there is calibration.",
            "A slot is one learned operator, and purity the share of training episodes that take their primitive's "
            "slot. The permutation null is the score of matching whole compounds to shuffled labels.",
            Table("The main comparison", pd.DataFrame(rows, columns=["Measure", "Ours", "Published"])),
            Page(
                "A test episode of each compound, from the first seed. At most twelve episodes and replays are shown.",
                render_page(first["matrices"], rules, examples, labels, first["example_errors"]),
                440,
            ),
            Figure(
                "trajectory",
                "The first of those episodes, and its replay by the learned library.",
                partial(figures.trajectory, examples[0], true, rules[errors.argmin()], first["matrices"]),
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
        Table("Exact accuracy, with 95% intervals", frame.iloc[:, :3], terminal=True),
        Table("The same arms against their random libraries", frame.drop(columns=frame.columns[1:3])),
        Figure("arms", caption, partial(comparison_figures.accuracy, outcomes, clean)),
    ]
    if tiers := {arm.name: arm.label for arm in outcomes.arms if arm.heads}:
        draw = partial(comparison_figures.accuracy, outcomes, {MAIN: "Clean", **tiers})
        blocks.append(Figure("nuisance_ladder", f"States hidden behind distractors and rotations. {_SEEDS}", draw))
    return Section("Gain and nuisance", blocks)


def _kan(outcomes: Outcomes) -> Section:
    columns = {"learned": "Exact accuracy", "advantage": "Advantage over random"}
    columns |= {"lone_wins": "A library slot beats every pair", "fitted_wins": "A slot fitted to the compound does"}
    frame = pd.DataFrame(
        {"Operator and world": arm.label} | {label: _text(outcomes, arm.name, key) for key, label in columns.items()}
        for arm in outcomes.kan
    )
    caption = f"Accuracy, and how closely one compound is predicted by pairs and by a single slot. {_SEEDS}"
    return Section(
        "Spline operators (Operator-KAN)",
        [
            "Each weight of W becomes a learned curve. The source warns that so flexible a primitive could absorb "
            "compounds. The bent world passes each coordinate through a parabola, which splines can express and the "
            "plain operator cannot. Both worlds have the standard size.",
            Table("Accuracy, and the shares of test episodes on which one slot does better than two", frame),
            Figure("splines", caption, partial(comparison_figures.splines, outcomes)),
        ],
    )


def _window(outcomes: Outcomes) -> Section:
    frame = pd.DataFrame(
        {"World": world}
        | {label: f"{outcomes.mean(name, key):.3f}" for key, label in METHODS.items()}
        | {"Window": _text(outcomes, name, "window"), "Published window": published.WINDOW[name]["window"]}
        for name, world in outcomes.windows.items()
    )
    return Section(
        "Learning window",
        [
            "Each method names one of 16 rules behind a rotation per episode. The window is the perceptron's lead "
            "over k-means. The linear world has 16 unrelated rotations, and the others 4 primitives and their 12 "
            "pairs. The linear world, gate, features and classifiers are ours, so only trends compare with the source.",
            Table("The learning window", frame),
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
            f"a novel rule, so above an overlap of about {1 - NOVELTY / 2:g} new rules overwrite old ones. Independent "
            "rules each get their own, so overlap 0 is a control and no gate. Skill is "
            "measured just after each stage. The whole stream is ours; only its direction compares with the source.",
            Table("The forgetting stream", pd.DataFrame(rows)),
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
            Table("Accuracy and time by size", frame),
            Figure("scale", f"Accuracy and time by size. {_SEEDS}", draw, (7.0, 4.2)),
        ],
    )


def sections(outcomes: Outcomes) -> list[Section]:
    optional = {_kan: outcomes.kan, _window: outcomes.windows, _forgetting: outcomes.overlaps, _scale: outcomes.scale}
    return [_decomposition(outcomes), _arms(outcomes), *(section(outcomes) for section, ran in optional.items() if ran)]
