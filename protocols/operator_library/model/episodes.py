"""Unlabelled trajectories: checked once, and grouped by shape."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from circuits.exceptions import InputError
from circuits.io import files
from protocols.operator_library.model.limits import MAX_DIMENSIONS, MAX_VALUES

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.intp]

_AXES = ("episodes", "frames", "entities", "dimensions")


def unit(rows: Floats) -> Floats:
    return rows / np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]


@dataclass(frozen=True)
class Stack:
    """Episodes of one shape, (episodes, frames, entities, dimensions), and the place of each in the whole set."""

    states: Floats
    places: Indices


@dataclass(frozen=True)
class Episodes:
    """Trajectories that share their dimensions, but may differ in frames and entities. They carry no labels.

    `stacks` holds them in groups of one shape.
    """

    stacks: tuple[Stack, ...]

    @classmethod
    def of(cls, trajectories: "Trajectories") -> "Episodes":
        """From `trajectories`: an array (episodes, frames, entities, dimensions), or a list of single episodes."""
        if isinstance(trajectories, Episodes):
            return trajectories
        if isinstance(trajectories, str | Path):
            raise InputError(f"The trajectories are the name {str(trajectories)!r}. Open a file with Episodes.read.")
        if isinstance(trajectories, Sequence):
            return cls.from_named({f"trajectories[{i}]": one for i, one in enumerate(trajectories)}, _AXES[1:])
        return cls.from_named({"trajectories": trajectories})

    @classmethod
    def from_named(cls, arrays: Mapping[str, ArrayLike], axes: tuple[str, ...] = _AXES) -> Self:
        """The episodes of all `arrays` in order, whose `axes` have these names. Errors name the array at fault."""
        if not arrays:
            raise InputError("There are no trajectories. Give at least one episode.")
        checked = {name: _checked(name, array, axes) for name, array in arrays.items()}
        first, dimensions = next((name, states.shape[-1]) for name, states in checked.items())
        by_shape, count = defaultdict(list), 0
        for name, states in checked.items():
            if states.shape[-1] != dimensions:
                raise InputError(f"{name} has {states.shape[-1]} dimensions, but {first} has {dimensions}.")
            by_shape[states.shape[1:]].append((states, np.arange(count, count + len(states))))
            count += len(states)
        return cls(tuple(Stack(*map(np.concatenate, zip(*parts, strict=True))) for parts in by_shape.values()))

    @classmethod
    def read(cls, path: Path | str) -> Self:
        """The arrays of the .npz file at `path` whose names start with "trajectories", or all of them if none does."""
        arrays = files.read_arrays(Path(path), "Give numeric arrays saved by numpy.savez.", 8 * MAX_VALUES)
        if not arrays:
            raise InputError(f"{path} holds no arrays. Save the trajectories with numpy.savez.")
        names = [name for name in arrays if name.startswith("trajectories")] or list(arrays)
        return cls.from_named({f"{name!r} in {path}": arrays[name] for name in names})

    @property
    def dimensions(self) -> int:
        return self.stacks[0].states.shape[-1]

    def __len__(self) -> int:
        return sum(len(stack.places) for stack in self.stacks)

    def __getitem__(self, place: int) -> Floats:
        """One episode, (frames, entities, dimensions)."""
        for stack in self.stacks:
            for row in np.flatnonzero(stack.places == place):
                return stack.states[row]
        raise IndexError(f"There is no episode {place} among {len(self)}.")

    def __iter__(self) -> Iterator[Floats]:
        by_place = {place: one for stack in self.stacks for place, one in zip(stack.places, stack.states, strict=True)}
        return (by_place[place] for place in sorted(by_place))


Trajectories: TypeAlias = Episodes | NDArray[Any] | Sequence[ArrayLike]


def _checked(name: str, array: ArrayLike, axes: tuple[str, ...]) -> Floats:
    """`array` as float32 with four axes and rows of unit length: the model sees directions only."""
    try:
        states = np.asarray(array)
    except ValueError as error:
        raise InputError(f"{name} is ragged. Within an episode, every frame needs the same shape.") from error
    if states.ndim != len(axes):
        raise InputError(f"{name} has shape {states.shape}, but needs the {len(axes)} axes ({', '.join(axes)}).")
    if states.dtype.kind not in "fiub":
        raise InputError(f"{name} holds {states.dtype} values, but needs real numbers.")
    for axis, size in zip(axes, states.shape, strict=True):
        if size < (least := 2 if axis in ("frames", "dimensions") else 1):
            raise InputError(f"{name} has shape {states.shape}, but needs at least {least} along its {axis} axis.")
    if states.shape[-1] > MAX_DIMENSIONS:
        raise InputError(f"{name} has {states.shape[-1]} dimensions, but the limit is {MAX_DIMENSIONS}.")
    # In float64, so that no physical unit overflows or vanishes before it is divided out.
    states = states.astype(float, copy=False)
    lengths = np.sqrt(np.einsum("...i,...i->...", states, states))[..., None]
    if not np.isfinite(lengths).all():
        index = np.argwhere(~(np.abs(states) < 1e150))[0].tolist()
        raise InputError(f"{name} holds {states[tuple(index)]} at {index}. Every value must be finite, below 1e150.")
    if not lengths.all():
        index = np.argwhere(lengths == 0)[0, :-1].tolist()
        raise InputError(f"{name} is all zero at {index}, which has no direction. Leave padding out.")
    return np.divide(states, lengths, out=np.empty(states.shape, np.float32)).reshape(-1, *states.shape[-3:])
