import dataclasses
import shutil
import sys
import zipfile

import numpy as np
import pytest

import circuits
from circuits.board.recordings.matlab import from_fields

VOLTS = 0.5


def lab_fields(**changes):
    """An experiment of three checkpoints, stopped before the third. Every reading encodes where it belongs."""
    node, reached = np.arange(16).reshape(4, 4, 1) / 100, np.array([1, 1, 0])
    train = np.array([[0.15, 0.9], [0.13, 0.9], [0.5, 0.5], [0.3, 0.6]])
    numbers = {"NODEMULT": VOLTS, "GATEMULT": 10, "UPD": 3, "ETA": 128, "ALF": 25, "HOT": 16, "TFB": 1, "BUF": 80}
    fields = {
        **numbers,
        "SLOC": [[3, 3], [3, 1]],
        "TLOC": [[2, 2], [2, 0]],
        "TRAIN": train,
        "TEST": train[:, ::-1],
        "TRAINCLASSES": [1, 0],
        "TRAINGROUP": [0, 0],
        "TRAINIDX": [-40, -40, -40],
        "DOTEST": [1, 41, 81],
        "LearnTimes": [25, 1000, 0],
        "HorizontalCapacitors": 0.2 + node + np.zeros(3),
        "VerticalCapacitors": 0.4 + node + np.zeros(3),
        "TrainMeasurements": np.array([0.1, 0.3]).reshape(2, 1, 1) * np.ones((2, 1)) * reached,
        **dict.fromkeys(("TrainFreeState", "TrainClampedState"), node * reached),
        **dict.fromkeys(("TestFreeState", "TestClampedState"), (node * reached)[..., None] * [1, 2]),
    } | changes
    return {name: np.atleast_2d(np.array(value, float)) for name, value in fields.items() if value is not None}


def save_mat(path, **variables):
    matio = pytest.importorskip("matio")
    from matio.utils.matclass import MatlabOpaque

    objects = {name: MatlabOpaque(fields, "Experiment") for name, fields in variables.items()}
    matio.save_to_mat(str(path), objects, version="v7")


def test_a_lab_file_comes_in_volts_and_seconds_without_its_unmeasured_checkpoints(tmp_path):
    save_mat(tmp_path / "run.mat", experiment=lab_fields())
    (run,) = circuits.read_recordings(tmp_path)
    assert (run.layout.sources, run.layout.output, run.steps.tolist()) == ((15, 13), (8, 10), [1, 41])
    assert (run.loss, run.clamp, run.repeats, run.alternates) == ("hinge", "standard", 40, True)
    np.testing.assert_array_equal(run.edges, circuits.periodic_grid().edges)
    np.testing.assert_allclose(run.learning_time, [25e-6, 1025e-6])
    np.testing.assert_allclose([*run.targets, run.label, run.period], [0.02, -0.02, 0.02, 2e-3])
    np.testing.assert_allclose(run.gates[1, [0, 5, 16, 31]], [2, 2.5, 4, 5.5])
    np.testing.assert_allclose(run.outputs, 0.1)
    assert run.probe_checkpoints.tolist() == [0, 0, 1, 1]
    np.testing.assert_allclose(run.free_nodes[3], np.arange(16) / 100)
    np.testing.assert_allclose(run.probe_inputs[3], [0.075, 0.065])


def test_an_older_file_is_probed_by_its_training_sample():
    run = from_fields(lab_fields(UPD=1, TEST=None, TestFreeState=np.zeros((4, 4, 3, 0))), "old")
    np.testing.assert_allclose(run.targets, [-0.1, 0.05])
    np.testing.assert_allclose(run.probe_inputs, [[0.075, 0.065]] * 2)


def test_a_ramped_nudge_the_floor_and_the_date_are_read_and_saved(tmp_path):
    fields = lab_fields(ETAS=[32, 64, 128], VMN=20, VMNMULT=0.0625, VMNSHIFT=-0.25) | {
        "Date": np.array(["24-11-04-19-05-02"])
    }
    circuits.save_recording(tmp_path / "run.npz", from_fields(fields, "run"))
    (run,) = circuits.read_recordings(tmp_path)
    assert (run.gate_floor, run.started) == (1.0, "2024-11-04T19:05:02")
    np.testing.assert_allclose(129 * run.nudges, [32, 64])
    assert run.varied(steps=[0, 10, 20]).nudges is None
    ramp = run.varied(steps=[0, 10, 20], nudges=[0.1, 0.2, 0.6])
    np.testing.assert_allclose(ramp.mean_nudges(np.array([0, 5, 15, 40.0])), [0.2, 0.4, 0.6])


def test_a_last_checkpoint_that_copies_the_one_before_is_left_out():
    nodes, outputs = np.ones((4, 4, 3)), np.array([0.1, 0.3]).reshape(2, 1, 1) * np.ones((2, 3))
    states = {
        "TrainFreeState": nodes,
        "TestFreeState": None,
        "TrainClampedState": nodes,
        "LearnTimes": [25, 1000, 1000],
    }
    assert from_fields(lab_fields(**states, TrainMeasurements=outputs), "copied").steps.tolist() == [1, 41]
    assert len(from_fields(lab_fields(**states, TrainMeasurements=outputs + np.arange(3) / 1e4), "read").steps) == 3


def test_the_kind_of_overclamp_follows_its_flag():
    assert from_fields(lab_fields(UPD=4), "old").clamp == "overclamp"
    assert from_fields(lab_fields(UPD=4, NOR=1), "new").clamp == "normalised_overclamp"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"ALF": None}, "lacks the field 'ALF'"),
        ({"UPD": 2}, "UPD is 2"),
        ({"DOTEST": [1, 2]}, "do not fit together"),
        ({"TRAINIDX": [-1, -2, -2]}, "TRAINIDX must have one value"),
        ({"TrainFreeState": np.zeros((4, 4, 3))}, "None of its checkpoints"),
    ],
)
def test_unusable_experiments_are_refused(changes, cause):
    with pytest.raises(circuits.InputError, match=cause):
        from_fields(lab_fields(**changes), "run")


def test_runs_that_were_never_measured_are_named_and_passed_over(tmp_path):
    states = ("TrainFreeState", "HorizontalCapacitors", "TrainMeasurements", "LearnTimes")
    save_mat(tmp_path / "empty.mat", experiment=lab_fields(**dict.fromkeys(states, np.zeros((0, 0)))))
    save_mat(tmp_path / "zeros.mat", experiment=lab_fields(TrainFreeState=np.zeros((4, 4, 3))))
    with pytest.raises(circuits.InputError, match=r"no readable.*never measured"):
        circuits.read_recordings(tmp_path)
    save_mat(tmp_path / "run.mat", experiment=lab_fields())
    with pytest.warns(circuits.InputWarning, match=r"never measured.*empty\.mat, zeros\.mat"):
        assert [run.name for run in circuits.read_recordings(tmp_path)] == ["run.mat"]


@pytest.mark.parametrize("name", ["TRAINCLASSES", "SLOC", "DOTEST", "BUF", "TrainMeasurements"])
def test_unsigned_fields_do_not_wrap_around(name):
    fields = lab_fields(TrainMeasurements=np.array([3, 1]).reshape(2, 1, 1) * np.ones((2, 3)))
    assert from_fields(fields | {name: fields[name].astype(np.uint8)}, "a").digest == from_fields(fields, "a").digest


def test_a_zip_reads_as_its_folder_does_and_copies_count_once(tmp_path, synthetic):
    folder = tmp_path / "lab"
    circuits.save_recording(folder / "deep" / "plain.npz", synthetic[0])
    save_mat(folder / "run.mat", experiment=lab_fields())
    shutil.copy(folder / "run.mat", folder / "second copy.MAT")
    (folder / "._run.mat").write_bytes(b"resource fork")
    (folder / "notes.txt").write_text("Tuesday")
    for path in (folder, shutil.make_archive(tmp_path / "all", "zip", folder)):
        runs = circuits.read_recordings(path)
        assert [run.name for run in runs] == ["deep/plain.npz", "run.mat"]
        assert runs[0].digest == synthetic[0].digest != runs[1].digest


def test_damaged_and_foreign_files_are_named(tmp_path, synthetic):
    circuits.save_recording(tmp_path / "good.npz", synthetic[0])
    save_mat(tmp_path / "foreign.mat", other=lab_fields())
    (tmp_path / "cut.mat").write_bytes((tmp_path / "foreign.mat").read_bytes()[:300])
    (tmp_path / "empty.mat").touch()
    (tmp_path / "text.npz").write_text("1, 2")
    np.savez(tmp_path / "other.npz", weights=[1])
    np.savez(tmp_path / "pickled.npz", weights=[{}])
    np.savez(tmp_path / "newer.npz", format=3)
    np.savez(tmp_path / "typo.npz", **np.load(tmp_path / "good.npz"), lable=0.1)
    with pytest.raises(circuits.InputError, match=r"cut\.mat"):
        circuits.read_recordings(tmp_path)
    messages = []
    assert [run.name for run in circuits.read_recordings(tmp_path, skip=messages.append)] == ["good.npz"]
    causes = {"cut": "damaged", "empty": "damaged", "foreign": "no `experiment`", "newer": "format 3"}
    causes |= {"other": "lacks format", "pickled": "plain arrays", "text": "damaged", "typo": "lable"}
    for message, (name, cause) in zip(messages, causes.items(), strict=True):
        assert f" {name}." in message
        assert cause in message


def test_paths_without_recordings_are_refused(tmp_path):
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    (tmp_path / "broken.zip").write_text("no")
    for name, cause in (("absent", "not exist"), ("empty.zip", "no readable"), ("broken.zip", "as a zip")):
        with pytest.raises(circuits.InputError, match=cause):
            circuits.read_recordings(tmp_path / name)


def test_a_missing_extra_names_its_install_command_even_when_skipping(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matio", None)
    (tmp_path / "run.mat").touch()
    with pytest.raises(circuits.InputError, match=r"clln-lab\[lab\]"):
        circuits.read_recordings(tmp_path, skip=print)


def test_a_recording_refuses_what_cannot_have_been_measured(synthetic):
    run = synthetic[0]
    wrong = {"gates": 0 * run.gates, "steps": run.steps[::-1], "outputs": run.outputs.T, "sources": [15, 13, 7, 16]}
    wrong |= {"started": "Tuesday", "nudges": [1.0], "correction": "sdil", "free_nodes": np.inf * run.free_nodes}
    with pytest.raises(circuits.InputError, match="edge 3 is NaN throughout"):
        dataclasses.replace(run, gates=np.where(np.arange(32) == 3, np.nan, run.gates))
    for name, value in wrong.items():
        with pytest.raises(circuits.InputError, match=name):
            dataclasses.replace(run, **{name: value})


def test_released_readings_agree_with_each_other(released):
    for run in released:
        assert 0.4 < run.gates.min() < run.gates.max() < 5.5
        assert np.median(np.abs(run.free_nodes[:, run.sources] - run.probe_inputs)) < 0.02
        if run.clamp == "standard":
            assert run.learning_time[-1] == pytest.approx(run.steps[-1] * run.window, rel=0.05)
