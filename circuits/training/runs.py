"""One run, and the random streams that its identity keys."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits.arrays import Floats
from circuits.checks import finite_array, require_count, require_kind, require_number
from circuits.exceptions import InputError
from circuits.hardware.parts import IDEAL_PARTS, Chip, Parts
from circuits.learning.conditions import Condition
from circuits.learning.tasks import Task
from circuits.network.graph import Network

Exposure = float | Sequence[float] | Floats | Callable[[int], float]
"""Seconds: one value, a value for each epoch, or a function of the epoch, counted from 0."""

_GATES, _CHIP, _NOISE, _DRIFT = range(4)


@dataclass(frozen=True, eq=False)
class Run:
    """One task on one chip. `train` makes these from tasks; pass your own where runs differ in more than that.

    What is left as None comes from the arguments of `train`.

    Attributes:
        task: What it is taught.
        draw: Which chip it draws from its parts, counted from 0.
        parts: The sizes of its component errors, or its chip.
        gates: Its initial gates in V, one or one for each edge.
        exposure: The length of its windows in seconds, or a schedule as in `train`.
        tags: Further columns for `Training.to_frame`.
        first_task: After a change of task, the name of the task that keys this run's chip and initial gates.
    """

    task: Task
    draw: int = 0
    parts: Parts | Chip | None = None
    gates: Floats | None = None
    exposure: Exposure | None = None
    tags: Mapping[str, Any] = field(default_factory=dict)
    first_task: str | None = None

    def check(self, network: Network) -> None:
        """Refuse a run that is incomplete, or does not fit `network`."""
        require_kind("A run's task", self.task, Task, "a Task(inputs, targets)")
        require_count("draw", self.draw)
        if self.exposure is None:
            raise InputError("No exposure was given. Pass the length of a learning window in seconds, such as 0.01.")
        self.exposures(range(0))
        require_kind("tags", self.tags, Mapping, "a dict from column names to values")
        task = self.task
        if (task.inputs.shape[1], task.targets.shape[1]) != (len(network.sources), len(network.outputs)):
            raise InputError(
                f"Task {task.name!r} has {task.form}, but the network has {len(network.sources)} varying sources "
                f"and {len(network.outputs)} outputs."
            )
        require_kind("parts", self.parts, Parts | Chip | None, "Parts, such as BOARD_PARTS, or a Chip")
        if isinstance(self.parts, Chip):
            check_chip(network, self.parts)
        if self.gates is not None:
            gates, (low, high) = check_gates(network, self.gates), network.gate_ranges.T
            if len(outside := np.flatnonzero(network.plastic & ((gates < low) | (gates > high)))):
                raise InputError(
                    f"Gate {outside[0]} starts at {gates[outside[0]]} V, outside the element's gate_range of "
                    f"{low[outside[0]]} to {high[outside[0]]} V."
                )

    def exposures(self, epochs: range) -> Floats:
        """Seconds: the length of the windows in each of `epochs`, or one length if it is constant."""
        exposure = self.exposure
        if callable(exposure):
            seconds = finite_array("The exposure schedule", [exposure(epoch) for epoch in epochs], (None,))
        elif isinstance(exposure, Real | str):
            require_number("exposure", exposure, 0, above=True)
            return np.array([exposure], float)
        else:
            listed = finite_array("exposure", exposure, (None,))  # type: ignore[arg-type]
            if len(listed) < epochs.stop:
                raise InputError(
                    f"A list of exposures needs a value for each epoch, but has none for epoch {len(listed)}. "
                    "To compare exposures, pass a Run(task, exposure=each) for each."
                )
            seconds = listed[epochs.start : epochs.stop]
        if (seconds < 0).any():
            raise InputError(
                f"The exposure of epoch {epochs[seconds.argmin()]} is {seconds.min()}, but must be at least 0."
            )
        return seconds

    def initial_gates(self, network: Network, seed: int) -> Floats:
        """V, for each edge of `network`: the given gates, or the task's draw from `seed`, which all its chips share."""
        if self.gates is not None:
            return network.nearest_gates(check_gates(network, self.gates))
        mean, spread = network.per_edge(lambda element: (element.initial_gate, element.initial_spread)).T
        pattern = np.arange(network.edge_count) if network.gate_pattern is None else network.gate_pattern
        random = np.random.default_rng(_stream(self.first_task or self.task.name, seed, _GATES))
        drawn = mean + spread * random.standard_normal(pattern.max() + 1)[pattern]
        return network.nearest_gates(np.clip(drawn, *network.gate_ranges.T))

    def chip(self, network: Network, seed: int, condition: Condition | None = None) -> Chip:
        """The given chip, or this task's draw for `network` from `seed`, with the errors that `condition` keeps."""
        chip = self.parts or IDEAL_PARTS
        if condition and condition.errors == "none":
            chip = chip.without_errors()
        if isinstance(chip, Parts):
            stream = _stream(self.first_task or self.task.name, seed, _CHIP, network.edge_count, self.draw)
            chip = chip.draw(network.edge_count, stream)
        return chip.as_single_copy() if condition and condition.correction.single_copy else chip

    def drift_keys(self, network: Network, seed: int, count: int) -> NDArray[np.int64]:
        """`count` keys from `seed` for the drift on `network`. Like the chip, they stay through a change of task."""
        stream = _stream(self.first_task or self.task.name, seed, _DRIFT, network.edge_count, self.draw)
        return stream.generate_state(count, np.uint64).view(np.int64)

    def noise_keys(self, network: Network, seed: int, count: int) -> NDArray[np.int64]:
        """`count` keys from `seed` for this run's noise on `network`."""
        stream = _stream(self.task.name, seed, _NOISE, network.edge_count, self.draw)
        return stream.generate_state(count, np.uint64).view(np.int64)


def _stream(task_name: str, seed: int, *purpose: int) -> np.random.SeedSequence:
    task = int.from_bytes(hashlib.sha256(task_name.encode()).digest()[:8])
    return np.random.SeedSequence(seed, spawn_key=(task, *purpose))


def check_gates(network: Network, gates: Floats | float) -> Floats:
    """One finite voltage for each edge; a single number serves them all."""
    return finite_array(
        "gates", np.full(network.edge_count, gates) if np.isscalar(gates) else gates, (network.edge_count,)
    )


def check_chip(network: Network, chip: Chip) -> None:
    if not isinstance(chip, Chip):
        raise InputError(f"Expected a Chip, such as BOARD_PARTS.draw(network.edge_count), but got {chip!r}.")
    if chip.edge_count != network.edge_count:
        raise InputError(f"The chip has {chip.edge_count} edges, but the network has {network.edge_count}.")
