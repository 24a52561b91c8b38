"""Calibration against its time limit: on the ring runs in CLLN_RECORDINGS, or else on synthetic ones."""

import os
from collections.abc import Iterator

import circuits
from benchmarks.timing import Timing, best_times, show
from protocols.board_twin.simulated import simulated_recordings


def measure() -> Iterator[Timing]:
    if folder := os.environ.get("CLLN_RECORDINGS"):
        kind, runs = "recorded", [run for run in circuits.read_recordings(folder) if not run.alternates]
    else:
        kind, runs = "synthetic", simulated_recordings(seed=0)
    (seconds,) = best_times(lambda: circuits.calibrate(runs), rounds=1)
    yield Timing(f"Calibrate a twin on {len(runs)} {kind} ring runs", seconds, 60)


if __name__ == "__main__":
    show(measure())
