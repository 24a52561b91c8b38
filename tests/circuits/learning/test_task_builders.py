import numpy as np
import pandas as pd
import pytest

import circuits


def test_scale_comes_from_the_rows_it_was_fitted_to():
    scale = circuits.VoltageScale.fit([[10, 3], [30, 3]], 0.1, 0.5)
    np.testing.assert_allclose(scale.to_volts([[20, 3], [50, 3]]), [[0.3, 0.1], [0.9, 0.1]])
    np.testing.assert_allclose(scale.to_volts([[50, 3]], clip=True), [[0.5, 0.1]])
    np.testing.assert_allclose(scale.from_volts([[0.3, 0.1]]), [[20, 3]])


@pytest.mark.parametrize(("labels", "loss"), [([0, 1, 1], "hinge"), ([2, 0, 1], "multiclass")])
def test_targets_classify_as_their_labels(labels, loss):
    task = circuits.classification_task(np.eye(3), labels, held_out=(np.eye(3)[:1], [0]))
    assert (task.loss, task.held_out.loss, circuits.classify(task.targets).tolist()) == (loss, loss, labels)


def test_labels_must_count_from_zero():
    with pytest.raises(circuits.InputError, match="-1"):
        circuits.classification_task(np.eye(2), [-1, 1])


def test_alternation_equals_training_in_turns():
    network, tasks = circuits.periodic_grid(), circuits.ring_tasks()[:2]
    options = {"exposure": 0.01, "gates": 2.3}
    joined = circuits.train(network, circuits.alternate(tasks, period=16), epochs=1, **options)
    in_turns = circuits.resume(circuits.train(network, tasks[0], epochs=2, **options), epochs=2, tasks=tasks[1])
    np.testing.assert_allclose(joined.gates, in_turns.gates, rtol=1e-12)


def test_turns_take_up_their_samples_where_they_stopped():
    three, one = (circuits.regression_task(np.ones((count, 1)), np.ones(count)) for count in (3, 1))
    assert circuits.alternate([three, one], 2).sequence.tolist() == [0, 1, 3, 3, 2, 0, 3, 3, 1, 2, 3, 3]


def test_the_highest_output_of_a_class_stands_for_it():
    network = circuits.layered_network(2, 4, differential=False)
    gates = np.array([[1.5, 3.0, 3.2, 2.0], [3.0, 1.5, 1.5, 3.0]]).ravel()
    task = circuits.Task([[0.4, 0.0]], [[0.02, 0.02, 0, 0]], "multiclass")
    training = circuits.train(network, task, epochs=50, exposure=0.003, gates=gates)
    assert (training.gates[0] != gates).reshape(2, 4).any(axis=0).tolist() == [False, True, True, False]
    outputs = training.predict(task.inputs)[0]
    assert outputs[1] - outputs[2] == pytest.approx(0.02, abs=1e-3)
    assert training.errors[0, [0, -1]].tolist() == [1, 0]


def test_a_flat_array_is_one_output_for_each_sample():
    outputs = [0.1, -0.2, 0.3, -0.1]
    with pytest.warns(circuits.InputWarning, match="flat"):
        assert circuits.classify(outputs).tolist() == [1, 0, 1, 0]
    assert circuits.classify(outputs, classes=4) == circuits.classify([outputs]) == 2
    with pytest.raises(circuits.InputError, match="NaN"):
        circuits.classify([[np.nan]])


def test_a_scale_takes_a_frames_columns_by_name():
    scale = circuits.VoltageScale.fit(pd.DataFrame({"a": [0, 1.0], "b": [0, 100.0]}), 0, 1)
    assert scale.to_volts(pd.DataFrame({"b": [50.0], "y": ["u"], "a": [1.0]})).tolist() == [[1, 0.5]]
    with pytest.raises(circuits.InputError, match=r"lack.*'b'"):
        scale.to_volts(pd.DataFrame({"a": [1.0], "c": [1.0]}))


def test_alternating_tasks_with_different_lambdas_are_refused():
    tasks = [circuits.Task([[0.1]], [0.1], lambda out, target, n=n: (out - target) ** n) for n in (2, 4)]
    with pytest.raises(circuits.InputError, match="share one loss"):
        circuits.alternate(tasks, 3)
