import json
from dataclasses import replace

import numpy as np
import pytest

from analysis import ResultsFolder, Seal, Selection
from circuits import InputError

PROTOCOL = {"updates": 20, "sides": (4, 8)}
RUN = Selection({"matrix": np.array([[0.1, 1 / 3]])}, np.array([0, 10, 20]), np.array([3.0, 1.0, 1.0]), 10)
RUNS = {"first": RUN, "second": RUN}


def close(path, runs=RUNS):
    with ResultsFolder(path, {"study": "any"}) as folder:
        return Seal.close(folder, runs, PROTOCOL, {"code": path / "code.py"})


@pytest.fixture
def sources(tmp_path):
    (tmp_path / "code.py").write_text("rate = 1")
    return {"code": tmp_path / "code.py"}


def test_a_seal_returns_the_exact_weights_and_is_written_once(tmp_path, sources):
    seal = close(tmp_path)
    written = seal.path.stat().st_mtime_ns
    seal.admit(list(RUNS), PROTOCOL, sources)
    np.testing.assert_array_equal(seal.runs["second"].weights["matrix"], RUN.weights["matrix"])
    assert close(tmp_path).sha256 == seal.sha256
    assert seal.path.stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("alter", "message"),
    [
        (lambda seal: seal["runs"]["first"]["weights"].update(matrix=[[0.1, 0.3]]), r"weights or trace .*\(first\)"),
        (lambda seal: seal["runs"]["first"].update(selected=20), "weights or trace"),
        (lambda seal: seal["runs"].pop("second"), r"missing \(second\)"),
        (lambda seal: seal["protocol"].update(updates=30), r"changed \(protocol\)"),
        (lambda seal: seal["sources"].clear(), r"changed \(sources\)"),
        (lambda seal: seal.update(sealed_at="2001-01-01"), "overall hash"),
        (lambda seal: seal.pop("hashes"), "damaged"),
        (lambda seal: seal.update(runs=[]), "damaged"),
        (lambda seal: seal.update(format=2), "format 2"),
    ],
)
def test_an_edited_seal_is_refused(tmp_path, sources, alter, message):
    path = close(tmp_path).path
    content = json.loads(path.read_text())
    alter(content)
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        Seal.read(tmp_path)


def test_evaluation_is_refused_under_other_conditions(tmp_path, sources):
    seal = close(tmp_path)
    with pytest.raises(InputError, match=r"missing \(third\)"):
        seal.admit([*RUNS, "third"], PROTOCOL, sources)
    with pytest.raises(InputError, match=r"setting has changed \(updates\)"):
        seal.admit(list(RUNS), PROTOCOL | {"updates": 21}, sources)
    sources["code"].write_text("rate = 2")
    with pytest.raises(InputError, match=r"source file has changed \(code\)"):
        seal.admit(list(RUNS), PROTOCOL, sources)


@pytest.mark.parametrize("change", [{"selected": 0}, {"selected": 20}, {"trace": np.array([3, np.nan, 1])}])
def test_a_selection_must_be_the_first_minimum(tmp_path, sources, change):
    with pytest.raises(InputError, match="first minimum"):
        close(tmp_path, {"first": replace(RUN, **change)}).admit(["first"], PROTOCOL, sources)


def test_other_weights_cannot_replace_sealed_ones(tmp_path, sources):
    path, others = close(tmp_path).path, RUNS | {"second": replace(RUN, weights={"matrix": np.zeros((1, 2))})}
    with pytest.raises(InputError, match=r"differ from the sealed ones \(second\)"):
        close(tmp_path, others)
    path.unlink()
    with pytest.raises(InputError, match="sealed runs was"):
        close(tmp_path, others)
    assert not path.exists()
