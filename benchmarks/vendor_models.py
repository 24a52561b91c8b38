"""Vendors' transistors as tables: the time to make one, its nodes against ngspice's, and training against ngspice.

CLLN_MODELS names a folder of the vendors' files. Without it, only ngspice's default BSIM3 is measured.
"""

import os
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import circuits
import netlists
from benchmarks.spice import kernel_against_ngspice
from benchmarks.timing import Result, Timing, show, show_target

MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "BSIM3": ("modelcard.nmos", {}),
    "GF180 6 V": ("sm141064.ngspice", {"name": "nmos_6p0", "width": "20u", "length": "2u"}),
    "SKY130 5 V": ("sky130_fd_pr__nfet_g5v0d10v5__tt.corner.spice", {"width": "20u", "length": "2u"}),
    "45 nm with gate current": ("45nm_HP.pm", {"name": "nmos", "width": "1u", "length": "45n"}),
    "2N7002": ("2N7002.mod", {}),
    "BSP89": ("standard.mos", {"name": "BSP89"}),
}
GRIDS = 20


def worst_node(device: circuits.TableDevice) -> float:
    """V, over mismatched grids of side 4 with gates from all of the device's range, on and off."""
    network, random, misses = circuits.periodic_grid(4, device), np.random.default_rng(0), []
    chip = circuits.HARDWARE_PARTS.draw(network.edge_count)
    gates, inputs = random.uniform(*device.gate_range, (GRIDS, 32)), random.uniform(0, circuits.FULL_SCALE, (GRIDS, 2))
    with netlists.Ngspice() as engine:
        for case in zip(gates, inputs[:, None], strict=True):
            ours, theirs = (circuits.solve(network, *case, chip=chip, engine=each) for each in ("kernel", engine))
            misses.append(np.abs(ours - theirs).max())
    return float(max(misses))


def timed_read(path: Path, options: dict[str, Any]) -> tuple[circuits.TableDevice, float]:
    start = time.perf_counter()
    return netlists.read_device(path, **options), time.perf_counter() - start


def measure() -> Iterator[Result | Timing]:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CLLN_TABLE_CACHE"] = folder
        Path(folder, "default.lib").write_text(".model n nmos level=8 version=3.3.0")
        netlists.read_device(Path(folder, "default.lib"), body="second")  # Loads the kernels.
        models = MODELS if "CLLN_MODELS" in os.environ else {"BSIM3": ("default.lib", {})}
        devices = {}
        for name, (file, options) in models.items():
            path = Path(os.environ.get("CLLN_MODELS", folder), file)
            (devices[name], fresh), (_, cached) = timed_read(path, options), timed_read(path, options)
            miss = worst_node(devices[name])
            case = f"Table of {name}: nodes within {miss * 1e6:.2g} µV; {cached:.2g} s once cached"
            yield Timing(case, fresh, 10)
            show_target("nodes within 100 µV", miss < 1e-4)
    for name, device in devices.items():
        for side, epochs in ((4, 40), (16, 2), (32, 1)) if name == "BSIM3" else ((4, 40),):
            yield kernel_against_ngspice(side, epochs, device, name)


if __name__ == "__main__":
    show(measure())
