import dataclasses
import pickle
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import circuits
import netlists
from circuits import BOARD_PARTS, HARDWARE_PARTS, train
from netlists.export import build_deck
from netlists.options import Options
from tests.circuits import reference
from tests.circuits.cases import random_network, random_task

GRID, TASKS = circuits.periodic_grid(4), circuits.ring_tasks()
NOISY_PARTS = dataclasses.replace(HARDWARE_PARTS, read_noise=1e-3, gate_leakage=0.01)


class ReferenceEngine:
    name = "dense"

    def solve(self, copy, gates, sources, drive):
        inputs, devices = sources[: len(copy.network.sources)], (copy.threshold_offset, copy.device_gain)
        return circuits.Solution(reference.solve(copy.network, gates, inputs, devices, *drive))


@pytest.mark.parametrize("clamp", [circuits.Clamp.standard(), circuits.Clamp.centred(), circuits.Clamp.current()])
def test_an_engine_gives_the_kernels_numbers(clamp):
    network = dataclasses.replace(random_network(1, 9, circuits.TRANSISTOR), source_resistance=20)
    options = {"parts": NOISY_PARTS, "draws": 2, "condition": "cds", "clamp": clamp, "exposure": 0.002, "epochs": 2}
    outside = train(network, random_task(0, "multiclass"), engine=ReferenceEngine(), **options)
    np.testing.assert_allclose(outside.gates, train(network, random_task(0, "multiclass"), **options).gates, atol=1e-10)
    assert set(outside.to_frame().engine) == {"dense"}


def test_a_change_of_engine_is_recorded():
    outside = train(GRID, TASKS[0], engine=ReferenceEngine(), exposure=0.01, epochs=1)
    assert circuits.resume(outside, epochs=1).engine == "dense"
    assert circuits.resume(outside, epochs=1, engine="kernel").engine == "dense + kernel"


def test_ctrl_c_is_never_lost_on_the_way_to_an_engine():
    class Instant:
        name = "instant"

        def solve(self, copy, gates, sources, drive):
            return circuits.Solution(np.zeros(copy.network.node_count))

    def interrupt_soon(share):
        if share and not armed:
            armed.append(share)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.002)

    network, earlier = circuits.periodic_grid(32), signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(10):
            armed = []
            with pytest.raises(KeyboardInterrupt):
                train(network, TASKS[0], engine=Instant(), exposure=0.01, epochs=1000, progress=interrupt_soon)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


def test_an_engines_failures():
    class Broken:
        name = "broken"

        def __init__(self, answer):
            self.solve = lambda *request: answer()

    def run(answer):
        return train(GRID, TASKS[0], engine=Broken(answer), exposure=0.01, epochs=1)

    assert run(lambda: circuits.Solution(np.zeros(16), converged=False)).status == ["not_converged"]
    assert run(lambda: circuits.Solution(np.full(16, np.nan))).status == ["not_converged"]
    with pytest.raises(circuits.InputError, match=r"shape \(3,\)"):
        run(lambda: circuits.Solution(np.zeros(3)))
    with pytest.raises(ZeroDivisionError):
        run(lambda: 1 / 0)


class Weaker:
    """Physics that the network's element does not describe: that of `TRUE`."""

    name = "weaker"

    def solve(self, copy, gates, sources, drive):
        return circuits.Solution(circuits.solve(TRUE, gates, sources[: len(TRUE.sources)], drive=drive)[0])


class Metered(Weaker):
    def currents(self, copy, gates, voltages):
        return circuits.currents(TRUE, gates, voltages)[0]


TRUE = GRID.with_element(circuits.Resistor(slope=3e-4, threshold=0.2, learning_rate=GRID.element.learning_rate))
SHORT = {"exposure": 0.01, "epochs": 1, "gates": 2.3}
INPUTS = TASKS[0].inputs[:3]


def test_whatever_trained_a_network_evaluates_it():
    training = train(GRID, TASKS[0], engine=Metered(), count_energy=True, **SHORT)
    twin = train(TRUE, TASKS[0], count_energy=True, **SHORT)
    network, gates = training.network, training.gates[0]
    assert np.abs(circuits.predict(GRID, gates, INPUTS) - twin.predict(INPUTS)).max() > 1e-5
    voltages = circuits.solve(TRUE, gates, INPUTS)
    for measure in (
        lambda each: circuits.predict(each, gates, INPUTS),
        lambda each: circuits.solve(each, np.array([gates, gates + 1, gates + 2]), INPUTS),
        lambda each: circuits.read_out(each, gates, INPUTS, chip=training.chip()),
        lambda each: circuits.power(each, gates, INPUTS),
        lambda each: circuits.currents(each, gates, voltages),
        lambda each: circuits.Stepper(each, TASKS[0], exposure=0.01, gates=gates).step().clamped,
        lambda each: train(each.without_edges([]), TASKS[0], **SHORT).gates,
        lambda each: circuits.plot_decision_map(Figure().subplots(), each, gates, TASKS[0], resolution=2).get_array(),
    ):
        np.testing.assert_allclose(measure(network), measure(TRUE), rtol=1e-8, atol=1e-15)
    np.testing.assert_allclose(training.predict(INPUTS), twin.predict(INPUTS))
    later, twin = (circuits.resume(each, epochs=1).endpoints()["energy"] for each in (training, twin))
    assert later == pytest.approx(twin, rel=1e-9) and later > 0
    np.testing.assert_array_equal(training.predict(INPUTS, engine="kernel"), circuits.predict(GRID, gates, INPUTS))
    assert not network.with_element(TRUE.element).trained_on


def test_what_an_engine_cannot_give_is_refused():
    training = train(GRID, TASKS[0], engine=Weaker(), **SHORT)
    network, gates = training.network, training.gates[0]
    for ask, remedy in (
        (lambda: circuits.power(network, gates, INPUTS), r"currents\(copy"),
        (lambda: train(GRID, TASKS[0], engine=Weaker(), count_energy=True, **SHORT), r"currents\(copy"),
        (lambda: circuits.physical_hessian(network, gates), "with_engine"),
        (lambda: circuits.cost_hessian(network, gates, circuits.Task(INPUTS, [0, 0, 0])), "with_engine"),
        (lambda: netlists.op_deck(network, gates, INPUTS[0]), "--model"),
        (lambda: training.predict(INPUTS, engine=Weaker), "must be an object"),
        (lambda: training.predict(INPUTS, engine="ngspice"), "must be an object"),
    ):
        with pytest.raises(circuits.InputError, match=remedy):
            ask()


def test_a_stored_training_asks_for_its_engine(tmp_path):
    engine = Weaker()
    engine.port = threading.Lock()  # As with a real bench, this cannot be pickled.
    training = train(GRID, TASKS[0], engine=engine, **SHORT)
    circuits.save_training(tmp_path / "training.npz", training)
    circuits.save_network(tmp_path / "network.npz", training.network, gates=training.gates[0])
    for stored in (circuits.load_training(tmp_path / "training.npz"), pickle.loads(pickle.dumps(training))):
        with pytest.raises(circuits.InputError, match=r"'weaker'.*predict\(inputs, engine=…\)"):
            stored.predict(INPUTS)
        with pytest.raises(circuits.InputError, match=r"resume\(training, epochs=…, engine=…\)"):
            circuits.resume(stored, epochs=1)
        np.testing.assert_array_equal(stored.predict(INPUTS, engine=engine), training.predict(INPUTS))
    for path in tmp_path.iterdir():
        network, gates, _ = circuits.load_network(path)
        with pytest.raises(circuits.InputError, match="engine="):
            circuits.predict(network, gates, INPUTS)
        with pytest.raises(circuits.InputError, match="--element"):
            build_deck(Options(network=path))
        assert build_deck(Options(network=path, element="resistor"))


@pytest.mark.parametrize(
    ("file", "engine", "kept"),
    [("transistor", "ngspice + kernel", "ngspice"), ("resistor", "ngspice", ""), ("resistor", "bench", "bench")],
)
def test_the_releases_trainings_remember_their_engines_name(tmp_path, file, engine, kept):
    arrays = dict(np.load(Path(__file__).parents[2] / "release" / "format_1" / "trainings" / f"{file}.npz"))
    text = arrays["objects"].tobytes().replace(b'"kernel"', f'"{engine}"'.encode())
    np.savez(tmp_path / "old.npz", **arrays | {"objects": np.frombuffer(text, np.uint8)})
    assert circuits.load_training(tmp_path / "old.npz").network.trained_on == kept


class Flaky(ReferenceEngine):
    """Fails at the given calls, by raising `failure` or else by not converging."""

    retries = 0

    def __init__(self, bad=(), failure=None):
        self.bad, self.failure, self.calls = bad, failure, 0

    def solve(self, copy, gates, sources, drive):
        self.calls += 1
        if self.calls in self.bad and self.failure:
            raise self.failure()
        return super().solve(copy, gates, sources, drive)._replace(converged=self.calls not in self.bad)


def assert_same(found, expected):
    for name in ("errors", "held_out_errors", "trajectory", "windows", "neutral_samples", "status"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    for ours, theirs in zip(found.state, expected.state, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    assert found.unfinished is None and found.network.removed == expected.network.removed


SMALL = random_network(1, 9, circuits.RESISTOR)
PLANS = {
    "batches": {"condition": "cds", "batch": 2, "shuffle": True, "damage": {1: [0], 2: [1]}, "record_every": 2},
    "calibration": {"condition": "constant_calibration", "batch": 99, "exposure": [0.002, 0.001], "record_every": 1},
    "normalised": {"condition": "autozero", "clamp": circuits.Clamp.overclamp(normalised=True), "batch": 3},
}


def small_training(engine, **settings):
    task = random_task(0, "squared")
    held_out = circuits.Task(task.inputs[:1], task.targets[:1])
    task = circuits.Task(task.inputs[:3], task.targets[:3], held_out=held_out)
    settings = {"epochs": 2, "exposure": 0.002, "parts": NOISY_PARTS, "draws": 2} | settings
    return train(SMALL, task, engine=engine, **settings)


@pytest.mark.filterwarnings("ignore:The training was interrupted")
@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_a_run_stopped_at_any_solve_resumes_to_the_numbers_of_an_unbroken_one(plan, tmp_path):
    whole = small_training(counter := Flaky(), **plan)
    longer = circuits.resume(whole, epochs=1, exposure=None if "exposure" not in plan else 0.001, engine=Flaky())
    np.testing.assert_allclose(whole.errors, small_training(None, **plan).errors, rtol=1e-7)
    for call in range(2, counter.calls // 2 + 4):
        failure = (None, TimeoutError, KeyboardInterrupt)[call % 3]
        try:
            stopped = small_training(Flaky([call], failure), **plan)
        except KeyboardInterrupt as interrupt:
            stopped = interrupt.training
        assert ("interrupted" if failure else "not_converged") in stopped.status
        assert np.isfinite(stopped.gates).all() and stopped.to_frame().final_error.isna().any()
        known = ~np.isnan(stopped.errors)
        np.testing.assert_array_equal(stopped.errors[known], whole.errors[known])
        assert known[0, 0] or call < 25
        if call % 5 == 0:
            circuits.save_training(tmp_path / "stopped.npz", stopped)
            stopped = circuits.load_training(tmp_path / "stopped.npz")
        assert_same(circuits.resume(stopped, epochs=0, engine=(second := Flaky())), whole)
        # Only the window that failed is repeated, with the evaluation before it if it opens an epoch.
        assert call + second.calls <= counter.calls + 7
        if call % 7 == 0 and "exposure" not in plan:
            assert_same(circuits.resume(stopped, epochs=1, engine=Flaky()), longer)


def test_retries_are_as_many_as_stated():
    whole, engine = small_training(Flaky()), Flaky([5, 6, 20, 21], TimeoutError)
    engine.retries = 2
    assert_same(small_training(engine), whole)
    engine.bad, engine.calls = [5, 6, 7], 0
    with pytest.warns(RuntimeWarning, match=r"TimeoutError.*resume\(training, epochs=0\)"):
        stopped = small_training(engine)
    assert engine.calls == 7 and set(stopped.status) == {"interrupted"}
    with pytest.raises(circuits.InputError, match="Finish it"):
        circuits.resume(stopped, epochs=1, exposure=0.1)
    np.testing.assert_allclose(circuits.resume(stopped, epochs=0, engine="kernel").gates, whole.gates, atol=1e-10)


def test_an_exception_of_the_callers_own_is_raised():
    class Slow(Flaky):
        def solve(self, *request):
            time.sleep(0.02)
            return super().solve(*request)

    with pytest.raises(ZeroDivisionError) as caught:
        small_training(Slow(), progress=lambda share: 1 / (share == 0))
    assert "interrupted" in caught.value.training.status


def test_threads_that_are_stopped_keep_their_windows():
    with pytest.warns(RuntimeWarning):
        stopped = small_training(Flaky([30], OSError), threads=2, draws=3)
    assert_same(circuits.resume(stopped, epochs=0, engine=Flaky(), threads=2), small_training(Flaky(), draws=3))


def test_a_step_that_failed_can_be_taken_again():
    steady, flaky = (
        circuits.Stepper(GRID, TASKS[0], exposure=0.01, engine=each) for each in (Flaky(), Flaky([2], OSError))
    )
    with pytest.raises(OSError):
        flaky.step()
    for _ in range(3):
        np.testing.assert_array_equal(flaky.step().gates, steady.step().gates)


class OwnMultipliers(Flaky):
    """Reads each edge through the amplifiers of `CHIP`, and forgets both twins when it fails."""

    retries = 2

    def solve(self, copy, gates, sources, drive):
        drops, self.drops = getattr(self, "drops", np.zeros((2, len(gates)))), np.zeros((2, len(gates)))
        voltages = super().solve(copy, gates, sources, drive).voltages
        drops[copy.twin], self.drops = np.subtract(*voltages[GRID.edges.T]), drops
        free, clamped = CHIP.gain * drops + CHIP.input_offset
        readings = GRID.element.learning_rate * (free**2 - clamped**2) + CHIP.multiplier_offset
        return circuits.Solution(voltages, readings=readings)


CHIP = BOARD_PARTS.draw(32)


@pytest.mark.parametrize("clamp", [circuits.Clamp.standard(), circuits.Clamp.centred()], ids=["standard", "centred"])
@pytest.mark.parametrize("condition", ["raw", "sdil", "constant_calibration"])
def test_an_engines_own_readings_move_the_gates(condition, clamp):
    settings = {"condition": condition, "clamp": clamp, **SHORT}
    found = train(GRID, TASKS[0], engine=OwnMultipliers(range(10, 99, 7), OSError), **settings).gates
    np.testing.assert_allclose(found, train(GRID, TASKS[0], parts=CHIP, **settings).gates, rtol=0, atol=1e-10)
    assert np.abs(found - train(GRID, TASKS[0], **settings).gates).max() > 1e-7


def test_a_single_copy_takes_an_engines_voltages_but_not_its_readings():
    settings = {"condition": "single_copy", "parts": circuits.HARDWARE_PARTS, **SHORT}
    found = train(GRID, TASKS[0], engine=Flaky((), OSError), **settings).gates
    np.testing.assert_allclose(found, train(GRID, TASKS[0], **settings).gates, rtol=0, atol=1e-10)
    with pytest.raises(circuits.InputError, match="two copies"):
        train(GRID, TASKS[0], engine=OwnMultipliers((), OSError), **settings)
