"""Gates on made-up outcomes, so that each can be driven either way."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from analysis import Claim
from protocols.ring.exposure import CANDIDATES, ExposureChoice
from protocols.ring.runs import TASKS, Arm, Outcome
from protocols.sdil_ladder import gates
from protocols.sdil_ladder.ladder import Ladder
from protocols.sdil_ladder.scaling import fit_scaling, series
from protocols.sdil_ladder.settings import Settings

USUAL = {"clean": 0.0, "sdil": 0.0, "raw": 0.3}


def outcome(errors, draws=3, exposure=1.0):
    errors = np.resize(np.asarray(errors, float), draws * 40)
    epochs = np.where(errors == 0, 10, 600)
    runs = pd.DataFrame(
        {
            "task": [task.name for task in TASKS] * draws,
            "draw": np.repeat(range(draws), 40),
            "status": "ok",
            "final_error": errors,
            "curve_area": errors,
            "reached_zero": errors == 0,
            "epochs_to_zero": epochs,
            "epochs_to_stable_zero": epochs,
            "updates_to_zero": epochs,
        }
    )
    return Outcome(
        Arm(name="", network=None, condition="", exposure=exposure, epochs=600, batch=8, seed=0), runs, None, None
    )


def ladder(changed=lambda parts, condition, side: None, **options):
    settings = Settings(**options)
    keys = [(p, c, s) for p in settings.parts for c in settings.conditions for s in settings.sides]
    return Ladder(settings, {key: changed(*key) or outcome(USUAL.get(key[1], 0.1), settings.draws) for key in keys})


def not_passed(made):
    return {each.id: each.outcome for each in gates.judge(made, fit_scaling(made), "kernel") if each.outcome != "pass"}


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
        (lambda p, c, s: (c, s) == ("overclamp", 12) and outcome(0.1, draws=2), ["G5"]),
    ],
)
def test_each_gate_passes_and_fails(changed, failed):
    assert not_passed(ladder(changed)) == dict.fromkeys(failed, "fail")


def test_a_hardware_claim_needs_the_hardware_tier():
    claims = [Claim("It works on real parts.", ("G4",))]
    assert [gates.judge_tier(claims, tier).outcome for tier in ("kernel", "hardware")] == ["fail", "pass"]


@pytest.mark.parametrize(
    ("options", "skipped"),
    [
        ({"sides": (4, 8)}, "G2 G3 G3-trimmed G4 G4-trimmed G5"),
        ({"parts": ("board",)}, "G3-trimmed G4-trimmed G5"),
        ({"conditions": ("raw", "sdil")}, "G1 G2 G3 G3-trimmed G5"),
        ({"draws": 1}, "G5"),
    ],
)
def test_a_partial_run_leaves_gates_unjudged(options, skipped):
    assert not_passed(ladder(**options)) == dict.fromkeys(skipped.split(), "not_evaluated")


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
