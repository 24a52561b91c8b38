import errno
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import analysis
from analysis import Figure, Findings, ResultsFolder, Section, Table
from circuits import InputError, InputWarning

IDENTITY = {"study": "demo", "settings": {"epochs": 5}, "source": "abc", "versions": {}}


def used_folder(path):
    with ResultsFolder(path, IDENTITY) as folder:
        folder.pin("data", "digest")
        folder.store_unit("one", {"values": np.arange(3)})


def test_work_is_kept_and_other_work_is_refused(tmp_path):
    used_folder(tmp_path)
    with (
        pytest.raises(InputError, match="epochs was 5 and is now 6"),
        ResultsFolder(tmp_path, IDENTITY | {"settings": {"epochs": 6}}),
    ):
        pass
    with ResultsFolder(tmp_path, IDENTITY, {"threads": 9}) as folder:
        assert folder.load_unit("one")["values"].tolist() == [0, 1, 2]
        assert folder.load_unit("two") is None
        with pytest.raises(InputError, match="data was 'digest' and is now 'other'"):
            folder.pin("data", "other")
        with pytest.raises(InputError, match="Another command"), ResultsFolder(tmp_path, IDENTITY):
            pass


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", "{}", "not written by clln-lab"),
        ("config.json", "{", "Cannot read"),
        ("config.json", '{"format": 2}', "has format 2"),
    ],
)
def test_foreign_files_are_left_alone(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message), ResultsFolder(tmp_path, IDENTITY):
        pass
    assert (tmp_path / name).read_text() == content


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    used_folder(tmp_path)
    with ResultsFolder(tmp_path, IDENTITY) as folder:
        folder.write("runs.csv", b"")
        monkeypatch.setattr(os, "fsync", full)
        with pytest.raises(InputError, match=r"one\.npz: No space left"):
            folder.store_unit("one", {"values": np.ones(3)})
        assert folder.load_unit("one")["values"].tolist() == [0, 1, 2]
    assert not list(tmp_path.rglob("*.partial"))


def test_users_text_stays_text_and_json_is_strict(tmp_path, capsys):
    text = "=<script>[red]$\\bad$\x1b"
    table = pd.DataFrame({"label": [text], "value": [-1.5], "status": ["ok"]})
    figure = Figure("one", text, lambda figure: figure.suptitle(analysis.plain_label(text[:-1])), (2, 1))
    findings = Findings(
        title=text,
        tier="kernel",
        runs=table,
        results={"values": np.array([np.nan, 1])},
        sections=[Section(text, [text, Table(text, table, terminal=True), figure])],
    )
    with ResultsFolder(tmp_path, IDENTITY, {"frozen": False}) as folder:
        analysis.publish(findings, folder)
    analysis.print_findings(findings)
    assert "<script>" not in (tmp_path / "report.html").read_text()
    assert (tmp_path / "runs.csv").read_text().splitlines()[1] == f"'{text},-1.5,ok"
    assert json.loads((tmp_path / "summary.json").read_text())["results"] == {"values": [None, 1]}
    assert "[red]$\\bad$\\x1b" in capsys.readouterr().out


def test_a_figures_name_that_is_taken_stops_nothing(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "one.png").write_text("mine")
    section = Section("A section", [Figure("one", "A figure", lambda figure: None, (2, 1))])
    findings = Findings(title="A", tier="kernel", runs=pd.DataFrame({"status": ["ok"]}), results={}, sections=[section])
    with ResultsFolder(tmp_path, IDENTITY, {"frozen": False}) as folder, pytest.warns(InputWarning, match="one.png"):
        analysis.publish(findings, folder)
    assert (tmp_path / "figures" / "one.png").read_text() == "mine"
    assert "data:image/png" in (tmp_path / "report.html").read_text()


def test_a_file_is_no_results_folder(tmp_path):
    (tmp_path / "table.csv").write_text("mine")
    with pytest.raises(InputError, match="it is a file"), ResultsFolder(tmp_path / "table.csv", IDENTITY):
        pass
    assert (tmp_path / "table.csv").read_text() == "mine"


@pytest.mark.skipif(sys.platform != "linux", reason="Figures are drawn in forks on Linux alone.")
def test_forks_draw_the_same_figures():
    # In a process of its own, since any other thread rules out forking.
    script = """
import os
from analysis import Figure
from analysis.figures import render_all

lines = [Figure("a", "", lambda sheet, n=n: sheet.subplots().plot([0, n]), (2, 1)) for n in (1, 2)]
owner = Figure("b", "", lambda sheet: sheet.suptitle(os.getpid()), (2, 1))
alone, shared = render_all([*lines, owner], 1), render_all([*lines, owner], 2)
assert [first == second for first, second in zip(alone, shared)] == [True, True, False]
"""
    subprocess.run([sys.executable, "-W", "error::DeprecationWarning:multiprocessing", "-c", script], check=True)
