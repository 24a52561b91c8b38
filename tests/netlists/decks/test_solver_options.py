"""Our options give the answers of ngspice's own, with vendors' macro-models too, and users can replace them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import circuits
import netlists
from circuits.hardware.hold import VOLTS_PER_RATE
from tests.netlists.benches import DIVIDER, GRID, by_prefix

TASK, CHIP = circuits.ring_tasks()[7], circuits.HARDWARE_PARTS.draw(32)
BUFFERED_HOLD = """.subckt stage in out sample
Vp vp 0 15
Vn vn 0 -15
S1 in held sample 0 sampler
.model sampler sw(ron=1k roff=1e12 vt=0.5 vh=0.1)
Ch held 0 10n
Xb held buffered vp vn buffered TL071
Eo out 0 in buffered 1
.ends"""
SWITCHED_HOLD = """.subckt stage in out sample
Vdd vdd 0 5
Ec control 0 sample 0 5
Xs control vdd 0 spare held in ADG719
Rs spare held 1
Ch held 0 1u
Eo out 0 in held 1
.ends"""
MULTIPLIER = """.subckt product free clamped out
Vp vp 0 15
Vn vn 0 -15
Bs sum 0 v={10*(v(free)+v(clamped))}
Ed difference 0 free clamped 10
Xm sum 0 difference 0 vn 0 w vp AD633
Eo out 0 w 0 0.30303
.ends"""


def vendor(name):
    if not (folder := os.environ.get("CLLN_MODELS")):
        pytest.skip("CLLN_MODELS does not name a folder of vendors' models")
    return Path(folder, name).read_text("ascii", "ignore").replace("\x1a", "") + "\n"


def under_ngspices_defaults(deck):
    return re.sub(r"(?m)^\.options.*$", "", deck)


def options_of(deck):
    return [line for line in deck.splitlines() if line.startswith(".options")]


def learning_deck(**settings):
    return netlists.learning_deck(GRID, 2.33, TASK, exposure=0.01, epochs=1, chip=CHIP, **settings)


def final_gates(deck):
    return by_prefix(netlists.simulate(deck, timeout=120), "g", 32)


@pytest.mark.spice
def test_our_options_give_the_gates_of_ngspices_defaults():
    deck = learning_deck()
    np.testing.assert_allclose(final_gates(deck), final_gates(under_ngspices_defaults(deck)), rtol=0, atol=1e-5)


@pytest.mark.spice
def test_an_op_amp_in_the_hold_gives_the_gates_of_ngspices_defaults():
    deck = learning_deck(own=netlists.OwnParts(cds=vendor("tl071.mod") + BUFFERED_HOLD))
    expected = final_gates(under_ngspices_defaults(deck))
    assert 2.26 < expected.min() < 2.29 and 2.37 < expected.max() < 2.40
    np.testing.assert_allclose(final_gates(deck), expected, rtol=0, atol=1e-6)
    # A designer may also paste the stage into a deck that was written for our parts.
    pasted = deck.replace(*options_of(deck), *options_of(learning_deck()))
    np.testing.assert_allclose(final_gates(pasted), expected, rtol=0, atol=1e-4)


@pytest.mark.spice
def test_a_vendors_multiplier_has_an_operating_point():
    own = netlists.OwnParts(multiplier=vendor("ad633.sub") + MULTIPLIER)
    decks = [
        netlists.twin_deck(GRID, 2.33, TASK.inputs[0], targets, own=parts)
        for parts in (own, netlists.OwnParts())
        for targets in ([0.1], None)
    ]
    on, off, ideal, _ = (by_prefix(netlists.simulate(deck, timeout=60), "m", 32) / VOLTS_PER_RATE for deck in decks)
    assert np.linalg.norm(on - off - ideal) < 0.1 * np.linalg.norm(ideal)


@pytest.mark.spice
def test_a_pspice_switch_runs_in_its_mode_and_is_refused_outside_it():
    own = netlists.OwnParts(cds=vendor("adg719.cir") + SWITCHED_HOLD)
    task = circuits.Task(TASK.inputs[:1], [0.1])
    settings = {"exposure": 0.01, "epochs": 1, "chip": CHIP}
    with pytest.raises(circuits.InputError, match="compatibility='ps'"):
        final_gates(netlists.learning_deck(GRID, 2.33, task, own=own, **settings))
    found = final_gates(netlists.learning_deck(GRID, 2.33, task, own=own, compatibility="ps", **settings))
    ideal = final_gates(netlists.learning_deck(GRID, 2.33, task, condition="sdil", **settings))
    assert np.linalg.norm(found - ideal) < 0.1 * np.linalg.norm(ideal - 2.33)


@pytest.mark.spice
def test_the_end_of_a_short_transient_does_not_pass_for_an_operating_point():
    slow = "* slow\nv1 a 0 1\nr1 a b 1meg\nc1 b 0 1u\nd1 b 0 d\n.model d d\n{}\n.op\n.end\n"
    assert netlists.simulate(slow.format(""))["b"] > 0.4
    with pytest.raises(netlists.SimulationError, match="no operating point"):
        netlists.simulate(slow.format(".options noopiter gminsteps=0 srcsteps=0"))


@pytest.mark.spice
def test_the_engine_takes_options():
    copy, gates = circuits.Copy(DIVIDER, 0, np.zeros(2), np.ones(2)), np.array([2.0, 2.0])
    middles = []
    for options in ({}, {"rshunt": 1e3}):
        with netlists.Ngspice(options=options, compatibility="hs") as engine:
            middles.append(engine.solve(copy, gates, np.array([0.4, 0]), circuits.Drive({}, {})).voltages[1])
    assert middles[1] < 0.9 * middles[0]


def test_options_override_remove_and_add():
    deck = netlists.op_deck(DIVIDER, 2.0, [0.4], options={"RELTOL": np.float64(1e-4), "gmin": None, "noopiter": True})
    assert options_of(deck) == [".options reltol=0.0001 vntol=1e-10 pivtol=1e-18 nomod noinit noopiter"]
    deck = netlists.op_deck(DIVIDER, 2.0, [0.4], dialect="xyce", options={"nonlin.reltol": 1e-3})
    assert options_of(deck) == [".options device gmin=1e-15", ".options nonlin reltol=0.001 abstol=1e-12"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"options": {"reltoll": 1e-3}}, "reltoll"),
        ({"options": {"reltol": "1\n.control"}}, "must be a number"),
        ({"options": {"reltol": float("nan")}}, "must be a number"),
        ({"options": "reltol=1e-3"}, "a dict"),
        ({"options": {"reltol": 1e-3}, "dialect": "xyce"}, "timeint.reltol"),
        ({"compatibility": "spice"}, "mode of ngspice"),
        ({"compatibility": "ps", "dialect": "ltspice"}, "dialect is ltspice"),
    ],
)
def test_bad_options_are_refused(settings, cause):
    with pytest.raises(circuits.InputError, match=cause):
        netlists.op_deck(DIVIDER, 2.0, [0.4], **settings)


def test_the_command_takes_options_and_a_mode():
    words = "-m netlists --spice-options reltol=1e-4 gmin=default noopiter --compatibility ps".split()  # noqa: SIM905
    deck = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True).stdout
    assert options_of(deck) == [".options reltol=1e-4 vntol=1e-10 pivtol=1e-18 nomod noinit noopiter"]
    assert "* Run this deck with: ngspice -D ngbehavior=psa\n" in deck
