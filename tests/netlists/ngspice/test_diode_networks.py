import numpy as np
import pytest

import circuits
import netlists
from circuits.solving.layer_search import find_layers

pytestmark = pytest.mark.spice
INPUTS = circuits.mirrored(np.random.default_rng(0).uniform(-2, 2, (6, 4)))
TASK = circuits.classification_task(INPUTS, np.arange(6) % 3, margin=0.05)
PARTS = circuits.Parts(threshold_sd=0.005, device_gain_sd=0.03, gain_sd=0.01, multiplier_offset_sd=1.0)


@pytest.fixture(params=[circuits.IdealDiode(), circuits.Diode(saturation_current=1e-8)], ids=["ideal", "Shockley"])
def network(request):
    network = circuits.diode_network(8, 3, hidden=[8, 6], diode=request.param)
    assert find_layers(network)
    return network


def train(network, **options):
    return circuits.train(network, TASK, epochs=2, exposure=1e-3, batch=3, parts=PARTS, condition="sdil", **options)


def test_a_saved_network_gives_its_voltages_as_a_deck(network, tmp_path):
    circuits.save_training(tmp_path / "trained.npz", train(network))
    loaded, gates, chip = circuits.load_network(tmp_path / "trained.npz")
    for row, ours in zip(INPUTS[:3], circuits.solve(loaded, gates, INPUTS[:3], chip=chip), strict=True):
        theirs = netlists.simulate(netlists.op_deck(loaded, gates, row, chip=chip))
        np.testing.assert_allclose([theirs[f"n{node}"].item() for node in range(len(ours))], ours, rtol=0, atol=1e-6)


def test_training_on_ngspice_moves_the_same_gates(network):
    with netlists.Ngspice() as ngspice:
        theirs = train(network, engine=ngspice)
    assert abs(theirs.gates - theirs.runs[0].initial_gates(network, 0)).max() > 0.05
    np.testing.assert_allclose(train(network).gates, theirs.gates, rtol=0, atol=1e-5)
