import json

import pandas as pd
import pytest

from protocols.command import main
from protocols.operator_library.settings import Settings


def test_quick_study_writes_every_part(tmp_path):
    main(Settings, ["--quick", "--seeds", "2", "--threads", "2", "--out", str(tmp_path)])
    summary, runs = json.loads((tmp_path / "summary.json").read_text()), pd.read_csv(tmp_path / "runs.csv")
    accuracy = summary["results"]["exact_accuracy"]
    assert accuracy == {"learned": pytest.approx(0.9, abs=0.1), "random": pytest.approx(1 / 12, abs=0.06)}
    assert runs.query("arm == 'learned'")["learned"].mean() == pytest.approx(accuracy["learned"])
    assert set(runs.groupby("arm").size()) == {2}
    outcomes = {gate["id"]: gate["outcome"] for gate in summary["gates"]}
    assert (outcomes["GATE-R"], outcomes["GATE-R-global"], outcomes["GATE-R-per-episode"]) == ("pass", "pass", "fail")
    assert "not_evaluated" not in outcomes.values()
    drawn = {path.stem for path in (tmp_path / "figures").glob("*.png")}
    assert drawn >= {"trajectory", "replay_errors", "confusion", "arms", "nuisance_ladder", "scale"}
