from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import BSpline

from numba_kernels.operator_library.splines import fill_basis
from protocols.operator_library import Library, World, nuisance
from protocols.operator_library.arms import Arm, draw_data, run_arm
from protocols.operator_library.model import clustering
from protocols.operator_library.model.splines import SplineLibrary, SplineObjective
from protocols.operator_library.model.streams import Streams
from protocols.operator_library.model.training import initial_library

WORLD = World.draw(0, primitives=3, dimensions=5)


def test_the_basis_is_scipys():
    values, basis = np.linspace(-1, 1, 41, dtype=np.float32), np.zeros((41, 8), np.float32)
    fill_basis(values, basis)
    expected = BSpline(np.linspace(-2.2, 2.2, 12), np.eye(8), 3)(values)
    np.testing.assert_allclose(basis, expected, atol=1e-6)


@pytest.mark.parametrize("free_replay", [False, True])
def test_straight_splines_are_the_plain_operators(free_replay):
    plain, (episodes, _) = Library(WORLD.matrices / 4), WORLD.sample(2, 2, 0)
    errors = [
        library.decompose(episodes, depth=2, free_replay=free_replay).errors
        for library in (plain, SplineLibrary.straight(plain))
    ]
    np.testing.assert_allclose(*errors, atol=1e-3)


def test_the_spline_gradient_is_that_of_the_assigned_loss():
    rng, (episodes, _) = np.random.default_rng(0), WORLD.sample(1, 2, 0)
    library = SplineLibrary(rng.normal(0, 0.2, (3, 45, 5)))
    objective, batch, slots = SplineObjective(library, episodes), np.array([5, 0, 7, 2]), np.array([1, 1, 0, 2])
    np.testing.assert_allclose(objective.losses(batch)[:, 0], library.decompose(episodes, depth=1).errors[batch])
    gradient, direction = np.ones_like(library.matrices), rng.normal(size=library.matrices.shape)
    objective.differentiate(batch, 0 * slots, slots, objective.encoders, gradient)
    losses = []
    for step in (1e-6, -1e-6):
        objective.matrices = library.matrices + step * direction
        losses.append(objective.losses(batch)[np.arange(4), 0, slots].mean())
    assert np.vdot(gradient, direction) == pytest.approx((losses[0] - losses[1]) / 2e-6, rel=1e-4)


def test_only_the_bent_world_breaks_the_symmetry_of_plain_operators():
    states = WORLD.sample(1, 1, 0)[0][0]
    np.testing.assert_allclose(WORLD.apply([0], -states), -WORLD.apply([0], states))
    bent = replace(WORLD, bent=True)
    assert np.mean((bent.apply([0], -states) + bent.apply([0], states)) ** 2) > 0.01


def test_clustering_finds_the_subspace_of_each_rotation():
    streams = Streams(1000)
    _, (training, _), _ = draw_data(Arm("four", "Four", heads=4), streams)
    encoders, _ = clustering.find_subspaces(training, initial_library(streams, 4, 16, 3.0, 0.5, 4, 24).encoders)
    true = nuisance.draw_rotations(streams("rotations"), 4, 16)[..., :16]
    shared_dimensions = np.sum((true.mT[:, None] @ encoders) ** 2, axis=(2, 3))
    np.testing.assert_allclose(shared_dimensions.max(axis=1), 16, atol=0.01)


def test_clustered_training_succeeds_where_plain_training_stays_at_chance():
    arm = Arm("four", "Four", heads=4, updates=600)
    plain, clustered = (run_arm(replace(arm, clustered=flag), Streams(1000, 3)) for flag in (False, True))
    assert max(plain["learned"], clustered["random"]) < 0.2 and clustered["learned"] > 0.7
