"""The settings of one run of a board: all that is known before it starts."""

import dataclasses
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuits.arrays import Floats
from circuits.checks import finite_array, require_choice, require_count, require_number
from circuits.exceptions import InputError

Integers = NDArray[np.intp]
Pairs = tuple[tuple[int, int], ...]
CLAMPS = ("standard", "overclamp", "normalised_overclamp")
LOSSES = ("hinge", "squared")
# Calibration's Jacobian is dense.
MAX_EDGES = 512


class Layout(NamedTuple):
    """Where a board's terminals are. Runs with equal layouts are taken to be wired alike."""

    edges: Pairs
    sources: tuple[int, ...]
    output: tuple[int, ...]

    @property
    def node_count(self) -> int:
        return max(map(max, self.edges)) + 1


def whole_array(name: str, values: Any, shape: tuple[int | None, ...], below: float = 2.0**53) -> Integers:
    array = finite_array(name, values, shape)
    if len(wrong := array[(array < 0) | (array >= below) | (array != np.round(array))]):
        raise InputError(f"{name} holds {wrong[0]:g}, but must hold whole numbers from 0 to {below - 1:.0f}.")
    return array.astype(np.intp)


def known_mean(values: Floats) -> Floats:
    """Along the last axis, without the gaps; NaN where nothing is known."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=-1) / np.isfinite(values).sum(axis=-1)


def shortfalls(outputs: Floats, targets: Floats, loss: str) -> Floats:
    """How far each output should still move, for outputs of shape (…, samples)."""
    gaps = targets - outputs
    return np.where(gaps * targets <= 0, 0.0, gaps) if loss == "hinge" else gaps


@dataclass(frozen=True, eq=False, kw_only=True)
class Experiment:
    """The settings of one run on a board, in volts and seconds. A *step* is one learning window.

    Attributes:
        name: For reports and messages.
        edges: The two nodes of each edge, shape (edges, 2).
        sources: Every driven node, the constant ones included.
        output: The output's node, or its plus and then its minus node.
        inputs: As commanded, shape (samples, sources).
        targets: Shape (samples,). With a hinge, the margin, signed by the class.
        loss: "hinge" or "squared".
        groups: Each sample's group. The groups take turns, lowest first.
        repeats: Passes over a group's samples in one turn.
        clamp: "standard", "overclamp" or "normalised_overclamp".
        nudge: The clamp's strength: the share of a push that it commands.
        label: With a hinge, the size of the voltage that the clamp aims at; zero for the targets themselves.
        window: The length of a window. A normalised overclamp shares this much among the windows of one pass.
        steps: How many steps have been taken at each checkpoint.
        nudges: Where the nudge changes during the run: its value on the way to each checkpoint.
        correction: Whether each edge subtracts a reading taken with the instruction off, just before every window.
        gate_floor: The setting of the gates' lower limit, on a board that has one.
        started: The date and time, as in 2024-11-04T19:05:02.
    """

    name: str
    edges: Integers
    sources: Integers
    output: Integers
    inputs: Floats
    targets: Floats
    loss: Literal["hinge", "squared"]
    groups: Integers
    repeats: int
    clamp: Literal["standard", "overclamp", "normalised_overclamp"]
    nudge: float
    label: float = 0.0
    window: float
    steps: Integers
    nudges: Floats | None = None
    correction: Literal["none", "cds"] = "none"
    gate_floor: float | None = None
    started: str | None = None

    def __post_init__(self) -> None:
        require_choice("loss", self.loss, LOSSES)
        require_choice("correction", self.correction, ("none", "cds"))
        require_choice("clamp", self.clamp, CLAMPS)
        require_count("repeats", self.repeats, 1)
        require_number("nudge", self.nudge, 0, above=True)
        require_number("window", self.window, 0, above=True)
        require_number("label", self.label, 0, above=self.clamp != "standard")
        self._keep(edges=whole_array("edges", self.edges, (None, 2), 2 * MAX_EDGES))
        require_count("The number of edges", len(self.edges), 1, MAX_EDGES)
        nodes = self.edges.max() + 1
        self._keep(
            sources=whole_array("sources", self.sources, (None,), nodes),
            output=whole_array("output", self.output, (None,), nodes),
            steps=whole_array("steps", self.steps, (None,)),
        )
        self._keep(inputs=finite_array("inputs", self.inputs, (None, len(self.sources))))
        self._keep(
            targets=finite_array("targets", self.targets, (len(self.inputs),)),
            groups=whole_array("groups", self.groups, (len(self.inputs),)),
        )
        require_count("The number of output nodes", len(self.output), 1, 2)
        require_count("The number of samples", len(self.inputs), 1)
        require_count("The number of checkpoints", len(self.steps), 1)
        if (np.diff(self.steps) <= 0).any():
            raise InputError("steps must rise from each checkpoint to the next.")
        if self.nudges is not None:
            self._keep(nudges=finite_array("nudges", self.nudges, self.steps.shape))
            require_number("The lowest of nudges", np.min(self.nudges), 0, above=True)
        if self.gate_floor is not None:
            require_number("gate_floor", self.gate_floor)
        try:
            self.hour  # noqa: B018
        except (TypeError, ValueError):
            raise InputError(f"started is {self.started!r}, but must be text such as 2024-11-04T19:05:02.") from None

    def _keep(self, **checked: Any) -> None:
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def varied(self, **changes: Any) -> "Experiment":
        """These settings with `changes`, and without any measurements. A new `nudge` or new `steps` ends a ramp."""
        settings = {field.name: getattr(self, field.name) for field in dataclasses.fields(Experiment)}
        ramp: dict[str, Any] = {"nudges": None} if changes.keys() & {"nudge", "steps"} else {}
        return Experiment(**settings | ramp | changes)

    @property
    def hour(self) -> float:
        """Of the start, counted from 1970; NaN if it is not known."""
        if self.started is None:
            return np.nan
        start = datetime.fromisoformat(self.started)
        return start.replace(tzinfo=start.tzinfo or UTC).timestamp() / 3600

    @property
    def checkpoint_nudges(self) -> Floats:
        return np.full(len(self.steps), self.nudge) if self.nudges is None else self.nudges

    def mean_nudges(self, steps: Floats) -> Floats:
        """From each of `steps` to the next. After the last checkpoint the nudge stays as it is."""
        nudges, known = self.checkpoint_nudges, np.r_[self.steps, max(self.steps[-1], steps[-1]) + 1]
        excess = np.cumsum(np.r_[0, np.diff(self.steps) * (nudges[1:] - nudges[-1]), 0])
        return nudges[-1] + np.diff(np.interp(steps, known, excess)) / np.diff(steps)

    def visits(self, steps: Floats) -> Floats:
        """The windows that each sample has from each of `steps` to the next, shape (intervals, samples)."""
        visits, earlier = np.ones((len(steps) - 1, len(self.inputs))) * np.diff(steps)[:, None] / len(self.inputs), 0
        cycles, positions = np.divmod(steps, self.repeats * len(self.inputs))
        for turn in self.turns if self.alternates else ():
            length = self.repeats * len(turn)
            visits[:, turn] = np.diff(cycles * length + np.clip(positions - earlier, 0, length))[:, None] / len(turn)
            earlier += length
        return visits

    @property
    def layout(self) -> Layout:
        return Layout(tuple(map(tuple, self.edges.tolist())), tuple(self.sources.tolist()), tuple(self.output.tolist()))

    @property
    def output_signs(self) -> Floats:
        """How each node of `output` enters it."""
        return np.array([1.0, -1.0][: len(self.output)])

    @property
    def kind(self) -> tuple[int, int]:
        """The places of its clamp in `CLAMPS` and of its loss in `LOSSES`."""
        return CLAMPS.index(self.clamp), LOSSES.index(self.loss)

    @property
    def task_key(self) -> tuple[bytes, bytes]:
        """Equal for runs that are taught the same samples."""
        return self.inputs.tobytes(), self.targets.tobytes()

    @property
    def turns(self) -> list[Integers]:
        """The samples of each group, in the order of their turns."""
        return [np.flatnonzero(self.groups == group) for group in np.unique(self.groups)]

    @property
    def alternates(self) -> bool:
        """Whether groups stay long enough to count as separate tasks."""
        return self.repeats > 1 and len(self.turns) > 1

    @property
    def period(self) -> float:
        """Seconds of learning in which every group has had its turn."""
        return self.repeats * len(self.inputs) * self.window

    def shortfalls(self, outputs: Floats) -> Floats:
        """How far `outputs` (V, shape (…, samples)) are asked to move by the loss, in V."""
        return shortfalls(outputs, self.targets, self.loss)

    def pushes(self, outputs: Floats) -> Floats:
        """The shift in V that a nudge of 1 commands for each of `outputs` (V, shape (…, samples))."""
        gaps = self.shortfalls(outputs)
        return gaps if self.clamp == "standard" else np.where(gaps == 0, 0.0, np.sign(gaps) * self.label - outputs)

    def error(self, outputs: Floats) -> Floats:
        """The share of wrong signs with a hinge, or else the mean squared miss in V². Unknown outputs are left out."""
        is_hinge = self.loss == "hinge"
        return known_mean(np.heaviside(-outputs * self.targets, 1.0) if is_hinge else (outputs - self.targets) ** 2)
