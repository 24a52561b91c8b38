import html
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from protocols.learned_gates import MODELS, Receiver, browser_check
from protocols.learned_gates.javascript import BROWSERS, NODES, evaluate, find_engine
from protocols.learned_gates.model.data import demonstration_sets

SETS = demonstration_sets(quick=True)

# What a reader does, through the page's own controls.
READER = """
const choose = (id, value) => {
  byId(id).value = value;
  byId(id).dispatchEvent(new Event("change"));
};
const seen = { lockedAtFirst: byId("ask").disabled };
choose("model", "threshold_only");
choose("episode", "switching 3");
for (let click = 0; click < 9; click++) byId("read").click();
seen.replies = [...byId("reads").rows].map((row) => row.cells[4].textContent);
const boxes = document.querySelectorAll("#question input");
boxes[0].value = 3;
boxes[5].value = -4;
byId("ask").click();
seen.answer = byId("answer").textContent;
boxes[1].value = "";
byId("ask").click();
seen.complaint = byId("answer").textContent;
byId("restart").click();
seen.rowsAfterRestart = byId("reads").rows.length;
"""


def installed(names):
    return find_engine(names) or pytest.skip(f"{names[0]} is not installed")


@pytest.mark.parametrize("names", [NODES, BROWSERS], ids=["node", "chromium"])
def test_javascript_agrees_with_python(quick_run, names):
    trained = {model: Receiver.load(quick_run[0].out, model) for model in MODELS}
    verdict = browser_check.check_browser(installed(names), trained, 0, SETS)
    assert verdict.outcome == "pass", verdict.evidence
    assert verdict.evidence.startswith("40 cases")


def test_a_small_disagreement_fails(monkeypatch):
    def altered(engine, source, expression):
        return evaluate(engine, source.replace("0.25)", "0.250001)"), expression)

    monkeypatch.setattr(browser_check, "evaluate", altered)
    verdict = browser_check.check_browser(installed(NODES + BROWSERS), {}, 0, SETS)
    assert verdict.outcome == "fail"
    assert "memory of untrained adaptive" in verdict.evidence


def test_an_engine_that_crashes_fails():
    verdict = browser_check.check_browser(Path(shutil.which("false")), {}, 0, SETS)
    assert verdict.outcome == "fail"
    assert "gave no result (status 1)" in verdict.evidence


def test_a_reader_steps_through_the_page_of_the_report(quick_run):
    report = (quick_run[0].out / "report.html").read_text(encoding="utf-8")
    page = html.unescape(re.search(r'srcdoc="([^"]*)"', report)[1])
    assert not re.search(r"\b(src|href)=|https?:", page)
    seen = evaluate(installed(BROWSERS), READER, "seen", page)

    readout = Receiver.load(quick_run[0].out, "threshold_only").play(SETS["switching"].episodes())
    question = np.zeros(12)
    question[[0, 5]] = 0.6, -0.8
    shown = [float(number) for number in re.findall(r"[-+][\d.]+", seen["answer"].replace("−", "-"))]
    assert shown[:2] == pytest.approx([readout.ask(question)[2], readout.states[2] @ question], abs=5e-5)
    assert seen["replies"] == ["above" if reply > 0 else "below" for reply in readout.replies[2]]
    assert seen["complaint"].startswith("Give every branch a number")
    assert (seen["lockedAtFirst"], seen["rowsAfterRestart"]) == (True, 1)
