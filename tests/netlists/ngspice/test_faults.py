import os
import pickle
import signal

import numpy as np
import psutil
import pytest

import circuits
import netlists
from netlists.ngspice import simulator
from tests.netlists.benches import DIVIDER, GRID, TASK

COPY = circuits.Copy(DIVIDER, 0, np.zeros(2), np.ones(2))
FLOATING = circuits.Drive({}, {})
OP = netlists.op_deck(DIVIDER, 2.0, [0.4])


def middle(engine, source):
    return engine.solve(COPY, np.array([2.0, 3.0]), np.array([source, 0.0]), FLOATING).voltages[1]


def expected_middle(source):
    return pytest.approx(circuits.solve(DIVIDER, np.array([2.0, 3.0]), [source])[0, 1], abs=1e-9)


def test_a_missing_library_names_the_package(tmp_path):
    with pytest.raises(circuits.InputError, match="apt install ngspice libngspice0"):
        circuits.train(GRID, TASK, epochs=1, exposure=0.1, engine=netlists.Ngspice(library=tmp_path / "absent.so"))


@pytest.mark.parametrize(
    ("message", "fault"),
    [
        ("Using SPARSE 1.3 as Direct Linear Solver", False),
        ("Note: Starting dynamic gmin stepping", False),
        ("Warning: singular matrix:  check node n1", False),
        ("Note: can't find init file.", False),
        ("Error on line 3 or its substitute:", True),
        ("Fatal error: instance v1 is a shorted VSRC", True),
        ("doAnalyses: TRAN:  Timestep too small; time = 0.001", True),
        ("run simulation(s) aborted", True),
    ],
)
def test_notes_are_told_from_faults(message, fault):
    assert simulator.is_fault(message) == fault


@pytest.mark.spice
def test_notes_on_gmin_stepping_do_not_fail_a_solve(monkeypatch):
    heard, judge = [], simulator.is_fault
    monkeypatch.setattr(simulator, "is_fault", lambda message: heard.append(message) or judge(message))
    stepped = netlists.simulate(OP.replace(".op\n", ".options noopiter\n.op\n"))
    assert any("gmin" in message for message in heard)
    assert stepped["n1"] == pytest.approx(netlists.simulate(OP)["n1"], abs=1e-9)


@pytest.mark.spice
@pytest.mark.parametrize(("old", "new"), [(".model clln_model", ".model other"), ("n0 0 0.4", "n0 0 {undefined}")])
def test_a_rejected_deck_leaves_no_old_result(old, new):
    assert old in OP
    with simulator.Simulator(None, 60) as worker:
        worker.load(OP)
        assert worker.call("run")
        with pytest.raises(circuits.InputError, match="rejected the deck"):
            worker.load(OP.replace(old, new))
            worker.call("run")
        assert worker.process.returncode is not None


@pytest.mark.spice
def test_a_rejected_card_stops_training():
    own = netlists.OwnParts(transistor=".model nch nmos level=1 vto={undefined}")
    with netlists.Ngspice(own) as engine, pytest.raises(circuits.InputError, match="undefined"):
        circuits.train(GRID, TASK, epochs=1, exposure=0.1, engine=engine)


@pytest.mark.spice
def test_an_aborted_transient_is_no_result():
    deck = "* no solution after 1 ms\nb1 a 0 v={(time>1e-3)*(v(a)<0.5)}\nr1 a 0 1\n.tran 1e-5 2e-3\n.end\n"
    with pytest.raises(netlists.SimulationError, match="too small"):
        netlists.simulate(deck)


@pytest.mark.spice
def test_a_transient_that_ends_early_in_silence_is_no_result(monkeypatch):
    monkeypatch.setattr(simulator, "is_fault", lambda message: False)
    deck = "* no solution after 1 ms\nb1 a 0 v={(time>1e-3)*(v(a)<0.5)}\nr1 a 0 1\n.tran 1e-5 2e-3\n.end\n"
    with pytest.raises(netlists.SimulationError, match=r"ended at 0\.001"):
        netlists.simulate(deck)


@pytest.mark.spice
def test_a_solve_without_a_solution_is_not_converged_and_spoils_no_other():
    with netlists.Ngspice() as engine:
        assert middle(engine, 0.4) == expected_middle(0.4)
        solution = engine.solve(COPY, np.array([np.nan, 3.0]), np.array([0.3, 0.0]), FLOATING)
        assert not solution.converged and np.isnan(solution.voltages).all() and engine.last_failure
        assert middle(engine, 0.2) == expected_middle(0.2)


@pytest.mark.spice
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["crashed", "hung"])
def test_a_lost_worker_is_replaced(blow):
    with netlists.Ngspice(timeout=2) as engine:
        middle(engine, 0.4)
        [lost] = engine.worker_ids
        os.kill(lost, blow)
        assert middle(engine, 0.3) == expected_middle(0.3)
        [replacement] = engine.worker_ids
    assert replacement != lost and not psutil.pid_exists(lost) and not psutil.pid_exists(replacement)


@pytest.mark.spice
def test_a_worker_lost_twice_fails_its_run_alone(monkeypatch):
    call, solves = simulator.Simulator.call, iter(range(10**6))

    def crash_at_times(worker, method, *arguments):
        if method == "solve" and next(solves) in (3, 4):
            worker.process.kill()
            worker.process.wait()
        return call(worker, method, *arguments)

    monkeypatch.setattr(simulator.Simulator, "call", crash_at_times)
    with netlists.Ngspice() as engine:
        training = circuits.train(GRID, circuits.ring_tasks()[:2], epochs=1, exposure=0.1, engine=engine)
    assert list(training.status) == ["not_converged", "ok"] and "crashed" in engine.last_failure


@pytest.mark.spice
def test_an_overdue_transient_is_stopped():
    with pytest.raises(netlists.SimulationError, match="timeout"):
        netlists.simulate(netlists.learning_deck(GRID, 2.33, TASK, exposure=0.01, epochs=1000), timeout=0.2)


@pytest.mark.spice
def test_identical_twins_share_a_deck_and_repeats_come_from_memory(monkeypatch):
    call, methods = simulator.Simulator.call, []
    monkeypatch.setattr(simulator.Simulator, "call", lambda *given: methods.append(given[1]) or call(*given))
    gates = np.linspace(2, 3, 32)
    solved = circuits.Task(TASK.inputs, circuits.predict(GRID, gates, TASK.inputs) / 2, "hinge")
    with netlists.Ngspice() as engine:
        circuits.train(GRID, solved, epochs=5, exposure=0.1, gates=gates, engine=engine)
    assert methods == ["load"] + ["solve"] * 8


@pytest.mark.spice
def test_an_engine_can_be_sent_to_a_cluster_and_ends_its_workers_when_dropped():
    with netlists.Ngspice(timeout=30) as original:
        middle(original, 0.4)
        engine = pickle.loads(pickle.dumps(original))
    assert engine.timeout == 30 and middle(engine, 0.3) == expected_middle(0.3)
    [worker] = engine.worker_ids
    del engine
    assert not psutil.pid_exists(worker)


@pytest.mark.spice
def test_memory_is_flat_over_20_000_solves():
    with netlists.Ngspice() as engine:
        sizes = []
        for block in np.linspace(0.1, 0.4, 22_000).reshape(11, -1):
            for source in block:
                found = middle(engine, source)
            [worker] = engine.worker_ids
            sizes.append(psutil.Process(worker).memory_info().rss)
    assert found == expected_middle(0.4)
    assert max(sizes) - sizes[0] < 30 * 20_000  # Bytes: less than one small allocation for each solve.
