"""--model and its companions mean the same to every circuit command."""

import importlib

import pytest

import circuits
from netlists.export import build_deck
from netlists.options import Options
from protocols.command import parse

CARD = ".model mine nmos level=1 vto=0.8 kp=6e-5\n"


@pytest.mark.spice
@pytest.mark.parametrize("study", ["sdil_ladder", "hardware_tier", "tolerance", "task_switching", "train"])
def test_each_study_takes_the_device(study, tmp_path):
    (path := tmp_path / "a.lib").write_text(f".lib slow\n{CARD}.model other pmos\n.endl\n")
    options = f"--model {path} --name mine --corner slow --width 138u --length 1e-5 --temperature 85 --body second"
    data = f" --data {path} --label y" * (study == "train")
    settings = parse(importlib.import_module(f"protocols.{study}.settings").Settings, (options + data).split())
    assert settings.choose_element().name == "mine, corner slow, width 138 µm, length 10 µm, 85 °C"


@pytest.mark.spice
def test_a_deck_has_the_model_at_its_size(tmp_path):
    (path := tmp_path / "a.lib").write_text(CARD)
    deck = build_deck(Options(model=path, width="138u", body="second"))
    assert CARD in deck and "Mchannel a gate b b mine w=0.000138 l=1e-05" in deck


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": "2u"}, "Give --model too"),
        ({"model": "a.lib", "element": "resistor"}, "Give one of them"),
        ({"model": "a.lib", "body_effect": 0.5}, "--model replaces it"),
    ],
)
def test_contradictions_are_refused(options, message):
    with pytest.raises(circuits.InputError, match=message):
        Options(**options).choose_element()
