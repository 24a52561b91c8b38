import dataclasses
import json
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

import circuits
import netlists
from netlists.export import build_deck
from netlists.options import Options
from protocols.command import main, parse, run_study
from protocols.hardware_tier import audit, gates
from protocols.hardware_tier.boards import build_board
from protocols.hardware_tier.settings import Settings
from protocols.hardware_tier.tier import Tier
from protocols.ring.runs import TASKS, Outcome

GRID = circuits.periodic_grid(4, circuits.TRANSISTOR)


@pytest.fixture
def study(tmp_path, without_figures):
    def run(**changes):
        return run_study(Settings(**{"out": tmp_path / "out", "threads": 1, "exposure": 0.1} | changes))

    return run


def outcomes(findings):
    return {verdict.id: verdict.outcome for verdict in findings.gates}


def test_the_kernel_runs_the_whole_study_but_earns_no_hardware_claim(tmp_path):
    settings = Settings(out=tmp_path, threads=1, engine="kernel", epochs=30, draws=2, body_effect=0.2, seed=3)
    findings = run_study(settings)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["tier"] == "kernel" and not summary["frozen"]
    assert outcomes(findings) == {"H1": "not_evaluated", "H2": "pass", "H3": "pass", "H4": "pass"}
    assert not any(claim["earned"] for claim in summary["claims"])
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert len(runs) == 40 * (2 + 2 * 7) and set(runs["engine"]) == {"kernel"}

    for parts, sizes in (("hardware", {}), ("matched", {"threshold_sd": 0, "device_gain_sd": 0})):
        index = runs.query(f"condition == 'sdil' and parts == '{parts}' and draw == 1").index[5]
        network, run = GRID.with_element(settings.choose_element()), circuits.Run(TASKS[5], draw=1)
        training = circuits.train(
            network,
            run,
            parts=dataclasses.replace(circuits.HARDWARE_PARTS, **sizes),
            **{"condition": "sdil", "exposure": runs["exposure"][index], "epochs": 30, "batch": 8, "seed": 3},
        )
        assert training.endpoints()["update_residual"][0] == pytest.approx(runs["update_residual"][index], rel=1e-9)
        expected = netlists.op_deck(network, training.gates[0], TASKS[5].inputs[0], chip=training.chip())
        assert build_deck(Options(runs=tmp_path / "runs.csv", row=index + 2, trained=True)) == expected


@pytest.mark.spice
@pytest.mark.parametrize("element", ["mosfet", "resistor"])
def test_ngspice_runs_are_audited_and_match_the_kernels(study, tmp_path, element):
    settings = {"element": element, "conditions": ("cds",), "epochs": 1}
    spice, kernel = study(**settings), study(**settings, engine="kernel", out=tmp_path / "kernel")
    assert spice.tier == "hardware" and set(spice.runs["engine"]) == {"ngspice"}
    assert outcomes(spice) == {"H1": "pass", "H2": "not_evaluated", "H3": "not_evaluated", "H4": "not_evaluated"}
    assert (spice.runs["audited_states"] > 5).all()
    np.testing.assert_allclose(spice.runs["update_residual"], kernel.runs["update_residual"], rtol=1e-6)


@pytest.mark.spice
def test_a_vendors_table_is_held_to_its_model(study, tmp_path):
    card = tmp_path / "card.lib"
    card.write_text(".model mine nmos level=1 kp=8.5e-4 vto=0.8")
    findings = study(model=card, body="second", conditions=("clean",), epochs=1)
    assert outcomes(findings)["H1"] == "pass" and findings.runs["kernel_miss"].min() > 0
    card.unlink()
    assert ".model mine nmos" in build_deck(Options(runs=tmp_path / "out" / "runs.csv", row=2))


class Biased:
    name = "biased"

    def solve(self, copy, gates, sources, drive):
        return circuits.Solution(circuits.solve(copy.network, gates, sources[:2], drive=drive)[0] + 2e-6)


def test_the_audit_finds_an_engine_that_is_slightly_wrong():
    engine = audit.AuditedEngine(Biased())
    training = circuits.train(GRID, TASKS[:2], epochs=1, exposure=0.1, engine=engine)
    assert audit.audit_columns(training, engine)["kernel_miss"] == pytest.approx([2e-6, 2e-6])


def judged(clean, raw, cds, miss=1e-9, status="ok", model=None):
    def outcome(errors):
        runs = pd.DataFrame({"final_error": np.resize(errors, 40), "kernel_miss": miss, "status": status})
        return Outcome(None, runs.assign(audited_states=1, steady_states=1), None, None)

    tier = Tier(Settings(model=model), {4: {"clean": outcome(clean), "raw": outcome(raw), "cds": outcome(cds)}})
    return [verdict.id for verdict in gates.judge(tier) if verdict.outcome != "pass"]


def test_each_gate_can_fail():
    assert judged([0] * 9 + [0.1], 0.5, 0.1) == []
    assert judged(0, 0.5, 0, miss=2e-6) == judged(0, 0.5, 0, status="not_converged") == ["H1"]
    assert [judged(0, 0.5, 0, miss=miss, model="a.lib") for miss in (9e-5, 2e-4)] == [[], ["H1"]]
    assert judged([0] * 7 + [0.1], 0.5, 0) == ["H2"]
    assert judged(0, 0.5, 0.11) == ["H4"]
    assert judged(0, 0.5, [0, 0.95]) == judged(0, 0, 0) == ["H3", "H4"]


def test_the_study_itself_can_fail_every_gate(study, monkeypatch):
    monkeypatch.setattr(netlists, "Ngspice", lambda *args, **options: nullcontext(Biased()))
    monkeypatch.setattr(netlists, "simulate", lambda deck: None)
    monkeypatch.setattr(netlists, "ngspice_version", lambda: "biased")
    findings = study(conditions=("clean", "raw", "cds"), element="resistor", epochs=1, exposure=1e-9)
    assert set(outcomes(findings).values()) == {"fail"}


def test_a_saved_chip_brings_its_network_and_gets_a_real_hold(study, tmp_path):
    network = dataclasses.replace(GRID.with_element(circuits.Transistor(threshold=0.75)), source_resistance=10.0)
    chip, path = circuits.BOARD_PARTS.draw(32, 7), tmp_path / "chip.npz"
    circuits.save_network(path, network, chip=chip)
    board = build_board(Settings(chip=path), 4)
    assert board.network.element == network.element and board.parts.pedestal.any()
    np.testing.assert_array_equal(board.parts.multiplier_offset, chip.multiplier_offset)

    study(chip=path, engine="kernel", conditions=("cds",), epochs=2)
    start = circuits.Run(TASKS[1]).initial_gates(network, 0)
    expected = netlists.learning_deck(network, start, TASKS[1], exposure=0.1, epochs=2, chip=board.parts)
    assert build_deck(Options(runs=tmp_path / "out" / "runs.csv", row=3, deck="learning")) == expected
    with pytest.raises(circuits.InputError, match="32 edges, but side 8"):
        build_board(Settings(chip=path), 8)


def test_the_defaults_are_frozen_and_the_hold_takes_circuit_values():
    assert parse(Settings, []).is_frozen()
    settings = parse(Settings, ["--hold.capacitance", "1e-9", "--gain-sd", "0.02", "--side", "8"])
    assert settings.sides == (8,) and not settings.is_frozen()
    assert (settings.chosen_parts.pedestal_sd, settings.chosen_parts.gain_sd) == pytest.approx((0.05, 0.02))


@pytest.mark.parametrize(
    "line",
    [
        "--body-effect 0.3 --element resistor",
        "--hold.capacitance 1e-9 --pedestal-sd 0.1",
        "--sides 4 4",
    ],
)
def test_conflicting_options_are_refused(line, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(Settings, line.split())
    assert line.split()[0][:6] in capsys.readouterr().err
