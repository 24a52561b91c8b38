import dataclasses
import importlib
import json
import os
import shlex
import socket
import subprocess
import sys
import threading
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from functools import cache, partial

import pandas as pd
import psutil
import pytest
import threadpoolctl

import netlists
from analysis import ResultsFolder
from circuits import InputError
from protocols import command
from protocols.runner import Runner, Unit, executors
from protocols.sdil_ladder.settings import Settings as Ladder
from protocols.tolerance.settings import Settings as Tolerance
from tests.protocols.runner.loopback import ROOT, Cluster, wait_until

pytest.importorskip("distributed")
cluster_module = importlib.import_module("protocols.runner.cluster")

ARGUMENTS = shlex.split("--sides 4 --parts board --conditions raw sdil --draws 20 --epochs 300 --exposure 0.01")
UNITS = 40
pytestmark = pytest.mark.usefixtures("without_figures")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        for _ in range(2):
            running.add_worker(OPENBLAS_NUM_THREADS="2")
        yield running


@pytest.fixture(scope="module")
def local_numbers(tmp_path_factory):
    """A function, so that the study runs inside a test, where figures are off."""
    return cache(partial(run_ladder, tmp_path_factory.mktemp("local"), "--threads", "1"))


def numbers(folder):
    runs = pd.read_csv(folder / "runs.csv", dtype=str).drop(columns="wall_time")
    return runs.to_csv(), json.loads((folder / "summary.json").read_text())


def run_ladder(folder, *options):
    command.run_study(command.parse(Ladder, [*ARGUMENTS, "--out", str(folder), *options]))
    return numbers(folder)


def stored(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("units/*.npz")}


def failure(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        command.main(Ladder, [*ARGUMENTS, *map(str, arguments)])
    return stop.value.code, capsys.readouterr().err


def altered_numpy(folder):
    (folder / "numpy-0.1.dist-info").mkdir()
    (folder / "numpy-0.1.dist-info/METADATA").write_text("Name: numpy\nVersion: 2.0.99\n")
    return folder


def test_the_test_cluster_listens_on_loopback_alone(cluster):
    sockets = [each for process in cluster.processes for each in psutil.Process(process.pid).net_connections()]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}


def test_numbers_equal_the_local_run(cluster, local_numbers, tmp_path):
    assert run_ladder(tmp_path, "--scheduler", cluster.address) == local_numbers()
    assert {path.name for path in cluster.folder.glob("process*/*")} == {"log"}


@pytest.mark.spice
def test_ngspice_units_give_the_local_numbers(cluster, tmp_path):
    options = {"sides": (4,), "errors": ("gain",), "conditions": ("sdil",), "others": ("ideal",), "levels": (0.01,)}
    settings = Tolerance(**options, draws=1, epochs=5, exposure=0.1, confirm=True, confirm_runs=1)
    for name, scheduler in (("here", None), ("there", cluster.address)):
        findings = command.run_study(dataclasses.replace(settings, out=tmp_path / name, scheduler=scheduler))
    assert netlists.Ngspice.name in set(findings.runs["engine"])
    assert numbers(tmp_path / "there") == numbers(tmp_path / "here")


def test_units_get_one_blas_thread(cluster):
    with cluster_module.open_cluster(cluster.address) as executor:
        pools = executor.submit(threadpoolctl.threadpool_info).result()
    assert {pool["num_threads"] for pool in pools} == {1}


def test_a_units_own_error_arrives_as_it_is(cluster):
    with cluster_module.open_cluster(cluster.address) as executor, pytest.raises(InputError, match="--draws is 0"):
        executor.submit(Ladder, draws=0).result()


def test_a_killed_client_resumes_and_a_second_command_is_kept_out(cluster, local_numbers, tmp_path, capsys):
    options = ["--scheduler", cluster.address, "--out", tmp_path]
    client = subprocess.Popen([sys.executable, "-m", "protocols.sdil_ladder", *ARGUMENTS, *options], cwd=ROOT)
    try:
        wait_until(lambda: len(stored(tmp_path)) >= 2)
        psutil.Process(client.pid).suspend()
        status, message = failure(capsys, *options)
    finally:
        client.kill()
        client.wait()
    assert status == 2
    assert "Another command is using" in message
    before = stored(tmp_path)
    assert len(before) < UNITS
    assert run_ladder(tmp_path, "--scheduler", cluster.address) == local_numbers()
    assert before.items() < stored(tmp_path).items()


def test_a_killed_worker_loses_nothing(cluster, local_numbers, tmp_path):
    victim = cluster.processes[-1]
    with ThreadPoolExecutor(1) as background:
        study = background.submit(run_ladder, tmp_path, "--scheduler", cluster.address)
        wait_until(lambda: len(stored(tmp_path)) >= 2)
        stored_at_death = len(stored(tmp_path))
        victim.kill()
        assert study.result() == local_numbers()
    assert stored_at_death < len(stored(tmp_path)) == UNITS
    cluster.add_worker(OPENBLAS_NUM_THREADS="2")


def test_a_worker_with_other_versions_is_refused_early_or_late(tmp_path, capsys):
    with Cluster(tmp_path) as cluster:
        with cluster_module.open_cluster(cluster.address) as executor:
            assert "no workers yet" in capsys.readouterr().err
            waiting = executor.submit(dict)
            cluster.add_worker(first_on_path=altered_numpy(tmp_path))
            with pytest.raises(InputError, match=r"numpy is 2\.0\.99 there"):
                waiting.result()
        status, message = failure(capsys, "--scheduler", cluster.address, "--out", tmp_path / "out")
    assert status == 2
    assert "numpy is 2.0.99 there" in message
    assert not (tmp_path / "out/config.json").exists()


def test_a_worker_with_another_source_is_refused(cluster, monkeypatch):
    ours = cluster_module._environment()
    with cluster_module.open_cluster(cluster.address) as executor:
        monkeypatch.setitem(ours, "source", "edited")
        with pytest.raises(InputError, match=r"source is \w{16} there and edited here"):
            executor.submit(dict).result()


def test_a_lost_scheduler_is_reported(tmp_path):
    with (
        Cluster(tmp_path) as cluster,
        cluster_module.open_cluster(cluster.address) as executor,
        ResultsFolder(tmp_path / "out", {}) as folder,
    ):
        executor._client._timeout = 0.5  # Dask tries to reconnect for so many seconds.
        threading.Timer(0.2, cluster.scheduler.kill).start()
        for _ in ("while waiting", "while submitting"):
            with pytest.raises(BrokenExecutor, match=r"was lost.*resumes"):
                Runner(folder, executor).run("Waiting", [Unit("unit", partial(dict))])


def test_a_unit_that_kills_its_workers_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    with Cluster(tmp_path) as cluster:
        cluster.add_worker()
        with cluster_module.open_cluster(cluster.address) as executor, pytest.raises(BrokenExecutor, match="died"):
            executor.submit(os._exit, 1).result()


def test_an_unreachable_scheduler_is_named(tmp_path, capsys, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 0.3)
    status, message = failure(capsys, "--scheduler", address, "--out", tmp_path)
    assert status == 2
    assert f"No Dask scheduler answered at {address}" in message


@pytest.mark.parametrize(("address", "cause"), [("", "is empty"), ("tcp://127.0.0.1:port", "tcp://HOST:PORT")])
def test_a_malformed_address_is_refused(address, cause, tmp_path, capsys):
    status, message = failure(capsys, "--scheduler", address, "--out", tmp_path)
    assert status == 2
    assert cause in message


def test_a_missing_extra_names_its_install_command(cluster, monkeypatch):
    monkeypatch.setattr(executors, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"\[cluster\]"):
        executors.open_executor(Ladder(scheduler=cluster.address))


def test_an_ngspice_that_crashes_does_not_keep_other_studies_off_a_cluster(monkeypatch):
    def crash():
        raise netlists.SimulationError("ngspice crashed")

    monkeypatch.setattr(netlists, "ngspice_version", crash)
    assert "ngspice" not in cluster_module._environment.__wrapped__()
