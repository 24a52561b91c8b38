"""A real Dask scheduler and worker processes that listen on 127.0.0.1 alone."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[3]
# Dask serves health pages even without a dashboard, on every interface unless it is given an address.
_PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_ENVIRONMENT = {"PYTHONPATH": str(ROOT), "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s.")
        time.sleep(0.02)


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = Path(folder), []

    def __enter__(self):
        contact = self.folder / "scheduler.json"
        try:
            self.scheduler, _ = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
            wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        except BaseException:
            self.__exit__()
            raise
        self.address = json.loads(contact.read_text())["address"]
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.kill()
            process.wait()

    def add_worker(self, first_on_path=None, **environment):
        """One process with one thread and no nanny, so that it stays dead when killed."""
        if first_on_path:
            environment["PYTHONPATH"] = os.pathsep.join([str(first_on_path), str(ROOT)])
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", self.folder]
        worker, log = self._start("worker", self.address, *options, **environment)
        wait_until(lambda: "Registered to" in log.read_text())
        return worker

    def _start(self, *arguments, **environment):
        # Each process has an empty working folder of its own, as it would on another machine.
        home = self.folder / f"process{len(self.processes)}"
        home.mkdir()
        with (home / "log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *_PRIVATE],
                cwd=home,
                env=os.environ | _ENVIRONMENT | environment,
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process, home / "log"
