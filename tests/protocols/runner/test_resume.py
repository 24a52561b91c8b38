import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from analysis import ResultsFolder
from circuits import InputError
from protocols.command import results_path, run_study
from protocols.runner import Runner, Unit, provenance
from protocols.train.settings import Settings

TABLE = Path(__file__).parents[2] / "release/format_1/table.csv"
SHORT = Settings(data=TABLE, label="y", conditions=("sdil",), exposure=0.01, signal=0.03, epochs=1, seeds=2)


def test_an_input_under_an_outputs_name_is_refused_before_the_work(tmp_path):
    data = shutil.copy(TABLE, tmp_path / "inputs.csv")
    with pytest.raises(InputError, match=r"already holds inputs\.csv"):
        run_study(replace(SHORT, data=data, out=tmp_path))
    assert data.read_bytes() == TABLE.read_bytes() and not (tmp_path / "units").exists()


def test_an_input_is_known_by_its_content(tmp_path, monkeypatch, capsys, without_figures):
    monkeypatch.chdir(tmp_path)
    data = shutil.copy(TABLE, tmp_path / "mine.csv")
    assert results_path(replace(SHORT, data=Path("mine.csv"))) == results_path(replace(SHORT, data=data))
    first = run_study(replace(SHORT, data=Path("mine.csv"), out=Path()))
    assert run_study(replace(SHORT, out=tmp_path)).runs.equals(first.runs)
    assert "already stored" in capsys.readouterr().err
    data.write_bytes(data.read_bytes() + b"0.5,0.4,1\n")
    with pytest.raises(InputError, match="other work: data was"):
        run_study(replace(SHORT, data=data, out=tmp_path))


def test_a_failed_unit_does_not_waste_a_running_one(tmp_path):
    started, failed = threading.Event(), threading.Event()

    def slow():
        started.set()
        failed.wait(10)
        return {"value": 1}

    def bad():
        started.wait(10)
        threading.Timer(0.1, failed.set).start()
        raise InputError("bad")

    with ResultsFolder(tmp_path, {}) as folder, ThreadPoolExecutor(2) as pool:
        with pytest.raises(InputError, match="bad"):
            Runner(folder, pool).run("Work", [Unit("slow", slow), Unit("bad", bad)])
        assert folder.load_unit("slow")["value"] == 1


def test_only_a_change_of_source_changes_the_fingerprint(tmp_path, monkeypatch):
    monkeypatch.setattr(provenance.resources, "files", lambda package: tmp_path)
    (source := tmp_path / "a.py").write_bytes(b"x = 1\n")
    first = provenance.source_fingerprint()
    source.write_bytes(b"x = 1\r\n")
    (tmp_path / ".#a.py").symlink_to("nowhere")
    assert provenance.source_fingerprint() == first
    source.write_bytes(b"x = 2\n")
    assert provenance.source_fingerprint() != first


def test_an_absent_package_is_recorded_as_such(monkeypatch):
    monkeypatch.setattr(provenance, "_DISTRIBUTIONS", ("absent-package",))
    assert provenance.versions()["absent-package"] == "not installed"
