import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

import circuits
import netlists
from netlists.export import build_deck
from netlists.options import Options
from protocols.command import parse, run_study
from protocols.hardware_ladder import agreement, gates, search, study
from protocols.hardware_ladder.cases import Case, Track
from protocols.hardware_ladder.ladder import Ladder
from protocols.hardware_ladder.settings import CALIBRATIONS, Settings
from protocols.ring.runs import TASKS, Arm, Outcome

GRID, ORDINARY = circuits.periodic_grid(4), Track("ordinary")
CONDITIONS = ("clean", "overclamp", "constant_calibration", "single_copy")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    def absent():
        raise circuits.InputError("There is no ngspice.")

    out = tmp_path_factory.mktemp("ladder")
    settings = Settings(
        out=out, threads=1, sides=(4,), parts=("ordinary",), conditions=CONDITIONS, epochs=40, drifts=(100,)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(netlists, "ngspice_version", absent)
        run_study(settings)
    return out


def test_without_ngspice_the_study_runs_and_r1_is_not_evaluated(folder):
    summary = json.loads((folder / "summary.json").read_text())
    found = {gate["id"]: gate["outcome"] for gate in summary["gates"]}
    assert found == {"R1": "not_evaluated", "R2": "pass", "R3": "pass", "R4": "not_evaluated", "R5": "not_evaluated"}
    assert summary["tier"] == "kernel" and summary["results"]["named_circuit"] == "single_copy"
    assert {"yield", "drift", "costs"} <= {path.stem for path in (folder / "figures").iterdir()}


def test_every_condition_has_the_same_budget_and_takes_its_best_finalist(folder):
    keys = ["nudge_is", "condition"]
    trials, chosen = (pd.read_csv(folder / name) for name in ("design_trials.csv", "designs.csv"))
    assert set(trials.groupby(keys)["runs"].sum()) == {48 * 8 + 2 * 16}
    best = trials[trials["runs"] == 24].sort_values(list(search.SCORES), kind="stable").groupby(keys).head(1)
    pd.testing.assert_frame_equal(best.sort_index()[chosen.columns].reset_index(drop=True), chosen)
    assert set(chosen.query("nudge_is == 'gentle'")["nudge"]) == {1}


def test_the_search_meets_no_judged_chip_or_gates():
    run, seed = circuits.Run(TASKS[0], parts=circuits.ORDINARY_PARTS), search.design_seed(Settings())
    assert not np.isin(run.chip(GRID, seed).gain, run.chip(GRID, 0).gain).any()
    assert not np.isin(run.initial_gates(GRID, seed), run.initial_gates(GRID, 0)).any()
    with pytest.raises(circuits.InputError):
        Settings(seed=seed)


@pytest.mark.parametrize(("condition", "drift"), [("overclamp", 1), ("single_copy", 100)])
def test_a_row_rebuilds_its_run_and_opens_as_a_deck(folder, condition, drift):
    runs = pd.read_csv(folder / "runs.csv")
    row = runs.query("condition == @condition and drift == @drift").iloc[7]
    design = circuits.Design(row.front_end_gain, row.nudge, row.clamp == "centred", row.exposure)
    parts, chosen = (
        design.parts(circuits.ORDINARY_PARTS).with_drift(drift),
        design.condition(circuits.CONDITIONS[condition]),
    )
    training = circuits.train(GRID, TASKS[7], parts=parts, condition=chosen, exposure=row.exposure, epochs=40, batch=8)
    assert training.endpoints()["update_residual"][0] == pytest.approx(row.update_residual, rel=1e-9)
    start = training.runs[0].initial_gates(GRID, 0)
    expected = netlists.learning_deck(
        GRID, start, TASKS[7], exposure=row.exposure, epochs=40, condition=chosen, chip=training.chip()
    )
    assert build_deck(Options(runs=folder / "runs.csv", row=row.name + 2, deck="learning")) == expected


def made_up_ladder(wrong_tasks, found=None):
    """`wrong_tasks(condition, side, drift)` says how many tasks end with an error."""
    names = ("clean", "raw", *CALIBRATIONS, "cds")
    settings = Settings(sides=(4, 8, 16), parts=("ordinary",), conditions=names, gentle_nudge=0)
    outcomes = {}
    for case, drift in study._judged(settings):
        errors = 0.25 * (np.arange(40) < wrong_tasks(case.condition, case.side, drift))
        energy = 1.0 + names.index(case.condition)
        outcomes[case, drift] = Outcome(
            None, pd.DataFrame({"final_error": errors, "training_energy": energy}), None, None
        )
    return Ladder(settings, {}, "cds", outcomes, found)


@pytest.mark.parametrize(
    ("changes", "failed"),
    [
        ({}, []),
        ({("cds", 4): 4, ("raw", 4): 0}, []),
        ({("clean", 4): 5}, ["R2"]),
        ({("cds", 4): 5}, ["R3"]),
        ({("raw", 8): 1}, ["R4"]),
        ({("recalibration", 16): 0}, ["R5"]),
    ],
)
def test_each_gate_fails_for_its_own_reason(changes, failed):
    ladder = made_up_ladder(lambda name, side, _: changes.get((name, side), 0 if name in ("clean", "cds") else 20))
    assert [verdict.id for verdict in gates.judge(ladder) if verdict.outcome == "fail"] == failed


@pytest.mark.parametrize(("state", "deck", "outcome"), [(1e-9, 0.04, "pass"), (2e-6, 0.04, "fail"), (0, 0.06, "fail")])
def test_r1_needs_both_kinds_of_agreement(state, deck, outcome):
    found = agreement.Agreement({4: 0.0, 8: state}, 24, 8, [0.01, deck])
    assert gates.judge(made_up_ladder(lambda *_: 0, found))[0].outcome == outcome


@pytest.mark.parametrize(
    ("options", "drifts"),
    [({}, {0, 1, 10, 100}), ({"parts": ("board",)}, {1}), ({"flicker_noise": 0, "temperature_sd": 0}, {1})],
)
def test_only_parts_that_drift_are_swept(options, drifts):
    assert {drift for _, drift in study._judged(Settings(**options))} == drifts


def test_crossovers_and_the_cheapest_circuit():
    limits = {"raw": 0, "constant_calibration": 0, "fitted_calibration": 10}
    ladder = made_up_ladder(lambda name, _, drift: 20 * (drift >= limits.get(name, np.inf)))
    assert list(ladder.crossovers(ORDINARY).values()) == [0, 10, None]
    assert ladder.good_circuits(ORDINARY, 16)[0] == Case(ORDINARY, "fitted_calibration", 16)


@pytest.mark.spice
def test_ngspice_bears_out_a_design(monkeypatch):
    monkeypatch.setattr(agreement, "DECK_EPOCHS", 1)
    design = circuits.Design(16, 16, True, 1.5e-5)
    condition, parts = design.condition(circuits.CONDITIONS["single_copy"]), design.parts(circuits.ORDINARY_PARTS)
    arm = Arm(name="", network=GRID, condition=condition, parts=parts, exposure=1.5e-5, epochs=1, batch=8, seed=5)
    misses = agreement._state_misses(arm, np.linspace(1, 5, 32), 60)["misses"]
    assert len(misses) == 12 and 0 < misses.max() < 1e-9
    assert 0 < agreement._deck_miss(arm, TASKS[0], 60)["miss"] < 0.05


def test_options_fix_parts_of_a_design_and_refuse_what_cannot_fit():
    settings = parse(Settings, ["--front-end-gain", "10", "--nudge", "3", "--multiplier-output-sd", "0.0022"])
    designs = search._designs(settings, Case(ORDINARY, "cds", 32), circuits.RESISTOR).values()
    assert {(design.front_end_gain, design.nudge) for design in designs} == {(10, 3)}
    assert settings.grade("precision").multiplier_offset_sd == pytest.approx(1)
    with pytest.raises(circuits.InputError, match="window-period"):
        dataclasses.replace(settings, exposure=1.0)
