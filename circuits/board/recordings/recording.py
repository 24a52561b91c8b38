"""One run of a board, with what was measured at its checkpoints."""

import dataclasses
import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from circuits.arrays import Floats
from circuits.board.recordings.experiment import Experiment, Integers, whole_array
from circuits.checks import finite_array, require_count
from circuits.exceptions import InputError


@dataclass(frozen=True, eq=False, kw_only=True)
class Recording(Experiment):
    """Only checkpoints that were measured are here. A *probe* is one reading of all nodes, for one input."""

    learning_time: Floats
    """The seconds for which windows have been open, at each checkpoint."""
    gates: Floats
    """Shape (checkpoints, edges)."""
    outputs: Floats
    """The free copy's, shape (checkpoints, samples)."""
    clamped_outputs: Floats | None = None
    """The clamped copy's under instruction, the same shape."""
    probe_checkpoints: Integers
    """The index of each probe's checkpoint."""
    probe_inputs: Floats
    """As commanded, shape (probes, sources)."""
    free_nodes: Floats
    """Shape (probes, nodes)."""
    clamped_nodes: Floats | None = None
    """The same shape."""

    def __post_init__(self) -> None:
        super().__post_init__()
        checkpoints = len(self.steps)
        self._keep(probe_checkpoints=whole_array("probe_checkpoints", self.probe_checkpoints, (None,), checkpoints))
        probes, nodes = len(self.probe_checkpoints), self.layout.node_count
        require_count("The number of probes", probes, 1)
        shapes = {
            "learning_time": (checkpoints,),
            "gates": (checkpoints, len(self.edges)),
            "outputs": (checkpoints, len(self.inputs)),
            "probe_inputs": (probes, len(self.sources)),
            "free_nodes": (probes, nodes),
        }
        for name, like in (("clamped_outputs", "outputs"), ("clamped_nodes", "free_nodes")):
            if getattr(self, name) is not None:
                shapes[name] = shapes[like]
        self._keep(**{name: finite_array(name, getattr(self, name), shape) for name, shape in shapes.items()})
        if (np.diff(self.learning_time) < 0).any():
            raise InputError("learning_time falls between two checkpoints, but must count from the start of the run.")
        if not (self.gates.any(axis=1).all() and self.free_nodes.any(axis=1).all()):
            raise InputError("A row of gates or free_nodes is all zeros. Leave out what was not measured.")

    @cached_property
    def digest(self) -> str:
        """Equal for two copies of one recording, whatever their names."""
        values = (getattr(self, field.name) for field in dataclasses.fields(self) if field.name != "name")
        return hashlib.sha256(b"".join(np.asarray(each).tobytes() for each in values if each is not None)).hexdigest()
