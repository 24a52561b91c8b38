import dataclasses
import re

import networkx as nx
import numpy as np
import pytest

import circuits
import netlists
from tests.netlists.benches import DIVIDER, GRID, TASK, by_prefix, run_program

CHIP = circuits.HARDWARE_PARTS.draw(32)
BUILDERS = {
    "op": lambda **options: netlists.op_deck(GRID, 2.33, [0.4, 0.1], chip=CHIP, **options),
    "twin": lambda **options: netlists.twin_deck(GRID, 2.33, [0.4, 0.1], [0.02], chip=CHIP, **options),
    "learning": lambda **options: netlists.learning_deck(
        GRID, 2.33, TASK, exposure=0.01, epochs=2, chip=CHIP, **options
    ),
}
AWKWARD = ["a\n.control\nshell touch made\n.endc", "b\r.include x", "# echo", "c\\\\", "é\u2028{x}", "x" * 9999]


def statements(deck):
    return [line for line in deck.replace("\n+", "").splitlines() if line and not line.startswith("* ")]


def labelled(labels):
    graph = nx.path_graph(labels)
    return circuits.Network.from_graph(graph, sources=[labels[0]], constants={labels[-1]: 0.0}, outputs=[labels[1]])


def test_labels_and_titles_stay_inside_comments():
    plain = netlists.op_deck(labelled(list(range(len(AWKWARD)))), 2.0, [0.5])
    for title in AWKWARD:
        deck = netlists.op_deck(labelled(AWKWARD), 2.0, [0.5], title=title)
        assert deck.isascii() and statements(deck) == statements(plain)
        assert len(deck.splitlines()) == len(plain.splitlines())
        assert not any(line.endswith("\\") or len(line) > 300 for line in deck.splitlines())


@pytest.mark.spice
@pytest.mark.parametrize("labels", [["in", "Out", "OUT", "out", "gnd", "0"], AWKWARD], ids=["case", "awkward"])
def test_labels_do_not_change_the_circuit(tmp_path, labels):
    printed = run_program(netlists.op_deck(labelled(labels), 2.0, [0.5], title=labels[0]), tmp_path)
    np.testing.assert_allclose(by_prefix(printed, "n", 6), np.linspace(0.5, 0, 6), atol=1e-6)
    assert [path.name for path in tmp_path.iterdir()] == ["deck.cir"]


@pytest.mark.parametrize("dialect", ["ltspice", "xyce"])
@pytest.mark.parametrize("build", BUILDERS.values(), ids=BUILDERS)
def test_dialects_share_one_portable_circuit(build, dialect):
    def circuit(deck):
        body = statements(deck.partition("* Analysis.")[0].replace(" params:", ""))
        return [re.sub(r"repeat forever|endrepeat|r=0|[() ]", "", line) if "pwl" in line else line for line in body]

    deck = build(dialect=dialect)
    assert circuit(deck) == circuit(build())
    assert bool(re.search(r"^X.* params: ", deck, re.MULTILINE)) == (dialect == "xyce")
    text = "\n".join(statements(deck))
    assert not re.search(r"\^|\*\*|\.control|external|uic|pivtol|np\.", text)
    assert set(re.findall(r"([a-z]+)\(", text)) <= {"v", "min", "max", "abs", "pulse", "pwl"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"condition": "matched_noise"}, "statistical control"),
        ({"condition": circuits.Condition("own", correction=circuits.Correction(lambda edge: 0.0))}, "correction"),
        ({"condition": circuits.Condition("own", clamp=circuits.Clamp.gradient())}, "gradient"),
        ({"epochs": 10**9}, "epochs"),
        ({"speed_up": 0}, "speed_up"),
        ({"gates": 0.5}, "gate_range"),
        ({"network": DIVIDER}, "1 varying sources"),
        ({"dialect": "spectre"}, "dialect"),
    ],
)
def test_what_has_no_circuit_is_refused(options, message):
    with pytest.raises(circuits.InputError, match=message):
        netlists.learning_deck(
            **{"network": GRID, "gates": 2.33, "task": TASK, "exposure": 0.01, "epochs": 1} | options
        )


@pytest.mark.parametrize(
    ("part", "text", "message"),
    [
        ("transistor", ".model p d", "has no transistor"),
        ("transistor", ".model a nmos\n.model b nmos", "a, b"),
        ("transistor", ".model a nmos\n.control\nquit\n.endc", "Line 2"),
        ("transistor", ".include other.lib", "no file other.lib"),
        ("transistor", ".model a nmos kp=20°", "ASCII"),
        ("transistor", ".model clln_nmos nmos", "Rename"),
        ("cds", ".subckt s a b\n.ends", "in, out, sample"),
        ("cds", ".subckt s a b c", "pair up"),
        ("multiplier", ".subckt s a b c\nr1 a vdd 1\n.ends\n.global vdd", "Line 4"),
    ],
)
def test_unusable_own_parts_are_refused(part, text, message):
    with pytest.raises(circuits.InputError, match=message):
        netlists.OwnParts(**{part: text})


def test_own_parts_lose_their_comments_and_keep_their_bins():
    text = "*# shell ls\r\n.MODEL N.1 NMOS(level=1 ; kp=1\r\n* © \r\n+ vto = 0.5) $ note\r\n.model n.2 nmos\r\n.END\r\n"
    own = netlists.OwnParts(transistor=text)
    assert own.name("transistor") == "n"
    assert own.transistor == ".MODEL N.1 NMOS(level=1\n+ vto = 0.5)\n.model n.2 nmos"


def test_hold_circuit_gives_the_default_figures_and_scales_with_its_parts():
    usual = circuits.HoldCircuit().applied_to(circuits.HARDWARE_PARTS)
    for name, size in dataclasses.asdict(circuits.HARDWARE_PARTS).items():
        assert getattr(usual, name) == (size and pytest.approx(size, rel=2e-4))
    small = circuits.HoldCircuit(capacitance=1e-12, amplifier_noise=0).applied_to(circuits.IDEAL_PARTS)
    assert (small.pedestal_sd, small.hold_droop, small.hold_unsettled) == pytest.approx((50, 1, 0))
    assert small.sampling_noise == pytest.approx(64.4e-6 / 2.2e-3, rel=1e-3)
