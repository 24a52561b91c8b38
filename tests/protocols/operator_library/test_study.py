import json

import pandas as pd
import pytest

from protocols.command import main, run_study
from protocols.learned_gates.javascript import BROWSERS, evaluate, find_engine
from protocols.operator_library import compounds, window
from protocols.operator_library.arms import MAIN, Arm, run_arm
from protocols.operator_library.figures import compound_names
from protocols.operator_library.model.streams import Streams
from protocols.operator_library.page import render_page
from protocols.operator_library.settings import Settings

SMALL = "--quick --seeds 2 --threads 2 --overlaps 0.7 --scale-primitives 3 --scale-entities 2 --scale-depths 2"


def test_quick_study_writes_every_part(tmp_path):
    main(Settings, [*SMALL.split(), "--out", str(tmp_path)])
    summary, runs = json.loads((tmp_path / "summary.json").read_text()), pd.read_csv(tmp_path / "runs.csv")
    accuracy = summary["results"]["exact_accuracy"]
    assert accuracy == {
        "learned": pytest.approx(0.9, abs=0.1),
        "random": pytest.approx(1 / 12, abs=0.06),
        "kan": pytest.approx(0.9, abs=0.1),
        "kan_bent": pytest.approx(0.85, abs=0.15),
    }
    assert runs.query("arm == 'learned'")["learned"].mean() == pytest.approx(accuracy["learned"])
    assert set(runs.groupby("arm").size()) == {2}
    outcomes = {gate["id"]: gate["outcome"] for gate in summary["gates"]}
    assert (outcomes["GATE-R"], outcomes["GATE-R-global"], outcomes["GATE-R-per-episode"]) == ("pass", "pass", "fail")
    assert "not_evaluated" not in outcomes.values()
    drawn = {path.stem for path in (tmp_path / "figures").glob("*.png")}
    assert drawn >= {"trajectory", "replay_errors", "confusion", "arms", "nuisance_ladder", "scale", "splines"}


def test_a_study_with_no_training_fails_every_gate(tmp_path, monkeypatch, without_figures):
    monkeypatch.setattr(window, "UPDATES", 1)
    sections = "gain", "nuisance", "kan", "window", "forgetting"
    findings = run_study(Settings(seeds=2, updates=1, sections=sections, overlaps=(0.7,), threads=1, out=tmp_path))
    assert [verdict.outcome for verdict in findings.gates] == ["fail"] * 13


# What a reader does, through the page's own controls.
READER = """
byId("episode").value = "2→1";
byId("episode").dispatchEvent(new Event("change"));
for (let click = 0; click < 20; click++) byId("next").click();
const texts = (table, column) => [...byId(table).rows].map((row) => row.cells[column].textContent);
const seen = [texts("replays", 0), texts("replays", 2), texts("stages", 0), byId("status").textContent];
"""


def test_a_reader_who_steps_to_the_end_sees_the_errors_of_the_decomposition():
    browser = find_engine(BROWSERS) or pytest.skip("chromium is not installed")
    run, rules = run_arm(Arm(MAIN, "Learned"), Streams(0)), compounds(4, 2)
    page = render_page(run["matrices"], rules, run["examples"], run["example_labels"], run["example_errors"])
    names, errors, stages, status = evaluate(browser, READER, "seen", page)
    expected = dict(zip(compound_names(rules), run["example_errors"][7], strict=True))
    assert dict(zip(names, map(float, errors), strict=True)) == pytest.approx(expected, abs=1e-3)
    assert stages == ["Observed frame 15", "After learned operator 2", "After learned operator 1", "Observed frame 16"]
    assert status == "After frame 16 of 16, 2→1 wins, which is right."
