import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import circuits
from analysis import ResultsFolder
from circuits import InputError
from protocols import command
from protocols.runner import Runner
from protocols.tolerance import study
from protocols.tolerance.imperfections import IMPERFECTIONS, ErrorName
from protocols.tolerance.settings import Settings

SMALL = {"sides": (4,), "draws": 1, "epochs": 60, "exposure": 0.03}


def find(path, **options):
    with ResultsFolder(path, {}) as folder, ThreadPoolExecutor(1) as executor:
        return study.run(Settings(**SMALL | options), Runner(folder, executor))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("tolerance")
    options = "--quick --sides 4 8 --others ideal --errors read_noise gate_leakage --threads 1"
    command.main(Settings, [*options.split(), "--out", str(out)])
    return out


@pytest.fixture(scope="module")
def results(folder):
    return json.loads((folder / "summary.json").read_text())["results"]


def test_results_are_labelled_as_the_kernels_and_drawn(folder):
    assert json.loads((folder / "summary.json").read_text())["tier"] == "kernel"
    assert set(pd.read_csv(folder / "runs.csv")["engine"]) == {"kernel"}
    drawn = {path.stem for path in folder.glob("figures/*.png")}
    assert drawn >= {"yield_maps_ideal", "yield_curves_ideal", "budget_by_size_ideal", "where_sdil_loses"}


def test_yields_and_budgets_follow_from_the_runs(folder, results):
    runs = pd.read_csv(folder / "runs.csv")
    yields = (runs["final_error"] == 0).groupby([runs[name] for name in ("side", "error", "condition", "level")]).mean()
    for sweep in results["sweeps"]:
        measured = yields[sweep["side"], sweep["error"], sweep["condition"]]
        assert [each["estimate"] for each in sweep["yield"]] == pytest.approx(measured.to_list())
        losses = yields[sweep["side"], "none", "clean", 0] - measured
        assert (losses.iloc[:-1] <= 0.5 + 1e-9).all()
        first_failing = losses.index[losses > 0.0501][0]
        last_passing = losses.index[losses.index < first_failing][-1]
        assert last_passing * 0.999 <= sweep["budget"]["estimate"]["level"] <= first_failing


def test_sdil_doubles_the_noise_variance_and_cannot_see_leakage(results):
    against_raw = results["sdil_against_raw"]
    assert [each["estimate"] for each in against_raw["noise_variance_ratio"].values()] == pytest.approx([2, 2], rel=0.1)
    assert {each["yield_difference"]["estimate"] for each in against_raw["gate_leakage"]} == {0}


def test_a_point_is_a_plain_training_with_one_error_changed(tmp_path):
    runs = find(tmp_path, errors=("twin_mismatch",), conditions=("cds",), levels=(0.02,), draws=2).runs
    parts = dataclasses.replace(circuits.HARDWARE_PARTS, device_gain_sd=0.02, threshold_sd=0.004)
    options = {"condition": "cds", "exposure": 0.03, "epochs": 60, "batch": 8, "draws": 2}
    plain = circuits.train(circuits.periodic_grid(4), circuits.ring_tasks(), parts=parts, **options).to_frame()
    paired = runs[runs["level"] == 0.02].merge(plain, on=["task", "draw"])
    assert len(paired) == 80
    np.testing.assert_allclose(paired["update_residual_x"], paired["update_residual_y"], rtol=1e-6)


@pytest.mark.parametrize("name", get_args(ErrorName))
def test_each_error_changes_the_training_and_nothing_else_is_changed(name, tmp_path):
    error = IMPERFECTIONS[name]
    options = {"conditions": ("autozero",), "others": ("default",), "levels": error.levels[-1:]}
    runs = find(tmp_path, errors=(name,), **options).runs
    assert runs[runs["error"] == name].groupby("level")["update_residual"].mean().nunique() == 2
    swept, defaults = error.parts(0.07, circuits.HARDWARE_PARTS, "default"), circuits.HARDWARE_PARTS
    changed = {field for field, value in vars(swept).items() if value != getattr(defaults, field)}
    assert len(changed) == {"twin_mismatch": 2, "autozero_interval": 0}.get(name, 3 if error.needs_room else 1)


def test_costs_are_counted_for_each_interval(tmp_path):
    costs = find(tmp_path, errors=("autozero_interval",), others=("default",), levels=(3,)).results["costs"]
    counted = [(cost["interval"], cost["neutral_observations"], cost["stored_scalars"]) for cost in costs]
    assert counted == [(1, 480 * 32, 32), (3, 160 * 32, 32)]


@pytest.mark.spice
def test_confirm_repeats_both_sides_of_the_edge_in_ngspice(tmp_path):
    options = {"errors": ("multiplier_offset",), "conditions": ("raw",), "others": ("ideal",), "epochs": 8}
    findings = find(tmp_path, **options, levels=(1e-6, 1e-5, 30, 100), exposure=0.1, confirm=True, confirm_runs=2)
    spice = findings.runs[findings.runs["engine"] == "ngspice"]
    assert spice["level"].to_list() == [1e-5, 1e-5, 30, 30]
    assert spice["final_error"].to_list() == spice["kernel_final_error"].to_list()
    assert findings.results["confirmation"][0]["ngspice_solved"] == 1
    assert findings.tier == "kernel"


def test_budgets_are_refused_where_clean_runs_fail(tmp_path):
    with pytest.raises(InputError, match="Clean runs solve"):
        find(tmp_path, epochs=1, exposure=1e-9, margin=0.25)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--levels 0.1", "units of one error"),
        ("--errors gain --levels 0", "must be above 0"),
        ("--errors gain --levels nan", "--levels is nan"),
        ("--errors twin_mismatch --levels 5", "at most 0.15"),
        ("--errors autozero_interval --levels 2.5", "whole number"),
        ("--errors droop --conditions raw", "Nothing to sweep"),
        ("--sides 8 --confirm", "reruns side 4"),
        ("--sides 6", "multiple of 4"),
        ("--margin 5", "at most 0.25"),
        ("--parts.gain-sd -1", "gain_sd"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause, tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        command.main(Settings, [*arguments.split(), "--out", str(tmp_path)])
    assert stop.value.code == 2
    assert cause in " ".join(capsys.readouterr().err.split())


DESIGNS = """side,parts,condition,front_end_gain,nudge,clamp,exposure
4,ordinary,clean,1,1,standard,0.03
4,ordinary,single_copy,16,8,centred,3e-5
4,precision,single_copy,2,1,standard,0.01
"""


def test_a_sweep_starts_from_a_design(tmp_path):
    (path := tmp_path / "designs.csv").write_text(DESIGNS)
    options = {"designs": path, "exposure": None, "errors": ("driver_offset",), "levels": (0.01, 3.0)}
    options |= {"conditions": ("single_copy",), "others": ("default",), "parts": "ordinary"}
    runs = find(tmp_path / "out", **options).runs.query("condition == 'single_copy'")
    assert set(map(tuple, runs[["front_end_gain", "nudge", "clamp", "exposure"]].values)) == {(16, 8, "centred", 3e-5)}
    yields = (runs["final_error"] == 0).groupby(runs["level"]).mean()
    assert yields[0] > 0.9 and yields[3.0] < 0.5
    for changes, cause in (({"parts": "board"}, "ordinary or precision"), ({"sides": (8,)}, "clean for side 8")):
        with pytest.raises(InputError, match=cause):
            find(tmp_path / cause, **options | changes)


def test_a_front_end_gain_shortens_the_chosen_exposure(tmp_path):
    options = {"exposure": None, "errors": ("gain",), "levels": (0.01,), "conditions": ("raw",), "others": ("ideal",)}
    plain, amplified = (find(tmp_path / str(gain), front_end_gain=gain, **options).runs for gain in (1, 4))
    np.testing.assert_allclose(amplified["exposure"], plain["exposure"] / 16)
    np.testing.assert_array_equal(amplified["final_error"], plain["final_error"])
