"""Gates on made-up outcomes, so that each can be driven either way."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import circuits
from analysis import Interval, ResultsFolder
from protocols.ring.endpoints import ENDPOINTS
from protocols.ring.exposure import CANDIDATES, ExposureChoice
from protocols.ring.runs import TASKS, Arm, Outcome
from protocols.runner import Runner
from protocols.sdil_ladder import gates, study
from protocols.sdil_ladder.ladder import Ladder
from protocols.sdil_ladder.scaling import fit_scaling, series
from protocols.sdil_ladder.settings import Settings

GRID = circuits.periodic_grid()
USUAL = {"clean": 0.0, "sdil": 0.0, "raw": 0.3}


def outcome(errors, draws=3, exposure=1.0, epochs=10, status="ok"):
    errors = np.resize(np.asarray(errors, float), draws * 40)
    epochs = np.where(errors == 0, epochs, 600)
    runs = pd.DataFrame(
        {
            "task": [task.name for task in TASKS] * draws,
            "draw": np.repeat(range(draws), 40),
            "status": status,
            "final_error": errors,
            "curve_area": errors,
            "reached_zero": errors == 0,
            "epochs_to_zero": epochs,
            "epochs_to_stable_zero": epochs,
            "updates_to_zero": epochs,
        }
    )
    return Outcome(
        Arm(name=str(id(runs)), network=GRID, condition="", exposure=exposure, epochs=600, batch=8, seed=0),
        runs,
        None,
        None,
    )


def ladder(changed=lambda parts, condition, side: None, **options):
    settings = Settings(**options)
    arms = [*settings.conditions, *["overclamp_ideal_parts"] * ("overclamp" in settings.conditions)]
    keys = [(p, c, s) for p in settings.parts for c in arms for s in settings.sides]
    return Ladder(settings, {key: changed(*key) or outcome(USUAL.get(key[1], 0.1), settings.draws) for key in keys})


def not_passed(made, rival=None):
    verdicts = gates.judge(fit_scaling(made), fit_scaling(rival or made))
    return {each.id: each.outcome for each in verdicts if each.outcome != "pass"}


def unsolved(count):
    return outcome([0.125] * count + [0] * (40 - count))


@pytest.mark.parametrize(
    ("changed", "failed"),
    [
        (lambda p, c, s: None, []),
        (lambda p, c, s: c == "clean" and unsolved(2 if s == 4 else 4), []),
        (lambda p, c, s: (c, s) == ("clean", 4) and unsolved(3), ["G1"]),
        (lambda p, c, s: (c, s) == ("clean", 24) and unsolved(5), ["G2"]),
        (lambda p, c, s: (p, c) == ("board", "matched_noise") and outcome([0.1, 0.5]), ["G3"]),
        (lambda p, c, s: (p, c) == ("trimmed", "matched_noise") and outcome(0.4), ["G3-trimmed"]),
        (lambda p, c, s: (p, c, s) == ("board", "sdil", 32) and outcome(0.3), ["G4"]),
        (lambda p, c, s: (p, c, s) == ("trimmed", "sdil", 8) and outcome(np.nan), ["G4-trimmed"]),
        (lambda p, c, s: (c, s) == ("overclamp", 12) and outcome(np.nan, status="not_finite"), ["G5"]),
    ],
)
def test_each_gate_passes_and_fails(changed, failed):
    assert not_passed(ladder(changed)) == dict.fromkeys([*failed, "G7", "G7-trimmed"], "fail")


def test_a_scaling_claim_must_hold_under_both_exposure_rules():
    def steep(parts, condition, side):
        return outcome(0, epochs=side**2 // 2) if condition == "raw" else None

    assert not {"G7", "G7-trimmed"} & set(not_passed(ladder(steep)))
    assert not_passed(ladder(steep), ladder()).items() >= {"G7": "fail", "G7-trimmed": "fail"}.items()


def study_outcomes(folder, **options):
    with ResultsFolder(folder, {}) as results, ThreadPoolExecutor(1) as executor:
        findings = study.run(Settings(draws=1, epochs=1, **options), Runner(results, executor))
    return {each.id: each.outcome for each in findings.gates}, findings


def test_the_study_itself_can_fail_every_gate(tmp_path):
    exact = {"gain_sd": 0, "input_offset_sd": 0, "multiplier_offset_sd": 0}
    found, findings = study_outcomes(tmp_path / "a", conditions=("clean", "matched_noise", "raw", "sdil"), **exact)
    assert found.pop("G5") == "not_evaluated" and set(found.values()) == {"fail"} and len(found) == 8
    assert not any(claim.is_earned(findings.gates) for claim in findings.claims)
    assert study_outcomes(tmp_path / "b", sides=(4,), exposure=1, gain_sd=1e200)[0]["G5"] == "fail"


def test_overclamping_is_measured_from_its_own_runs_on_ideal_parts():
    made = ladder(lambda p, c, s: c == "overclamp_ideal_parts" and outcome(0.04))
    assert made.values("board", "overclamp", "induced_error") == pytest.approx(0.06)


def test_luck_is_flagged_on_first_zeros_only():
    lucky = outcome(0.4)
    lucky.runs["reached_zero"] = True
    cells = [ENDPOINTS[name].cell(Interval(5, 5, 5), lucky) for name in ("epochs_to_zero", "epochs_to_stable_zero")]
    assert cells == ["5 luck", "5"] and not outcome([0, 0.4]).is_lucky


@pytest.mark.parametrize(
    ("options", "skipped"),
    [
        ({"sides": (4, 8)}, "G2 G3 G3-trimmed G4 G4-trimmed G5 G7 G7-trimmed"),
        ({"parts": ("board",)}, "G3-trimmed G4-trimmed G5 G7-trimmed"),
        ({"conditions": ("raw", "sdil")}, "G1 G2 G3 G3-trimmed G5"),
        ({"draws": 1}, "G5"),
    ],
)
def test_a_partial_run_leaves_gates_unjudged(options, skipped):
    assert [name for name, found in not_passed(ladder(**options)).items() if found != "fail"] == skipped.split()


def test_series_are_offset_and_marked_when_saturated():
    made = ladder()
    assert [series(made, "board", name, "induced_error").saturated for name in ("sdil", "raw")] == [False, True]
    assert series(made, "board", "sdil", "updates_to_zero").values[0, 0] == 10 + 8 * 32


def test_mirror_pairs_join_rotations_four_apart():
    made = ladder(lambda p, c, s: outcome([0.2] * 4 + [0.4] * 4))
    assert dataclasses.astuple(made.mirror_pair_intervals("board", "raw", "final_error")[0]) == pytest.approx([0.3] * 3)


@pytest.mark.parametrize(
    ("errors", "exposure", "remark"),
    [
        ([0.3, 0.01, 0, 0, 0.1], 0.01, "shortest that solves every task"),
        ([0.3, 0.2, 0.2, 0.1, 0.3], 0.03, "none solves every task"),
        ([0, 0, 0, 0, 0], 0.001, "shortest that solves every task; at an end of the range"),
    ],
)
def test_exposure_selection(errors, exposure, remark):
    selection = ExposureChoice([outcome(error, 1, each) for error, each in zip(errors, CANDIDATES, strict=False)])
    assert (selection.exposure, selection.remark) == (exposure, remark)


def test_the_other_rule_takes_the_soonest_of_the_exposures_that_solve_every_task():
    trials = [(0.1, 1), (0, 50), (0, 9), (0, 20), ([0] * 39 + [0.1], 1)]
    choice = ExposureChoice(
        [outcome(error, 1, each, epochs) for (error, epochs), each in zip(trials, CANDIDATES, strict=False)]
    )
    assert (choice.exposure, choice.fastest.arm.exposure) == (0.003, 0.01)
