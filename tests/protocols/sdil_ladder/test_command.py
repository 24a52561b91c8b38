import json
import subprocess
import sys
import time

import pandas as pd
import pytest

from protocols.command import main, parse, results_path
from protocols.sdil_ladder.settings import Settings

SMALL = ["--sides", "4", "8", "--epochs", "30", "--draws", "2"]
COLUMNS = (
    "side edges task diameter rotation draw parts condition exposure status final_error reached_zero epochs_to_zero "
    "epochs_to_stable_zero updates_to_zero curve_area neutral_observations stored_scalars wall_time"
)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ladder")
    main(Settings, [*SMALL, "--threads", "2", "--out", str(folder)])
    return folder


def numbers(folder):
    return pd.read_csv(folder / "runs.csv").drop(columns="wall_time")


def test_the_results_folder(finished):
    runs, summary = pd.read_csv(finished / "runs.csv"), json.loads((finished / "summary.json").read_text())
    assert set(COLUMNS.split()) <= set(runs)
    assert len(runs) == 2 * 40 * (2 + 2 * 5 * 2) and set(runs.status) == {"ok"}
    assert runs.groupby(["side", runs.condition == "overclamp"]).exposure.nunique().tolist() == [1] * 4
    assert (summary["format"], summary["study"], summary["frozen"], summary["tier"]) == (
        1,
        "sdil_ladder",
        False,
        "kernel",
    )
    raw = runs.query("side == 8 and parts == 'trimmed' and condition == 'raw'")
    reported = summary["results"]["endpoints"]["trimmed"]["raw"]["final_error"]["8"]
    assert reported["low"] < reported["estimate"] == pytest.approx(raw.final_error.mean())
    figures = list((finished / "figures").glob("*.pdf"))
    assert (finished / "report.html").read_text().count("data:image/png") == len(figures) == 8


def test_a_killed_run_resumes_to_the_same_numbers(finished, tmp_path, without_figures):
    arguments = [*SMALL, "--threads", "1", "--out", str(tmp_path)]
    with subprocess.Popen([sys.executable, "-m", "protocols.sdil_ladder", *arguments]) as process:
        while process.poll() is None and len(list(tmp_path.glob("units/*.npz"))) < 5:
            time.sleep(0.005)
        process.kill()
    assert not (tmp_path / "report.html").exists()
    stored = {path: path.stat().st_mtime_ns for path in tmp_path.glob("units/*.npz")}
    main(Settings, arguments)
    pd.testing.assert_frame_equal(numbers(tmp_path), numbers(finished), check_exact=True)
    assert (tmp_path / "summary.json").read_bytes() == (finished / "summary.json").read_bytes()
    assert stored and all(path.stat().st_mtime_ns == written for path, written in stored.items())


def test_one_side_and_one_condition_still_report(tmp_path, capsys):
    options = "--sides 4 --conditions raw --parts board --exposure 0.01 --epochs 1 --out"
    main(Settings, [*options.split(), str(tmp_path)])
    assert set(numbers(tmp_path).exposure) == {0.01}
    assert "no scaling statement" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sides 6", "multiple of 4"),
        ("--sides 4 4", "each only once"),
        ("--exposure -1", "--exposure is -1"),
        ("--exposure nan", "--exposure is nan"),
        ("--conditions sdill", "sdill"),
        ("--sides 4000", "at most"),
        ("--sides 4 --epochs 1000000 --draws 1000", "GB of memory"),
        ("--threads 0", "--threads is 0"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_folder_free(tmp_path, capsys, options, message):
    with pytest.raises(SystemExit) as stop:
        main(Settings, [*options.split(), "--out", str(tmp_path)])
    assert stop.value.code == 2 and message in capsys.readouterr().err
    assert not (tmp_path / "config.json").exists()


def test_unusable_folders_are_refused_and_nothing_is_lost(finished, capsys):
    before = numbers(finished)
    for options, folder, message in [
        (["--seed", "1"], finished, "seed was 0"),
        ([], finished / "runs.csv", "Cannot write"),
    ]:
        with pytest.raises(SystemExit):
            main(Settings, [*SMALL, *options, "--out", str(folder)])
        assert message in capsys.readouterr().err
    pd.testing.assert_frame_equal(numbers(finished), before)


def test_quick_changes_defaults_only_and_is_never_frozen():
    quick = parse(Settings, ["--quick", "--epochs", "600"])
    assert (quick.sides, quick.epochs, quick.is_frozen()) == ((4, 8), 600, False)
    frozen = parse(Settings, ["--threads", "1"])
    assert frozen.is_frozen() and results_path(frozen) != results_path(quick)
