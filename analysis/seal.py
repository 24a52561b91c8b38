"""The seal: selected weights, fixed under one hash before a study touches its held-out data.

It guards against accidents and second thoughts, not forgery: anyone can compute a new hash.
"""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from analysis import files
from analysis.folder import ResultsFolder
from circuits.exceptions import InputError

SEAL_FILE = "seal.json"


@dataclass(frozen=True)
class Selection:
    """The `weights` that a run kept at step `selected`, and the `trace` of its validation loss at each of `steps`."""

    weights: Mapping[str, NDArray[np.float64]]
    steps: NDArray[np.int64]
    trace: NDArray[np.float64]
    selected: int


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _hashes(runs: Mapping[str, Any], protocol: Mapping[str, Any], sources: Mapping[str, str]) -> dict[str, Any]:
    return {
        "runs": {name: _digest(run) for name, run in runs.items()},
        "protocol": _digest(protocol),
        "sources": _digest(sources),
    }


def _source_hashes(sources: Mapping[str, Path]) -> dict[str, str]:
    return {name: files.digest(path) for name, path in sources.items()}


def _changed(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    return [name for name in {**first, **second} if first.get(name) != second.get(name)]


def _refuse(path: Path, cause: str, names: Collection[str]) -> None:
    if names:
        listed = ", ".join(list(names)[:5]) + (", …" if len(names) > 5 else "")
        raise InputError(f"The seal {path} is refused: {cause} ({listed}). Restore that, or train in another folder.")


@dataclass(frozen=True)
class Seal:
    """A seal whose hashes hold.

    Attributes:
        path: Its file.
        runs: What each run selected, by name.
        protocol: The settings.
        sources: The SHA-256 of each source file, by name.
        sealed_at: The time of sealing.
        sha256: The hash over all of these but the path.
    """

    path: Path
    runs: Mapping[str, Selection]
    protocol: Mapping[str, Any]
    sources: Mapping[str, str]
    sealed_at: str
    sha256: str

    @classmethod
    def close(
        cls,
        folder: ResultsFolder,
        runs: Mapping[str, Selection],
        protocol: Mapping[str, Any],
        sources: Mapping[str, Path],
    ) -> Self:
        """Seal `runs` in `folder`, with the settings in `protocol` and the files in `sources`.

        A seal that is already there is kept, and must hold these same runs.
        """
        path = folder.path / SEAL_FILE
        content = files.plain({"runs": runs, "protocol": protocol, "sources": _source_hashes(sources)})
        hashes = _hashes(**content)
        if path.exists():
            sealed = files.plain(cls.read(folder.path).runs)
            _refuse(path, "the trained runs differ from the sealed ones", _changed(sealed, content["runs"]))
        # Kept outside the seal too, so that deleting it does not let other weights in.
        folder.pin("sealed runs", _digest(hashes["runs"]))
        if not path.exists():
            sealed_at = datetime.now(UTC).isoformat(timespec="seconds")
            header = {"format": files.FORMAT, "sealed_at": sealed_at, "hashes": hashes}
            folder.write(SEAL_FILE, files.json_bytes({"sha256": _digest(header), **header, **content}))
        return cls.read(folder.path)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read a folder's seal, refusing one that was altered. Its sources may be those of an earlier release."""
        path = Path(folder) / SEAL_FILE
        if not path.is_file():
            raise InputError(f"{folder} has no {SEAL_FILE}. Name the results folder of a study that finished training.")
        stored = files.read_json(path)
        try:
            header = {key: stored[key] for key in ("format", "sealed_at", "hashes")}
            _refuse(path, "its overall hash does not hold", [] if _digest(header) == stored["sha256"] else ["sha256"])
            sealed, found = stored["hashes"], _hashes(stored["runs"], stored["protocol"], stored["sources"])
            _refuse(path, "a run is missing", [name for name in sealed["runs"] if name not in found["runs"]])
            _refuse(path, "a run's weights or trace were changed", _changed(sealed["runs"], found["runs"]))
            _refuse(path, "its content was changed", _changed(sealed, found))
            runs = {name: _selection(**run) for name, run in stored["runs"].items()}
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"The seal {path} is damaged ({error!r}). Restore it from a copy.") from error
        return cls(path, runs, stored["protocol"], stored["sources"], stored["sealed_at"], stored["sha256"])

    def admit(self, runs: Collection[str], protocol: Mapping[str, Any], sources: Mapping[str, Path]) -> None:
        """Call before evaluating: refuses unless all `runs` are sealed, fairly chosen, by `protocol` and `sources`."""
        _refuse(self.path, "a run is missing", [name for name in runs if name not in self.runs])
        _refuse(self.path, "a setting has changed", _changed(self.protocol, files.plain(protocol)))
        _refuse(self.path, "a source file has changed", _changed(self.sources, _source_hashes(sources)))
        unfair = [name for name, run in self.runs.items() if not _is_first_minimum(run)]
        _refuse(self.path, "a selection is not the first minimum of a finite trace", unfair)


def _selection(weights: Mapping[str, Any], steps: list[int], trace: list[float], selected: int) -> Selection:
    arrays = {name: np.array(values, float) for name, values in weights.items()}
    return Selection(arrays, np.array(steps), np.array(trace, float), selected)


def _is_first_minimum(run: Selection) -> bool:
    is_whole = len(run.trace) == len(run.steps) > 0 and np.isfinite(run.trace).all()
    return bool(is_whole and run.steps[run.trace.argmin()] == run.selected)
