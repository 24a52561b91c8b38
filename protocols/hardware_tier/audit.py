"""Keep some of ngspice's answers during training, and put the same questions to the kernel."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

import circuits
import netlists
from circuits.arrays import Floats
from protocols.runner import Arrays

# Audits start dense and thin out to this spacing, a prime, so that they meet every sample and kind of state.
_WIDEST_GAP = 197


@dataclass
class _RunRecord:
    free_copy: circuits.Copy
    states: int = 0
    next_audit: int = 0
    misses: list[float] = field(default_factory=list)


class AuditedEngine:
    """Passes every request on. It serves one thread, whose runs come one after another."""

    def __init__(self, engine: circuits.Engine) -> None:
        self.name, self._engine = engine.name, engine
        self.retries = getattr(engine, "retries", 0)
        self.runs: list[_RunRecord] = []

    def solve(self, copy: circuits.Copy, gates: Floats, sources: Floats, drive: circuits.Drive) -> circuits.Solution:
        if copy.twin == 0 and not (self.runs and self.runs[-1].free_copy is copy):
            self.runs.append(_RunRecord(copy))
        record, solution = self.runs[-1], self._engine.solve(copy, gates, sources, drive)
        if solution.converged and record.states >= record.next_audit:
            record.misses.append(_miss(copy, gates, sources, drive, solution.voltages))
            record.next_audit += min(1 + record.states // 2, _WIDEST_GAP)
        record.states += 1
        return solution


def _miss(copy: circuits.Copy, gates: Floats, sources: Floats, drive: circuits.Drive, voltages: Floats) -> float:
    network = copy.network
    chip = dataclasses.replace(
        circuits.IDEAL_PARTS.draw(network.edge_count),
        threshold_offset=np.array([copy.threshold_offset] * 2),
        device_gain=np.array([copy.device_gain] * 2),
    )
    try:
        expected = circuits.solve(network, gates, sources[: len(network.sources)], chip=chip, drive=drive)
    except circuits.ConvergenceError:
        return np.inf
    return float(np.abs(expected[0] - voltages).max())


@contextmanager
def open_audited_ngspice(timeout: float) -> Iterator[AuditedEngine]:
    with netlists.Ngspice(timeout=timeout) as engine:
        yield AuditedEngine(engine)


def audit_columns(training: circuits.Training, engine: AuditedEngine) -> Arrays:
    """For each run: its steady states, how many were audited, and the kernel's largest miss on a node in V."""
    return {
        "steady_states": np.array([record.states for record in engine.runs]),
        "audited_states": np.array([len(record.misses) for record in engine.runs]),
        "kernel_miss": np.array([max(record.misses, default=np.nan) for record in engine.runs]),
    }
