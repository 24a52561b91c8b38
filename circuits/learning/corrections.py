"""Corrections: what an edge does with its reading before it moves its gate."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from circuits.checks import require_choice, require_count, require_kind
from circuits.exceptions import InputError

if TYPE_CHECKING:
    from circuits.learning.snapshot import Snapshot
    from numba_kernels.corrections import Edge, Rule

# A running mean gives a new reading one part in so many.
RUNNING_SAMPLES = 8
# A fitted square term counts once its square exceeds its variance so many times.
_DOUBT = 9.0


def plain_function(function: Any) -> Any:
    """The Python function behind one of Numba's decorators."""
    compiled = type(function).__module__.startswith("numba.")
    return getattr(function, "__wrapped__", function) if compiled else function


@dataclass(frozen=True)
class Correction:
    """A rule for one edge, and the schedule of its neutral (instruction-off) readings.

    Attributes:
        rule: Takes an `Edge` and returns the gate's speed in V/s. Numba compiles it, so it keeps to scalar arithmetic.
            It may call other functions and read outside values, which count as they stand when training starts.
        every: Take a neutral reading in every so many windows; 0 for never.
        calibrate: Before training, take a neutral reading of each sample, and call the rule on it without moving the
            gate.
        memory: The length of `edge.memory`.
        hold: Pass neutral readings through a sample-and-hold: a perfect one, or one with the chip's errors.
        chopped: In odd windows the hold takes the instructed reading, and the sign of the difference is restored.
        single_copy: One network and one amplifier serve both phases. A centred clamp's opposed state takes the
            neutral's place.
    """

    rule: Rule
    every: int = 0
    calibrate: bool = False
    memory: int = 0
    hold: Literal["ideal", "real"] | None = None
    chopped: bool = False
    single_copy: bool = False

    def __post_init__(self) -> None:
        inner = self.rule.func if isinstance(self.rule, partial) else self.rule
        require_kind("rule", plain_function(inner), FunctionType, "a plain function of one Edge, or a partial of one")
        require_count("every", self.every, 0, 2**62)
        require_count("memory", self.memory, 0, 1000)
        require_choice("hold", self.hold, (None, "ideal", "real"))
        if (self.chopped or self.single_copy) and (self.every != 1 or self.hold is None):
            raise InputError("A chopped or single-copy correction samples in every window. Give it every=1 and a hold.")

    @property
    def stored_scalars(self) -> int:
        """For each edge. A neutral reading has to be kept somewhere until it is used."""
        return max(self.memory + (self.hold is not None), int(self.every > 0 or self.calibrate))

    def compiled(self) -> CompiledRule:
        """The rule as it stands now, with the present values of all that it reads from outside."""
        if hasattr(self.rule, "is_absent"):
            self.rule(None)  # type: ignore[arg-type]  # It stands in for a saved rule, and says how to pass that.
        from circuits.learning.rule_compiler import compile_now  # `--help` must not wait for Numba.

        return compile_now(self.rule)


class CompiledRule(NamedTuple):
    apply: Any
    needs_extras: bool
    snapshot: Snapshot
    """Compiled code points into its large arrays."""


def leave(edge: Edge) -> float:
    return edge.reading


def subtract_neutral(edge: Edge) -> float:
    return edge.reading - edge.neutral


def subtract_mean_neutral(edge: Edge) -> float:
    if edge.sampled:
        edge.memory[0] += (edge.neutral - edge.memory[0]) / edge.samples
    return float(edge.reading - edge.memory[0])


def subtract_running_neutral(edge: Edge) -> float:
    if edge.sampled:
        edge.memory[0] += (edge.neutral - edge.memory[0]) / min(edge.samples, RUNNING_SAMPLES)
    return float(edge.reading - edge.memory[0])


def subtract_fitted_neutral(edge: Edge) -> float:
    """The memory has the drop at the first reading, three coefficients about that drop, and the sums of the fit."""
    memory, drop = edge.memory, (edge.free_drop + edge.clamped_drop) / 2
    if edge.sampled:
        if edge.samples == 1:
            memory[0] = drop
        _refit(memory, drop - memory[0], edge.neutral, edge.samples)
    x = drop - memory[0]
    return float(edge.reading - (memory[1] + x * (memory[2] + x * memory[3])))


def _refit(memory: Any, x: float, y: float, count: int) -> None:
    """Least squares, on polynomials that are orthogonal over the readings so far."""
    for place, term in enumerate((x, x * x, x**3, x**4, y, x * y, x * x * y, y * y)):
        memory[4 + place] += (term - memory[4 + place]) / count
    x1, x2, x3, x4, mean = memory[4], memory[5], memory[6], memory[7], memory[8]
    spread, slope, bend = x2 - x1 * x1, 0.0, 0.0
    if spread > 1e-20:
        slope, lean = (memory[9] - x1 * mean) / spread, (x3 - x1 * x2) / spread
        rest = x4 - x2 * x2 - lean * lean * spread
        if count > 3 and rest > 1e-9 * x4:
            bend = (memory[10] - x2 * mean - lean * slope * spread) / rest
            explained = bend * bend * rest
            doubt = _DOUBT * max(memory[11] - mean * mean - slope * slope * spread - explained, 0.0) / (count - 3)
            # Mismatch is no function of the drop, and a square term fitted to it grows wild once the drops change.
            bend *= 1 - doubt / explained if explained > doubt else 0.0
        slope -= bend * lean
    memory[1], memory[2], memory[3] = mean - slope * x1 - bend * x2, slope, bend


NO_CORRECTION = Correction(leave)
SDIL = Correction(subtract_neutral, every=1)
"""Subtract the same edge's reading on the same input with the instruction off."""
CONSTANT_CALIBRATION = Correction(subtract_mean_neutral, calibrate=True, memory=1)
"""Subtract the edge's mean neutral reading at its initial gates."""
CDS = Correction(subtract_neutral, every=1, hold="real")
"""Correlated double sampling: SDIL through a real sample-and-hold."""
AUTOZERO = Correction(subtract_neutral, every=5, hold="real")
"""Sample in every fifth window, and hold in between whatever the input does."""
CHOPPED = Correction(subtract_neutral, every=1, hold="real", chopped=True)
"""CDS whose two phases swap in alternate windows, so that the hold's pedestal cancels in pairs."""
SINGLE_COPY = Correction(subtract_neutral, every=1, hold="real", single_copy=True)
"""CDS on one network, which is read floating and then clamped relative to its own held outputs."""
FITTED_CALIBRATION = Correction(subtract_fitted_neutral, calibrate=True, memory=12)
"""Subtract a quadratic in the edge's own drop, fitted to its neutral readings at its initial gates."""
RECALIBRATION = Correction(subtract_running_neutral, every=9, calibrate=True, memory=1)
"""Subtract a running mean of neutral readings, of which one is taken in every ninth window."""
