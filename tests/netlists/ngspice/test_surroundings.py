"""ngspice gives the same answers whatever process, user and mode it runs under."""

import multiprocessing
import os
import subprocess
import sys
import warnings

import numpy as np
import pytest

import circuits
import netlists
from netlists.decks.dialects import compatibility_line
from netlists.ngspice.simulator import Simulator
from tests.netlists.benches import DIVIDER, GRID, TASK

pytestmark = pytest.mark.spice

COPY = circuits.Copy(DIVIDER, 0, np.zeros(2), np.ones(2))
SWEEP = """* A sweep
.model mine nmos level=1 vto=1 kp=1e-3 {}
m1 d g 0 0 mine w=1e-5 l=1e-5
vd d 0 0
vg g 0 2
.dc vd 0 0.5 0.25
.end
"""


def middles(engine, sources):
    gates, floating = np.array([2.0, 3.0]), circuits.Drive({}, {})
    return [engine.solve(COPY, gates, np.array([source, 0.0]), floating).voltages[1] for source in sources]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_children_have_workers_of_their_own():
    context, sources = multiprocessing.get_context("fork"), np.linspace(0.1, 0.4, 600).reshape(3, -1)
    expected = circuits.solve(DIVIDER, np.array([2.0, 3.0]), sources.reshape(-1, 1))[:, 1].reshape(3, -1)

    def child(row):
        np.testing.assert_allclose(middles(engine, sources[row]), expected[row], atol=1e-9)
        assert set(engine.worker_ids).isdisjoint(parents)
        engine.close()

    with netlists.Ngspice(timeout=20) as engine:
        middles(engine, [0.45])
        parents, children = engine.worker_ids, [context.Process(target=child, args=(row,)) for row in (1, 2)]
        for each in children:
            each.start()
        for each in children:
            each.join()
        assert [each.exitcode for each in children] == [0, 0]
        np.testing.assert_allclose(middles(engine, sources[0]), expected[0], atol=1e-9)
        assert engine.worker_ids == parents


def test_a_users_spiceinit_is_not_read(tmp_path, monkeypatch):
    deck = netlists.op_deck(DIVIDER, 2.0, [0.4])
    clean = netlists.simulate(deck)["n1"]
    (tmp_path / ".spiceinit").write_text("option rshunt=1e3\n")
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "SPICE_USERINIT_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    assert netlists.simulate(deck)["n1"] == clean


@pytest.mark.skipif(os.getuid() != 0, reason="only root can take another user id")
def test_a_user_with_no_home_and_no_passwd_entry_can_simulate():
    # The real id is what ngspice looks up. The effective one stays, so that Python's own files can be read.
    script = """
import os, tempfile, netlists
os.setreuid(54321, 0)
folder = tempfile.mkdtemp()
os.chown(folder, 54321, 0)
tempfile.mkdtemp = lambda prefix: folder
print(netlists.ngspice_version())
"""
    environment = {name: value for name, value in os.environ.items() if name != "HOME"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == netlists.ngspice_version()


@pytest.mark.parametrize("mode", ["hsa", "ps", "ltps"])
def test_decks_with_chip_errors_run_in_every_mode(mode):
    chip = circuits.HARDWARE_PARTS.draw(GRID.edge_count)
    for deck in (
        netlists.twin_deck(GRID, 2.3, TASK.inputs[0], TASK.targets[0], chip=chip),
        netlists.learning_deck(GRID, 2.3, circuits.Task(TASK.inputs[:1], [0.1]), exposure=0.01, epochs=1, chip=chip),
    ):
        plain, found = netlists.simulate(deck), netlists.simulate(deck, compatibility=mode)
        assert {name: found[name][-1] for name in plain} == pytest.approx({name: plain[name][-1] for name in plain})


def test_a_deck_can_state_its_mode():
    pspice_only = "v1 a 0 1\ns1 a b a 0 sw1\nr1 b 0 1k\n.model sw1 vswitch(ron=1k roff=1e9 von=0.8 voff=0.2)\n.op\n.end"
    with pytest.raises(circuits.InputError, match="rejected"):
        netlists.simulate(f"* switch\n{pspice_only}")
    assert netlists.simulate(f"* switch\n{compatibility_line('ps')}{pspice_only}")["b"] == pytest.approx(0.5, rel=1e-3)
    with pytest.raises(circuits.InputError, match="must be a mode of ngspice"):
        netlists.simulate(SWEEP, compatibility="hs; shell ls")


def test_sweeps_give_currents():
    with warnings.catch_warnings(action="error"), Simulator(None, 60) as simulator:
        simulator.load(SWEEP.format(""))
        first, second = simulator.run(), simulator.run("alter vg dc = 3", "dc vd 0 1 1")
    drops = first["v-sweep"]
    np.testing.assert_allclose(-first["vd#branch"], 1e-3 * (drops - drops**2 / 2), atol=1e-11)
    np.testing.assert_allclose(-second["vd#branch"], [0, 1.5e-3], atol=1e-11)


def test_an_ignored_parameter_is_a_warning():
    with pytest.warns(netlists.NgspiceWarning, match=r"unrecognized parameter \(vth7\)"):
        netlists.simulate(SWEEP.format("vth7=1"))
