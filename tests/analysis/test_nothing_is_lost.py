"""A results folder replaces only what it wrote, and has not changed since."""

import os

import numpy as np
import pytest

from analysis import ResultsFolder, expect_findings
from circuits import InputError, InputWarning

IDENTITY = {"study": "demo", "settings": {"epochs": 5}}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.stat().st_size}


def command(folder, text=b"ours", identity=IDENTITY):
    with ResultsFolder(folder, identity) as results:
        expect_findings(results)
        if results.load_unit("one") is None:
            results.store_unit("one", {"values": np.arange(3)})
        for name in ("runs.csv", "any name.txt", "figures/one.png"):
            results.write(name, text)
        return results.load_unit("one")["values"].tolist()


@pytest.mark.parametrize("kind", ["file", "link"])
@pytest.mark.parametrize(
    "name",
    ["runs.csv", "any name.txt", "figures", "figures/one.png", "units/one.npz", "written.log", ".clln-lab.lock"],
)
def test_a_users_file_is_kept_under_any_name(tmp_path, name, kind):
    path = tmp_path / "out" / name
    path.parent.mkdir(parents=True)
    if kind == "link":
        path.symlink_to(tmp_path / "elsewhere")
    path.write_text("mine")
    with pytest.raises(InputError, match=f"already holds {name} from other work") as refusal:
        command(tmp_path / "out")
    assert path.read_text() == "mine" and path.is_symlink() == (kind == "link")
    assert "delete" not in str(refusal.value).lower()
    path.rename(tmp_path / "moved")
    assert command(tmp_path / "out") == [0, 1, 2]


def test_other_files_may_share_the_folder(tmp_path):
    (tmp_path / "figures").mkdir()
    for name in ("table.csv", ".lock", ".runs.csv.partial", "figures/mine.png"):
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    command(tmp_path)
    command(tmp_path, b"again")
    assert before.items() <= contents(tmp_path).items() and (tmp_path / "runs.csv").read_text() == "again"


@pytest.mark.parametrize("name", ["runs.csv", "any name.txt", "config.json"])
def test_an_edited_result_is_kept(tmp_path, name):
    command(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes() + b"\n")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="has changed since"):
        command(tmp_path)
    assert contents(tmp_path) == before


def test_other_work_is_refused_untouched_and_without_advice_to_delete(tmp_path):
    command(tmp_path)
    before, other = contents(tmp_path), IDENTITY | {"settings": {"epochs": 6}}
    with pytest.raises(InputError, match=r"epochs was 5 and is now 6\. Choose another --out\.$"):
        command(tmp_path, identity=other)
    assert contents(tmp_path) == before
    (tmp_path / "config.json").unlink()
    with pytest.raises(InputError, match="without its config"):
        command(tmp_path, identity=other)


@pytest.mark.parametrize("length", [0, 50, -30])
def test_a_damaged_unit_is_computed_again(tmp_path, length):
    command(tmp_path)
    unit = tmp_path / "units/one.npz"
    unit.write_bytes(unit.read_bytes()[:length])
    with pytest.warns(InputWarning, match=r"one\.npz is damaged"):
        assert command(tmp_path) == [0, 1, 2]


def test_a_command_that_is_stopped_at_any_write_resumes(tmp_path, monkeypatch):
    for last in range(100):
        calls = iter(range(last))

        def stop(descriptor, calls=calls):
            if next(calls, None) is None:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", stop)
            try:
                command(tmp_path / str(last))
                break
            except KeyboardInterrupt:
                pass
        assert command(tmp_path / str(last), b"again") == [0, 1, 2]
    assert 5 < last < 99 and not list(tmp_path.rglob("*.partial"))
