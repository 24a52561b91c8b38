"""Train on a slow, noisy and flaky instrument in a subprocess, with its own multipliers, and survive a power cut."""

import json
import select
import subprocess
import sys
from pathlib import Path

import circuits


class Bench:
    name = "bench"
    retries = 3

    def __init__(self, network, power_cut_at=float("inf")):
        self.edges, self.power_cut_at = json.dumps(network.edges.tolist()), power_cut_at
        self.instrument, self.requests, self.starts = None, 0, 0

    def solve(self, copy, gates, sources, drive):
        self.requests += 1
        if self.requests >= self.power_cut_at:
            raise ConnectionError("the instrument is off")
        held = [*zip(copy.network.driven_nodes, sources, strict=True), *drive.held.items()]
        try:
            voltages, readings = self.ask([copy.twin, gates.tolist(), held])
        except BaseException:
            self.close()  # A late reply must not answer the next request.
            raise
        return circuits.Solution(voltages, readings=readings)

    def ask(self, request):
        if self.instrument is None:
            self.starts += 1
            command = [sys.executable, Path(__file__).with_name("bench_instrument.py"), self.edges, str(self.starts)]
            self.instrument = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            self.instrument.stdout.readline()
        print(json.dumps(request), file=self.instrument.stdin, flush=True)
        if not select.select([self.instrument.stdout], [], [], 0.25)[0]:
            raise TimeoutError("no reply in 0.25 s")
        return json.loads(self.instrument.stdout.readline())

    def close(self):
        if self.instrument:
            self.instrument.kill()
            self.instrument.communicate()
        self.instrument = None


network, task = circuits.periodic_grid(4), circuits.ring_tasks()[7]
options = {"epochs": 12, "exposure": 0.01}

bench = Bench(network, power_cut_at=150)
stopped = circuits.train(network, task, condition="sdil", engine=bench, **options)
circuits.save_training("bench.npz", stopped)
bench.close()
print(f"{stopped.status[0]}, with errors {stopped.errors[0]}")

bench = Bench(network)
sdil = circuits.resume(circuits.load_training("bench.npz"), epochs=0, engine=bench)
raw = circuits.train(network, task, condition="raw", engine=bench, **options)
print(f"{sdil.status[0]}, with errors {sdil.errors[0]}")
print(f"Final error {sdil.errors[0, -1]:.0%} with SDIL and {raw.errors[0, -1]:.0%} raw")
print(f"The bench's own outputs, in V: {sdil.predict(task.inputs).ravel().round(3)}")
print(f"{bench.requests} requests, and {bench.starts - 1} restarts of the instrument")
bench.close()
