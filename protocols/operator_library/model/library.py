"""A library of operators, and the decomposition of trajectories by replay."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from circuits.checks import require_count
from circuits.exceptions import InputError
from circuits.io import files
from numba_kernels.operator_library.replay import replay_errors
from protocols.operator_library.model.episodes import Episodes, Floats, Indices, Stack, Trajectories, unit
from protocols.operator_library.model.limits import MAX_GAIN, MAX_VALUES, count_compounds
from protocols.operator_library.model.world import COUPLING, GAIN, compounds

# Multiply-adds in one call of the kernel: a few hundredths of a second, so that threads share work and Ctrl-C is heard.
_CHUNK_WORK = 2**29
# Far above any trained weight, and low enough that no float32 sum in the kernels overflows.
_LARGEST_VALUE = 1e9


def transposed(matrices: Floats) -> Floats:
    """Between the model's notation, where states are rows, and the kernels', where they are columns."""
    return np.array(matrices.mT, np.float32, order="C")


def check_decomposable(episodes: Episodes, dimensions: int, slots: int, depth: int) -> None:
    if episodes.dimensions != dimensions:
        raise InputError(
            f"The trajectories to decompose have {episodes.dimensions} dimensions, but the library takes {dimensions}."
        )
    if len(episodes) * (count := count_compounds(slots, depth)) > MAX_VALUES:
        raise InputError(
            f"{len(episodes):,} episodes × {count:,} compounds is above the limit of {MAX_VALUES:,} errors. "
            "Decompose the episodes in parts."
        )


@dataclass(frozen=True)
class Decomposition:
    """`errors[e, c]` is the mean squared error of replaying episode e with the slots `compounds[c]`, in that order."""

    compounds: Indices
    errors: Floats

    @property
    def best(self) -> Indices:
        """Each episode's row of `compounds`."""
        return self.errors.argmin(axis=1)

    @property
    def slots(self) -> Indices:
        """Each episode's slots, (episodes, depth), with the first applied first."""
        return self.compounds[self.best]

    def to_frame(self) -> pd.DataFrame:
        """One row an episode: its slots, their error, and the error of the next best compound."""
        alone = len(self.compounds) == 1
        return pd.DataFrame(
            {
                "episode": np.arange(len(self.errors)),
                **{f"slot_{position}": slots for position, slots in enumerate(self.slots.T, 1)},
                "error": self.errors.min(axis=1),
                "runner_up_error": np.nan if alone else np.partition(self.errors, 1, axis=1)[:, 1],
            }
        )


@dataclass(frozen=True)
class Library:
    """Slot k maps a state s to unit(tanh(gain·(sW + coupling·mean(s)V))), with (W, V) = `matrices[k]`.

    With `encoders` (heads, observed dimensions, dimensions), the state of an observation x is unit(xE).
    """

    matrices: Floats
    gain: float = GAIN
    coupling: float = COUPLING
    encoders: Floats | None = None

    def __post_init__(self) -> None:
        for name, values in self.arrays().items():
            if values.dtype.kind not in "fiu":
                raise InputError(f"{name} holds {values.dtype} values, but needs real numbers.")
            if not (np.abs(values) <= _LARGEST_VALUE).all():
                raise InputError(f"{name} holds NaN or infinity, or a value beyond ±{_LARGEST_VALUE:g}.")
            if name in ("matrices", "encoders"):
                object.__setattr__(self, name, values)
        shape = self.matrices.shape
        if len(shape) != 4 or shape[1:3] != (2, shape[3]) or 0 in shape:
            raise InputError(f"matrices has shape {shape}, but needs (slots, 2, dimensions, dimensions).")
        if self.encoders is not None and (self.encoders.shape[2:] != shape[3:] or self.encoders.size == 0):
            raise InputError(f"encoders has shape {self.encoders.shape}, but needs (heads, observed, {shape[3]}).")
        if not 0 < self.gain <= MAX_GAIN:
            raise InputError(f"gain is {self.gain}, but must be above 0 and at most {MAX_GAIN}.")

    def decompose(
        self, trajectories: Trajectories, *, depth: int = 2, free_replay: bool = False, threads: int = 1
    ) -> Decomposition:
        """Score every sequence of `depth` distinct slots on every episode, under the head that suits it best.

        `trajectories` is (episodes, frames, entities, dimensions), or a list of episodes, shared among `threads`.
        Each frame is predicted from the observed one before it. With `free_replay`, all follow from frame 0 alone,
        which is the published test and a harder one, since noise compounds.
        """
        episodes = Episodes.of(trajectories)
        observed = self.matrices.shape[-1] if self.encoders is None else self.encoders.shape[1]
        check_decomposable(episodes, observed, len(self.matrices), depth)
        require_count("threads", threads, 1, 1024)
        candidates = compounds(len(self.matrices), depth)
        matrices, errors = transposed(self.matrices), np.empty((len(episodes), len(candidates)))
        constants = float(self.gain), float(self.coupling)

        def score(chunk: Stack) -> None:
            span = chunk.states.shape[1] - 1 if free_replay else 1
            views = [chunk.states] if self.encoders is None else (unit(chunk.states @ head) for head in self.encoders)
            by_head = [
                replay_errors(matrices, *constants, np.ascontiguousarray(states, np.float32), candidates, span)
                for states in views
            ]
            errors[chunk.places] = np.min(by_head, axis=0)

        chunks = [chunk for stack in episodes.stacks for chunk in _chunks(stack, candidates.size)]
        with ThreadPoolExecutor(threads) as pool:
            list((map if threads == 1 else pool.map)(score, chunks))
        return Decomposition(candidates, errors)

    def arrays(self) -> dict[str, Floats]:
        """The fields by name."""
        return {name: np.asarray(values) for name, values in vars(self).items() if values is not None}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Floats]) -> Self:
        """From `arrays` named as the fields are."""
        return cls(arrays["matrices"], float(arrays["gain"]), float(arrays["coupling"]), arrays.get("encoders"))

    def save(self, path: Path | str) -> None:
        """Write an .npz file at `path`."""
        files.write_npz(path, self.arrays())

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read the .npz file at `path`, from `save` or from the command."""
        arrays = files.read_npz(Path(path), "Give the library.npz of an earlier fit.")
        if not {"matrices", "gain", "coupling"} <= set(arrays):
            raise InputError(f"{path} is not a saved library: its arrays are {list(arrays)}.")
        try:
            return cls.from_arrays(arrays)
        except (TypeError, ValueError) as error:
            raise InputError(f"{path} is not a usable library: {error}") from error


def _chunks(stack: Stack, applications: int) -> list[Stack]:
    work = stack.states[0].size * stack.states.shape[-1] * applications
    size = 16 * (1 + _CHUNK_WORK // (16 * work))  # Whole vectors, on any processor.
    return [Stack(stack.states[i : i + size], stack.places[i : i + size]) for i in range(0, len(stack.places), size)]
