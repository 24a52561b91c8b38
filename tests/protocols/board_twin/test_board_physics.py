"""What the recordings showed that the plain model lacks, against closed forms."""

import dataclasses

import numpy as np
import pytest

import circuits
import netlists

GRID = circuits.periodic_grid()
RING = circuits.ring_tasks()[0]


def offset_chip(offsets):
    return dataclasses.replace(circuits.IDEAL_PARTS.draw(32), multiplier_offset=np.resize(offsets, 32))


def test_each_source_has_its_own_resistance(tmp_path):
    network = circuits.Network(
        node_count=3, edges=[(0, 1), (1, 2)], sources=(0,), constants={2: 0}, outputs=(1,), source_resistance=[100, 700]
    )
    gate = 0.7 + 1 / 8.5e-4 / 100
    circuits.save_network(tmp_path / "divider.npz", network)
    loaded = circuits.load_network(tmp_path / "divider.npz").network
    np.testing.assert_allclose(circuits.solve(loaded, gate, [[1.0]]), [[0.9, 0.8, 0.7]])
    for wrong in ([100], [100, 0]):
        with pytest.raises(circuits.InputError, match="source_resistance"):
            dataclasses.replace(network, source_resistance=wrong)


@pytest.mark.parametrize("element", [circuits.RESISTOR, circuits.TRANSISTOR])
def test_samples_may_have_their_own_gates(element):
    network, random = GRID.with_element(element), np.random.default_rng(0)
    gates, inputs = random.uniform(1.5, 5, (19, 32)), random.uniform(0, 0.4, (19, 2))
    singly = [circuits.solve(network, each, sample)[0] for each, sample in zip(gates, inputs, strict=True)]
    np.testing.assert_allclose(circuits.solve(network, gates, inputs), singly, atol=1e-10)


def test_a_saturated_driver_approaches_the_limits_geometrically():
    network = GRID.with_element(circuits.Resistor(slew_limit=6.0))
    training = circuits.train(network, RING, parts=offset_chip([1e4, -1e4]), gates=2.0, exposure=0.01, epochs=2)
    left = (1 - 6.0 * 0.01) ** 16
    np.testing.assert_allclose(training.gates[0], np.resize([5 - 3 * left, 1 + left], 32))


def test_a_normalised_clamp_keeps_the_direction_and_fixes_the_time():
    def move(normalised, rate):
        network = GRID.with_element(circuits.Resistor(learning_rate=rate))
        clamp = circuits.Clamp.overclamp(normalised=normalised)
        options = {"parts": offset_chip([3.0]), "gates": np.linspace(2, 3, 32), "exposure": 1e-3, "batch": 8}
        return circuits.train(network, RING, clamp=clamp, epochs=1, **options).gates[0] - options["gates"]

    np.testing.assert_allclose(move(True, 1e-9), 3.0 * 8e-3, rtol=1e-6)
    ratio = move(True, 1000) / move(False, 1000)
    np.testing.assert_allclose(ratio, ratio[0], rtol=1e-6)


@pytest.mark.spice
def test_a_deck_carries_the_slew_limit_and_the_source_resistances():
    network = dataclasses.replace(GRID, element=circuits.Resistor(slew_limit=6.0), source_resistance=(5, 90, 300, 30))
    chip, options = offset_chip([40.0, -40.0, 1.0]), {"exposure": 0.005, "epochs": 1, "condition": "raw"}
    measured = netlists.simulate(netlists.learning_deck(network, 2.0, RING, chip=chip, **options))
    kernel = circuits.train(network, RING, parts=chip, gates=2.0, **options).gates[0]
    np.testing.assert_allclose([measured[f"g{edge}"][-1] for edge in range(32)], kernel, atol=0.02)
