import dataclasses

import numpy as np
import pytest

import circuits

# Two 1 kΩ edges from a source to ground, with 1 nF between them: a time constant of 0.5 µs.
GATE = 0.7 + 1e-3 / 8.5e-4
DIVIDER = circuits.Network(node_count=3, edges=[[0, 1], [1, 2]], sources=(0,), constants={2: 0.0}, outputs=(1,))
PARTS, SOLVED = circuits.Parts(node_capacitance=1e-9), circuits.Task([[0.4]] * 3, [[0.2]] * 3)
WATTS, SETTLING = 0.4**2 / 2e3, 5 * 0.5e-6


@pytest.mark.parametrize("links", [2, 200])
def test_the_settling_time_of_a_chain(links):
    edges = [[node, node + 1] for node in range(links)]
    chain = circuits.Network(node_count=links + 1, edges=edges, sources=(0,), constants={links: 0.0}, outputs=(1,))
    expected = 1e-6 / (2 - 2 * np.cos(np.pi / links))
    assert circuits.settling_time(chain, GATE, [0.4], capacitance=1e-9) == pytest.approx(expected, rel=1e-6)
    with pytest.raises(circuits.InputError, match="needs a capacitance"):
        circuits.settling_time(chain, GATE, [0.4])


def test_an_inference_waits_for_five_settling_times():
    cost = circuits.inference_cost(DIVIDER, GATE, [[0.4]], chip=PARTS.draw(2))
    assert cost == pytest.approx((SETTLING, SETTLING * WATTS, 0))


@pytest.mark.parametrize("count_energy", [False, True])
@pytest.mark.parametrize(
    ("condition", "centred", "phases", "readings", "copies", "milliwatts"),
    [
        ("raw", False, 24, 0, 2, 26),
        ("constant_calibration", False, 27, 3, 2, 31),
        ("recalibration", False, 27, 5, 2, 31),
        ("cds", True, 24, 12, 2, 28),
        ("chopped", False, 24, 12, 2, 28),
        ("chopped", True, 30, 12, 2, 28),
        ("single_copy", True, 36, 12, 1, 26),
    ],
)
def test_a_training_counts_every_phase(condition, centred, phases, readings, copies, milliwatts, count_energy):
    options = {"clamp": circuits.Clamp.centred() if centred else None, "count_energy": count_energy, "gates": GATE}
    training = circuits.train(DIVIDER, SOLVED, parts=PARTS, condition=condition, exposure=1e-4, epochs=4, **options)
    seconds = phases * SETTLING + readings * 1e-4 + 12e-4
    assert circuits.training_cost(training) == pytest.approx(
        (seconds, copies * WATTS * seconds, 2e-3 * milliwatts * seconds)
    )
    free = circuits.StagePowers(**dict.fromkeys(dataclasses.asdict(circuits.StagePowers()), 0))
    assert circuits.training_cost(training, powers=free).energy == pytest.approx(copies * WATTS * seconds)
