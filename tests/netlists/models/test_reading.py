"""Each form in which vendors ship a transistor gives the device that ngspice makes of it."""

import dataclasses
import os
from pathlib import Path

import numpy as np
import pytest

import circuits
import netlists
from netlists.decks.borrowed import add_definitions
from netlists.decks.text import Deck
from netlists.models.transistors import Request, probe
from netlists.models.vendor import place_transistor
from tests.netlists.models.agreement import worst_miss

pytestmark = pytest.mark.spice
CASES = Path(__file__).with_name("cases")
CARD = ".model core nmos level=1 vto=0.8 kp=1e-4\n"
KIT = {
    "kit/main.lib": """* Corners.
.LIB Typical
.param slow=0
.lib 'main.lib' fets
.ENDL
.lib ss
.param slow=0.5
.lib "main.lib" fets
.endl ss
.lib fets
.option scale=1u reltol=0.5
.inc ..\\cells\\FET.mod
.endl
""",
    "cells/fet.mod": """.subckt fet d g s b w=1 l=1 m=1
.param scatter=agauss(0,0.3,1)
m0 d g s b fet w=w l=l
.model fet.1 nmos level=8 version=3.3.0 tox=1e-8 lmin=1e-7 lmax=3e-6 wmin=1e-7 wmax=1e-4 vth0='0.6+slow+scatter*on'
.model fet.2 nmos level=8 version=3.3.0 tox=1e-8 lmin=3e-6 lmax=1e-4 wmin=1e-7 wmax=1e-4 vth0=2
.ends
.model unused nmos level=1 vto={undefined}
""",
    "kit/switches.lib": ".param\n+ on = 1\n",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


def place(path, name=None, corner=None, width=None, length=None, notes=None):
    request = Request(width, length, "ground", 27.0, None)
    return place_transistor([path], name, corner, request, (notes if notes is not None else []).append)[0]


def slope(placement):
    """KP·W/L of a level-1 device with a threshold of 0.8 V, from its current at a gate of 3 V and a drop of 0.2 V."""
    return probe(placement)[0, 0, -1, -1] / ((3 - 0.8 - 0.1) * 0.2)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("wrapper", 6e-5 * 140 / 8),
        ("closing_bracket", 5e-4),
        ("ctrl_z", 5e-4),
        ("latin1_micro", 5e-4),
        ("model_in_subckt", 2e-5 * 2),
    ],
)
def test_files_are_read_as_ngspice_reads_them(name, expected):
    assert slope(place(CASES / f"{name}.lib")) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        (".subckt part gate source drain\nm1 drain gate source source core w=3u l=1u\n.ends", {}),
        (".subckt part d g s b w=1 l=1\nm1 d g s b core w={w*1u} l={l*1u}\n.ends", {"width": 3e-6}),
        (".subckt part d g s b\n.param width=1u\nm1 d g s b core w={width} l=1u\n.ends", {"width": 3e-6}),
        (".subckt part 1 2 3\n.param n={1+{temp/13.5}}\nm1 1 2 3 3 core w={n*1u} l=1u\n.ends", {}),
        ("A title\n.subckt 2n-1/x 1 2 3\nm1 1 2 3 3 core \\\\\n w=3u l=1u $ note\n.ends\nv1 1 0 1\n.op\n.end", {}),
    ],
    ids=["named pins", "micrometres", "inner parameter", "PSpice", "test bench"],
)
def test_wrappers(tmp_path, text, sizes):
    assert slope(place(write(tmp_path, {"a.lib": f"{text}\n{CARD}"}), **sizes)) == pytest.approx(3e-4, rel=1e-6)


def test_a_kit_gives_its_nominal_device_and_only_what_that_needs(tmp_path):
    path, notes = write(tmp_path, KIT), []
    device = netlists.read_device(path, name="FET", width="20u", length=2e-6, temperature=85, note=notes.append)
    assert all(any(word in note for note in notes) for word in ("typical", "switches.lib", "random variation"))
    assert "fet.2" not in device.definitions and "unused" not in device.definitions
    assert "reltol" not in device.definitions and ".temp 85" in device.definitions
    assert worst_miss(device) < 1e-4
    typical, slow = (probe(place(path, "fet", corner, 20e-6, 2e-6))[0, 0, -1, -1] for corner in ("typical", "SS"))
    assert 1.05 * slow < typical and device.current(3.1, 0.3, 0.1) < 0.9 * typical


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (".model a nmos level=1 vto=0.8 kp=5e-4 gamma=0.5 lambda=0.05 rs=20", {"gate_range": (0.6, 3)}),
        (".model a pmos level=1 vto=-0.8 kp=5e-4", {"body": 1.0}),
        (
            ".param gain=5e-4\n.subckt x d g s b\nm1 d g s b a\n.model a nmos vto=-2 kp={gain}\n.ends",
            {"body": "second"},
        ),
        (".model a njf vto=-2 beta=1e-3", {}),
        (".model a VDMOS(Vto=1.2 Kp=0.1 Rd=1 mfg=Some_&_One)", {}),
        (".model a nmos level=54 version=4.8.2 toxe=1.3n toxp=1.3n toxm=1.3n igcmod=1 pigcd=1", {"length": "0.5u"}),
    ],
    ids=["cut off", "p-channel", "depletion", "JFET", "VDMOS", "gate current"],
)
@pytest.mark.filterwarnings("ignore")
def test_the_table_agrees_with_the_model(tmp_path, text, options):
    device = netlists.read_device(write(tmp_path, {"a.lib": text}), **options)
    assert worst_miss(device, trials=2) < 1e-4
    leaving, arriving = device.spline.evaluate(device.gate_range[1], 0.0, 0.0)[:2]
    assert (arriving - leaving > 1e-9) == ("igcmod" in text)
    training = circuits.train(circuits.periodic_grid(4, device), circuits.ring_tasks()[7], exposure=0.1, epochs=100)
    assert training.errors[0, -1] < training.errors[0, 0]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"a": CARD + ".model other vdmos"}, {}, "2 transistors. Choose one as name: core, other"),
        ({"a": CARD}, {"name": "cor"}, "no transistor 'cor'. Choose from core"),
        ({"a": ".model d1 d"}, {}, "has no transistor"),
        ({"a": ".lib ff\n.endl\n.lib ss\n.endl"}, {}, "Choose one as corner: ff, ss"),
        (KIT, {"corner": "tt"}, "Choose from typical, ss"),
        ({"a": CARD}, {"corner": "tt"}, "no .lib sections"),
        ({"a": ".include b"}, {}, "Line 1 of .* no file"),
        ({"a": ".include b", "b": ".include a"}, {}, "includes itself"),
        ({"a": ".model a nmos vto={v}"}, {}, "none of its files defines: v"),
        ({"a.l": ".model a nmos vto={v}", "b.l": ".param v=1", "c.l": ".param v=2"}, {}, "several files define"),
        ({"a": ".model a vdmos"}, {"width": "2u"}, "fixed size"),
        ({"a": ".model a vdmos"}, {"body": "first"}, "no body pin"),
        ({"a": CARD}, {"width": 138}, "write 138u"),
        ({"a": CARD}, {"width": "wide"}, "not a number"),
        ({"a": CARD}, {"gate_range": (5, 1)}, "gate_range"),
        *(
            ({"a": f".model b nmos level=8 version=3.3.0\n.subckt x {pins}\n.ends"}, {}, "drain, gate and source")
            for pins in ("1 2 3\nm1 2 1 3 3 b", "1 2 3\nm1 1 3 2 2 b", "1 2 3 4\nm1 1 2 4 3 b")
        ),
        ({"a": CARD + ".subckt x d g s tj tc\n.ends"}, {"name": "x"}, "has the pins d, g, s, tj, tc"),
        ({"a": ".model a pmos vto=-0.8"}, {"gate_range": (1, 5)}, "p-channel device, .* below about -0.8 V"),
        ({"a": CARD}, {"gate_range": (-5, -1)}, "n-channel device, .* above about 0.8 V"),
        ({"a": CARD}, {"widht": "2u"}, "widht"),
        ({"a": CARD}, {"tolerance": 1e-7, "body": "second"}, "tolerance"),
        ({"a": ".include b", "b": CARD + ".control\nshell touch ran\n.endc"}, {}, "may not run commands"),
        ({"a": ".subckt x d g s\na1 d g p\n.model p d_process(process_file=ls)\n.ends"}, {}, "may not start"),
    ],
)
@pytest.mark.filterwarnings("ignore::circuits.InputWarning")
def test_refusals_name_the_cause(tmp_path, files, options, message, monkeypatch):
    monkeypatch.setattr("circuits.devices.tabulation.MAX_POINTS", 0)
    with pytest.raises(circuits.InputError, match=message):
        netlists.read_device(write(tmp_path, files), **options)


@pytest.mark.parametrize("card", ["pn numd", "pn\n+ NUMOS(", "pn (nbjt", "pn {kind}", "pn nu'rest'", "{both}"])
def test_no_route_admits_a_card_that_writes_files(tmp_path, card):
    text = f".subckt x d g s\nd1 d s pn save=1\n.model {card} level=1\n+ output rootfile=ran psi\n.ends"
    path = write(tmp_path, {"a": ".lib b part", "b": f".lib part\n{text}\n.endl"})
    for route in (
        lambda: netlists.read_device(path),
        lambda: netlists.read_part(path),
        lambda: netlists.OwnParts(cds=text),
        lambda: add_definitions(Deck("op", ""), "As saved.", text),
    ):
        with pytest.raises(circuits.InputError, match=r"write a file|plain words"):
            route()


def test_a_p_channel_devices_conducting_body_is_noted(tmp_path):
    notes = []
    netlists.read_device(write(tmp_path, {"a": ".model p pmos level=8 version=3.3.0"}), note=notes.append)
    assert "Give a rail as body" in notes[-1]


def test_the_cache_is_never_stale_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("CLLN_TABLE_CACHE", str(tmp_path / "cache"))
    corners = "".join(f".lib {name}\n.param v={v}\n.include b\n.endl\n" for name, v in (("tt", -2), ("ss", -1.5)))
    path = write(tmp_path, {"a": corners, "b": ".model a nmos vto={v} kp=1e-4 is=0"})

    def current(**options):
        return float(netlists.read_device(path, note=print, gate_range=(1, 5), **options).current(3, 0.2, 0))

    first = current()
    (cached,) = (tmp_path / "cache").iterdir()
    whole = cached.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:5000] + bytes(64) + whole[5064:]):
        cached.write_bytes(damaged)
        assert current() == first and cached.stat().st_size == len(whole)
    others = [current(corner="ss"), current(width="20u"), current(temperature=85)]
    write(tmp_path, {"b": ".model a nmos vto={v} kp=3e-4 is=0"})
    assert len({first, *others}) == 4 and current() == pytest.approx(3 * first, rel=1e-4)


def test_a_parts_parameters_are_not_shadowed_by_ours():
    text = ".param doffset=1 spare=0\n.subckt c in out sample\ne1 out 0 in 0 {doffset+spare}\n.ends"
    settings = {"exposure": 0.01, "epochs": 1, "condition": "cds", "own": netlists.OwnParts(cds=text)}
    deck = netlists.learning_deck(circuits.periodic_grid(), 2.33, circuits.ring_tasks()[0], **settings)
    assert ".param own_doffset=1 spare=0" in deck and "{own_doffset+spare}" in deck


def test_a_size_outside_every_bin_lists_them():
    with pytest.raises(circuits.InputError, match=r"fit no bin.*width 0\.1 to 2 by length 0\.1 to 2, width 2 to 5"):
        netlists.read_device(CASES / "bins.lib")


def test_an_undefined_parameter_is_zero_only_if_it_changes_nothing(tmp_path):
    notes = []
    assert slope(place(write(tmp_path, {"a": CARD + "+ cgso={c}"}), notes=notes)) == pytest.approx(1e-4)
    assert "No file defines c" in notes[0]


def test_warnings_are_heard_even_when_the_table_is_cached(monkeypatch):
    with pytest.warns(netlists.NgspiceWarning, match="vto"):
        first = netlists.read_device(CASES / "ignored_parameter.lib", body="second", note=print)
    monkeypatch.setattr("netlists.models.device.tabulate", None)
    with pytest.warns(netlists.NgspiceWarning, match="vto"):
        assert netlists.read_device(CASES / "ignored_parameter.lib", body="second", note=print) == first


def test_own_transistor_is_the_wrapper_and_not_its_card():
    network = circuits.periodic_grid(4, circuits.Transistor(slope=6e-5 * 140 / 8, threshold=0.8))
    network = dataclasses.replace(network, source_resistance=1e3)
    chip = circuits.Parts(device_gain_sd=0.2).draw(32)
    own = netlists.OwnParts(transistor=netlists.read_part(CASES / "wrapper.lib"))
    spice = netlists.simulate(netlists.op_deck(network, 2.0, [0.4, 0.1], chip=chip, own=own))
    expected = circuits.solve(network, 2.0, [[0.4, 0.1]], chip=chip)[0]
    np.testing.assert_allclose([spice[f"n{node}"][0] for node in range(16)], expected, atol=1e-8)


def test_parts_include_their_vendors_files_and_share_them(tmp_path):
    buffer = ".subckt buffer in out\ne1 out 0 in 0 {}\n.ends\n.subckt spare a b c\n.ends\n"
    files = {
        "multiplier.lib": ".include parts/buffer.mod\n.subckt m f c out\nx1 f out buffer\n.ends",
        "cds.lib": ".lib parts/buffer.mod\n.subckt c in out sample\nx1 in out buffer\n.ends",
        "parts/buffer.mod": buffer.format(1),
    }
    write(tmp_path, files)
    texts = {part: netlists.read_part(tmp_path / f"{part}.lib") for part in ("multiplier", "cds")}

    def deck(**texts):
        settings = {"exposure": 0.01, "epochs": 1, "condition": "cds", "own": netlists.OwnParts(**texts)}
        return netlists.learning_deck(circuits.periodic_grid(), 2.33, circuits.ring_tasks()[0], **settings)

    assert deck(**texts).count(".subckt buffer") == 1 and "spare" not in deck(**texts)
    with pytest.raises(circuits.InputError, match="differ in buffer"):
        deck(**texts | {"cds": texts["cds"].replace("0 1", "0 2")})


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("sm141064.ngspice", {"name": "nmos_6p0", "corner": "typical", "width": "20u", "length": "2u"}),
        ("sky130_fd_pr__nfet_g5v0d10v5__tt.corner.spice", {}),
        ("45nm_HP.pm", {"name": "nmos", "width": "1u", "length": "45n"}),
        ("modelcard.nmos", {}),
        ("2N7002.mod", {}),
        ("standard.mos", {"name": "BSP89"}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_vendors_files_as_shipped(file, options):
    if not (folder := os.environ.get("CLLN_MODELS")):
        pytest.skip("CLLN_MODELS does not name a folder of vendors' models")
    assert worst_miss(netlists.read_device(Path(folder, file), **options), trials=2) < 1e-4
