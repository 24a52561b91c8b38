"""The design of the experiment: what training may see, balance, random streams and scoring."""

from collections import Counter

import numpy as np
import pytest

from protocols.operator_library import Library, World, arms, compounds, nuisance, scoring
from protocols.operator_library.arms import Arm, draw_data, run_arm
from protocols.operator_library.gates import judge
from protocols.operator_library.model.streams import Streams
from protocols.operator_library.outcomes import Outcomes

MAIN = Arm(arms.MAIN, "Learned")


def test_cells_are_balanced_shuffled_and_rightly_labelled():
    world, observations, labels = draw_data(MAIN, Streams(0))
    for episodes, rules, depth, per_cell in zip(observations, labels, (1, 2), (40, 20), strict=True):
        entities = np.array([episode.shape[1] for episode in episodes])
        cells = Counter(zip(rules, entities, strict=True))
        assert list(cells.values()) == [per_cell] * (2 * len(compounds(4, depth)))
        for column in (rules, entities):
            assert abs(np.corrcoef(column, np.arange(len(column)))[0, 1]) < 0.2
            assert abs(np.corrcoef(column[1:], column[:-1])[0, 1]) < 0.2
        assert np.array_equal(Library(world.matrices).decompose(episodes, depth=depth).best, rules)
        np.testing.assert_allclose(np.linalg.norm(episodes[5], axis=-1), 1, atol=1e-6)


def test_no_compound_and_no_label_reaches_training(monkeypatch):
    seen = []

    def recording_train(start, episodes, *rest, train=arms.train):
        seen.append((episodes, train(start, episodes, *rest)))
        return seen[-1][1]

    def other_labels_and_test_set(arm, streams):
        world, (training, _), labels = draw_data(arm, streams)
        return world, [training, draw_data(arm, Streams(99))[1][1]], [np.sort(rules) for rules in labels]

    monkeypatch.setattr(arms, "train", recording_train)
    assert run_arm(MAIN, Streams(0))["learned"] > 0.8
    monkeypatch.setattr(arms, "draw_data", other_labels_and_test_set)
    assert run_arm(MAIN, Streams(0))["learned"] < 0.2
    (episodes, library), (_, blind) = seen
    assert np.array_equal(library.matrices, blind.matrices)
    truth = Library(draw_data(MAIN, Streams(0))[0].matrices)
    single, double = (truth.decompose(episodes, depth=depth).errors.min(axis=1) for depth in (1, 2))
    assert single.max() < 0.005 < double.min()


class ExtraDraw:
    def __init__(self, part):
        self.part = part

    def __call__(self, part):
        rng = Streams(0)(part)
        if part == self.part:
            rng.random()
        return rng


@pytest.mark.parametrize(
    ("part", "changes"),
    [
        ("world", {"world", "training", "test"}),
        ("training episodes", {"training", "training labels"}),
        ("test episodes", {"test", "test labels"}),
        ("rotations", {"training", "test"}),
        ("training nuisance", {"training"}),
        ("test nuisance", {"test"}),
        ("initialisation", {"matrices"}),
        ("encoders", {"encoders"}),
        ("batches", {"batches"}),
    ],
)
def test_an_extra_draw_in_one_part_leaves_the_others(monkeypatch, part, changes):
    arm = Arm("small", "Small", primitives=2, dimensions=4, heads=1)

    def drawn(streams):
        world, (training, test), labels = draw_data(arm, streams)
        parts = {"world": world.matrices, "training": training.stacks[0].states, "test": test.stacks[0].states}

        def recording_train(start, episodes, rng, *rest):
            parts.update(matrices=start.matrices, encoders=start.encoders, batches=rng.random(3))
            return start

        monkeypatch.setattr(arms, "train", recording_train)
        run_arm(arm, streams)
        return parts | {"training labels": labels[0], "test labels": labels[1]}

    before, after = drawn(Streams(0)), drawn(ExtraDraw(part))
    assert {name for name in before if not np.array_equal(before[name], after[name])} == changes


def test_streams_differ_by_root_replicate_and_part():
    draws = {Streams(root, seed)(part).random() for root in (0, 1) for seed in (0, 1) for part in ("world", "batches")}
    assert len(draws) == 8


def test_observations_are_rotated_states_and_distractors():
    episodes, _ = World.draw(0).sample(1, 10, 0, entities=(3,))
    rng = np.random.default_rng(0)
    rotations = nuisance.draw_rotations(rng, 4, 16)
    undone = nuisance.observe(episodes, rng, rotations).stacks[0].states @ rotations[:, None, None]
    picked = np.abs(undone[..., :16] - episodes.stacks[0].states).max(axis=(2, 3, 4)) < 1e-5
    assert picked.any(axis=1).all() and np.all(picked.sum(axis=0) == 1)
    assert undone[picked][..., 16:].std() == pytest.approx(0.25, rel=0.03)


def test_chance_levels_match_their_closed_forms():
    pairs, rng = compounds(4, 2), np.random.default_rng(0)
    assert len(compounds(12, 2)) == 132
    assert scoring.overlaps(pairs.repeat(12, axis=0), np.tile(pairs, (12, 1))).mean() == pytest.approx(10 / 12)
    for depth in (2, 3):
        simulated = scoring.order_blind_accuracy(compounds(4, depth), rng)
        assert simulated == pytest.approx(scoring.order_blind_ceiling(depth), abs=0.005)
    labels = np.arange(480) % 12
    assert 0.14 < scoring.permutation_null(labels, labels, 12, rng) < 0.17


def test_matching_is_one_to_one():
    names, purity = scoring.match(np.array([0, 0, 0, 1, 1, 1, 2]), np.array([2, 2, 2, 2, 2, 0, 1]), 3)
    assert names.tolist() == [2, 0, 1] and purity == 5 / 7


@pytest.mark.parametrize(
    ("accuracies", "outcome"),
    [
        ([0.9, 0.8, 0.85], "pass"),
        ([0.34, 0.34, 0.35], "fail"),
        ([0.3, 0.5, 0.7], "fail"),  # A normal bound would pass; Student's 4.303 does not.
        ([0.9], "not_evaluated"),
    ],
)
def test_gate_r_needs_the_floor_and_the_bound(accuracies, outcome):
    runs = {arms.MAIN: [{"learned": value, "advantage": value - 0.1} for value in accuracies]}
    verdicts = {verdict.id: verdict.outcome for verdict in judge(Outcomes(runs, [MAIN], [], [], {}, {}, 0.5))}
    assert verdicts["GATE-R"] == outcome and verdicts["GATE-R-global"] == "not_evaluated"
