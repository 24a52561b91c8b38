import dataclasses
import json

import numpy as np
import pytest

import circuits
from circuits import InputError
from protocols.board_twin import gates, simulated, trials
from protocols.board_twin.forecast import Forecast
from protocols.board_twin.selection import select
from protocols.board_twin.settings import Settings
from protocols.command import parse, run_study
from protocols.sdil_ladder.initial_gates import find_initial_gates
from protocols.sdil_ladder.settings import Settings as LadderSettings


def save(folder, runs):
    for index, run in enumerate(runs):
        circuits.save_recording(folder / f"run{index}.npz", run)
    return folder


def test_held_out_runs_are_judged_and_the_chip_is_saved(tmp_path, synthetic):
    fitted = [dataclasses.replace(run, clamped_nodes=None) for run in synthetic[4:]]
    settings = Settings(
        recordings=save(tmp_path / "fit", fitted),
        held_out=save(tmp_path / "new", [fitted[0], synthetic[2], synthetic[3]]),
        forecast_seconds=3,
        out=tmp_path / "out",
        threads=1,
    )
    findings = run_study(settings)
    results = json.loads((settings.out / "summary.json").read_text())["results"]
    assert findings.runs.recording.tolist() == ["run1.npz", "run2.npz"]
    assert "run0.npz is also in --recordings" in results["left_aside"][0]
    assert results["node_rms_error"] < 0.001 < results["nominal_board"]["node_rms_error"]
    assert [gate.outcome for gate in findings.gates][:4] == ["pass"] * 4
    assert results["forecast"]["gain_over_raw"]["sdil"]["estimate"] > 0
    assert circuits.load_network(settings.out / "twin.npz").network.node_count == 14
    save(settings.held_out, synthetic[:2])
    with pytest.raises(InputError, match="other work"):
        run_study(settings)


def test_every_gate_fails_on_runs_of_another_board(tmp_path, synthetic):
    board, task = simulated.known_board(1), circuits.ring_tasks()[0]
    chip = dataclasses.replace(board.chip, multiplier_offset=10 * board.chip.multiplier_offset)
    other = board.replace(chip=chip, read_offset=5 * board.read_offset, slew_limit=1.0, direct_share=0.0)
    standard, overclamped = (simulated.ring_experiment(task, each, steps=20_000) for each in (False, True))
    alternating = standard.varied(groups=[0] * 4 + [1] * 4, repeats=250, steps=np.arange(0, 20_001, 1000))
    new = simulated.record(other, [standard, overclamped, alternating], seed=0)
    # A fitted run that ends as the new one does makes the mean of the fitted runs hard to beat.
    lucky = dataclasses.replace(synthetic[1], gates=np.vstack([synthetic[1].gates[:-1], new[1].gates[-1:]]))
    folders = {"recordings": save(tmp_path / "fit", [synthetic[0], lucky]), "held_out": save(tmp_path / "new", new)}
    findings = run_study(Settings(**folders, forecast_seconds=0.1, out=tmp_path / "out", threads=1))
    assert {gate.id: gate.outcome for gate in findings.gates} == {f"T{number}": "fail" for number in range(1, 8)}


def test_a_twin_no_better_than_the_mean_of_the_fitted_runs_fails(synthetic):
    run = synthetic[0]
    case, misses = trials.Case(simulated.known_board(0), [run], [run]), np.zeros((1, 1))
    close = trials.Trial(run, case, run.gates + np.linspace(0, 0.1, 32), run.outputs, misses, misses)
    results = trials.summarise([close])
    assert results["final_gate_correlation"] > 0.99
    assert gates.judge(results, simulated=False)[2].outcome == "fail"


def test_cross_validation_leaves_each_run_out_once_and_fits_one_layout(tmp_path, synthetic):
    moved = dataclasses.replace(synthetic[0], output=[0, 10])
    unmodelled = dataclasses.replace(synthetic[0], label=0.1)
    chosen = select(Settings(recordings=save(tmp_path, [*synthetic, moved, unmodelled]), folds=4))
    (set_up,) = chosen.set_ups
    assert sorted(run.name for fold in set_up.folds for run in fold) == [f"run{index}.npz" for index in range(8)]
    assert all(len({run.clamp for run in fold}) == 2 for fold in set_up.folds)
    assert [run.name for run in set_up.unseen] == ["run8.npz"]
    assert "run9.npz" in chosen.left_aside[0]


def test_each_layout_gets_a_twin_and_the_held_out_one_is_judged(tmp_path, synthetic):
    moved = [dataclasses.replace(run, output=[0, 10]) for run in synthetic[:3]]
    folders = {
        "recordings": save(tmp_path / "fit", synthetic + moved[:2]),
        "held_out": save(tmp_path / "new", moved[2:]),
    }
    sizes = [(len(each.fitted), len(each.folds), len(each.unseen)) for each in select(Settings(**folders)).set_ups]
    assert sizes == [(2, 0, 1), (8, 0, 0)]
    main, other = select(Settings(recordings=tmp_path)).set_ups
    assert (len(main.folds), len(other.fitted), len(other.folds), len(other.unseen)) == (3, 2, 0, 1)
    assert other.unseen[0] not in other.fitted


def test_the_forecasts_interval_holds_the_doubt_in_the_twin():
    def interval(errors):
        errors = np.tile(np.reshape(errors, (-1, 1, 1)), (1, 5, 2))
        return Forecast(np.arange(2), "hinge", {"raw": errors}).results(seed=0)["final_error"]["raw"]

    assert dataclasses.astuple(interval([0.25] * 7)) == (0.25, 0.25, 0.25)
    doubtful = interval([0.25, 0.2, 0.3, 0.25, 0.2, 0.3, 0.25])
    assert doubtful.low < 0.2 < doubtful.estimate < 0.3 < doubtful.high


def test_a_flag_goes_with_quick():
    settings = parse(Settings, ["--quick", "--skip-unreadable"])
    assert (settings.quick, settings.skip_unreadable, settings.folds) == (True, True, 2)


def test_there_must_be_something_to_predict(tmp_path, synthetic):
    save(tmp_path, synthetic[:1])
    with pytest.raises(InputError, match="Give two"):
        select(Settings(recordings=tmp_path))
    with pytest.raises(InputError, match="also in --recordings"):
        select(Settings(recordings=tmp_path, held_out=tmp_path))


def test_a_replay_ignores_what_was_measured_after_the_start(synthetic):
    run, board = synthetic[1], simulated.known_board(0)
    changed = dataclasses.replace(
        run,
        gates=np.vstack([run.gates[:1], run.gates[1:] + 1]),
        outputs=-run.outputs,
        learning_time=2 * run.learning_time,
    )
    first, second = circuits.replay(board, [run, changed], [run.gates[0], changed.gates[0]])
    np.testing.assert_array_equal(first.outputs, second.outputs)


def test_a_failed_replay_counts_against_the_twin(synthetic):
    run = synthetic[0]
    case, misses = trials.Case(simulated.known_board(0), [], [run]), np.full((1, 1), 0.004)
    failed = trials.Trial(run, case, np.nan * run.gates, np.nan * run.outputs, misses, misses)
    assert failed.row()["status"] == "failed"
    verdicts = gates.judge(trials.summarise([failed]), simulated=False)
    assert [each.outcome for each in verdicts[:4]] == ["fail", "pass", "fail", "fail"]


def test_the_ladder_starts_recorded_tasks_from_their_gates(tmp_path, synthetic):
    options = {"sides": (4,), "conditions": ("clean",), "epochs": 2, "exposure": 0.01, "threads": 1}
    lopsided = dataclasses.replace(synthetic[1], gates=np.tile(np.linspace(1, 5, 32), (len(synthetic[1].steps), 1)))
    settings = LadderSettings(recordings=save(tmp_path / "lab", [lopsided]), out=tmp_path / "recorded", **options)
    task = circuits.ring_tasks()[5].name
    assert find_initial_gates(settings).sources == {task: "run0.npz"}
    recorded, drawn = run_study(settings), run_study(LadderSettings(out=tmp_path / "drawn", **options))
    assert task in recorded.headlines[-1]
    assert recorded.runs.task[recorded.runs.curve_area != drawn.runs.curve_area].tolist() == [task]
