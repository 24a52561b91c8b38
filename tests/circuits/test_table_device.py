"""The table device, made without ngspice: from a closed form, and from a file of measurements."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import NdBSpline

import circuits
import netlists
from circuits.devices.spline import Axis
from circuits.devices.tabulation import drive, tabulate

TASK = circuits.ring_tasks()[7]


def smooth_mosfet(gate, first, second):
    """EKV's charge-sheet law, with a gate current that the drop divides unevenly. Currents into both terminals."""
    forward, reverse = (np.logaddexp(0, (gate - 0.7 - 1.3 * node) / 0.07) ** 2 for node in (second, first))
    channel = 2e-6 * (forward - reverse)
    leaks = [1e-7 * (node - gate) ** 3 * (1 + (first - second) * sign) for node, sign in ((first, 0.2), (second, 0.1))]
    return np.array([channel + leaks[0], leaks[1] - channel])


def sweep_of(law):
    return lambda x, y, maps: law(*drive(x, y, maps))


@pytest.fixture(scope="module")
def device():
    spline, error = tabulate(sweep_of(smooth_mosfet), np.array([[0, 5.5], [-0.25, 0.75]]), 1, False, 1e-5)
    lines = "Mchannel a clln_gate b 0 mine m={gain}"
    return circuits.TableDevice(name="smooth", spline=spline, error=error, definitions=".model mine nmos", lines=lines)


def random_volts(count=500):
    return np.random.default_rng(5).uniform([0, -0.25, -0.25], [5.5, 0.75, 0.75], (count, 3)).T


def test_currents_and_all_their_derivatives_match_the_law(device):
    volts = random_volts()
    found = device.spline.evaluate(*volts)

    def law(shift):
        return smooth_mosfet(*volts + np.reshape(shift, (3, 1))) * [[1], [-1]]

    by_gate, by_first, by_second = ((law(step) - law(-step)) / 2e-6 for step in 1e-6 * np.eye(3))
    scale = np.abs([by_first, by_second]).max(axis=(0, 1))
    assert np.all(np.abs(found[:2] - law([0, 0, 0])) < 2e-5 * scale)
    slopes = [by_first[0], by_second[0], by_first[1], by_second[1], by_gate[0]]
    assert np.all(np.abs(found[2:] - slopes) < 5e-3 * scale)


def test_the_kernel_is_the_b_spline_of_its_coefficients(device):
    spline = dataclasses.replace(device.spline, leaks=np.zeros((2, 1, 1)))
    gate, first, second = random_volts()
    source = np.minimum(first, second)
    places = source, gate - np.polyval(spline.threshold, source), np.abs(first - second)
    axes, shape = [Axis(*row) for row in spline.axes[:3]], spline.conductances.shape[2:]
    cells = [
        (axis.position(place) - axis.position(axis.low)) / axis.length * (count - 3)
        for axis, place, count in zip(axes, places, shape, strict=True)
    ]
    knots = tuple(np.arange(-3.0, count + 1) for count in shape)
    forward, reverse = (NdBSpline(knots, half, 3)(np.transpose(cells)) for half in spline.conductances[0])
    expected = spline.unit * np.sinh(np.where(first >= second, forward, reverse)) * (first - second)
    np.testing.assert_allclose(spline.evaluate(gate, first, second)[0], expected, rtol=1e-10)


def test_kirchhoffs_law_holds_with_gate_currents(device):
    network = circuits.periodic_grid(4, device)
    gates = np.random.default_rng(0).uniform(1, 5, 32)
    volts = circuits.solve(network, gates, [[0.4, 0.1]])[0]
    into = smooth_mosfet(gates, *volts[network.edges.T])
    leaving = np.bincount(network.edges.T.ravel(), into.ravel())
    assert np.abs(np.delete(leaving, network.driven_nodes)).max() < 1e-3 * np.abs(into.sum(axis=0)).max()


def test_nothing_is_extrapolated(device):
    network = circuits.periodic_grid(4, device)
    assert np.isnan(device.current([2, 6, 2], [0.8, 0.1, np.nan], 0)).all()
    with pytest.raises(circuits.ConvergenceError, match="node_range"):
        circuits.solve(network, 2.0, [[0.4, 0.1], [0.8, 0.1]])
    with pytest.raises(circuits.ConvergenceError):
        circuits.solve(network, 6.0, [[0.4, 0.1]])
    with pytest.raises(circuits.InputError, match="Read the device again"):
        dataclasses.replace(device, gate_range=(1, 6))
    loud = dataclasses.replace(TASK, inputs=3 * TASK.inputs)
    assert list(circuits.train(network, [TASK, loud], exposure=0.01, epochs=2).status) == ["ok", "out_of_range"]


def test_a_saved_network_keeps_its_table_and_its_model(device, tmp_path, monkeypatch):
    training = circuits.train(circuits.periodic_grid(4, device), TASK, exposure=0.1, epochs=3)
    circuits.save_training(tmp_path / "a.npz", training)
    monkeypatch.setenv("NGSPICE_LIBRARY_PATH", "absent")
    loaded = circuits.load_training(tmp_path / "a.npz")
    assert loaded.network.element == device
    np.testing.assert_array_equal(loaded.predict(TASK.inputs), training.predict(TASK.inputs))
    assert ".model mine nmos" in netlists.op_deck(loaded.network, 2.0, [0, 0])


@pytest.mark.parametrize("field", ["definitions", "lines"])
def test_a_saved_model_cannot_bring_a_command_into_a_deck(device, field):
    def deck(added):
        changed = dataclasses.replace(device, **{field: getattr(device, field) + added})
        return netlists.op_deck(circuits.periodic_grid(4, changed), 2.0, [0, 0])

    assert "shell" not in deck("\n*# shell ls")
    for added in ("\n.control\nshell ls\n.endc", "\n.include other"):
        with pytest.raises(circuits.InputError):
            deck(added)


def test_a_damaged_table_is_refused_before_the_kernel_reads_it(device):
    with pytest.raises(circuits.InputError, match="shapes"):
        dataclasses.replace(device.spline, conductances=device.spline.conductances[..., :2])


def measurements(path, law, columns, sources=(0.0,), drops=(0, 1), sign=1, scale=1):
    source, gate, drop = (each.ravel() for each in np.meshgrid(sources, np.arange(51) / 10, np.linspace(*drops, 41)))
    rows = [sign * gate, sign * drop, sign * scale * law.current(source + gate, source + drop, source), source]
    pd.DataFrame(dict(zip(columns, rows, strict=False))).to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    ("law", "columns", "options"),
    [
        (circuits.TRANSISTOR, ["gate", "drain", "current"], {}),
        (circuits.TRANSISTOR, ["VGS (V)", "Vds [V]", "Id (mA)"], {"scale": -1e3, "drops": (-1, 1)}),
        (circuits.TRANSISTOR, ["vg", "vd", "id"], {"sign": -1}),
        (circuits.Transistor(body_effect=0.5), ["Vgs", "Vds", "Id", "Vsb"], {"sources": np.linspace(0, 0.5, 5)}),
    ],
    ids=["symmetric", "both ways, in mA", "p-channel", "body effect"],
)
def test_measured_curves_give_the_nodes_of_their_device(tmp_path, law, columns, options):
    device = netlists.read_device(measurements(tmp_path / "iv.csv", law, columns, **options), note=print)
    gates, sign = np.random.default_rng(0).uniform(1.5, 4, 32), options.get("sign", 1)
    grid = circuits.periodic_grid(4, device)
    grid = dataclasses.replace(grid, constants={node: volts / 2 for node, volts in grid.constants.items()})
    mirrored = dataclasses.replace(grid, constants={node: sign * volts for node, volts in grid.constants.items()})
    found = sign * circuits.solve(mirrored, sign * gates, [[sign * 0.24, sign * 0.1]])
    np.testing.assert_allclose(found, circuits.solve(grid.with_element(law), gates, [[0.24, 0.1]]), atol=2e-5)
    with pytest.raises(circuits.InputError, match="no SPICE model"):
        netlists.op_deck(grid, 2.0 * sign, [0, 0])


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (["gate", "drain", "amps"], {}, "no column for the current"),
        (["gate", "drain", "current"], {"gate_range": (1, 5)}, "covers gates from 0.75 to 4.75"),
        (["gate", "drain", "current"], {"node_range": (0, 2)}, "covers drops up to 1 V"),
        (["gate", "drain", "current"], {"width": "2u"}, "no width"),
    ],
)
def test_what_was_not_measured_is_refused(tmp_path, columns, options, message):
    with pytest.raises(circuits.InputError, match=message):
        netlists.read_device(measurements(tmp_path / "iv.csv", circuits.TRANSISTOR, columns), note=print, **options)
