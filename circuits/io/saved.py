"""Save and load trainings, and networks with their gates and chip.

A file is an .npz of `format`, `objects` (JSON) and two flat arrays, `floats` and `integers`. Each object refers to
earlier ones by position, so a task or chip that many runs share is stored once.
"""

import dataclasses
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.checks import require_count, require_memory
from circuits.devices.elements import Resistor, Transistor
from circuits.exceptions import InputError
from circuits.hardware.parts import Chip, Parts
from circuits.learning.clamps import Clamp
from circuits.learning.conditions import CONDITIONS, Condition
from circuits.learning.corrections import Correction
from circuits.learning.tasks import Task
from circuits.network.graph import Difference, Network
from circuits.training.results import Procedure, State, Training
from circuits.training.runs import Run, check_chip, check_gates
from numba_kernels.corrections import Edge, Rule

FORMAT = 1


class SavedNetwork(NamedTuple):
    network: Network
    gates: Floats | None
    """V, for each edge."""
    chip: Chip | None


# Loading builds nothing but these.
_KINDS: dict[str, Any] = {
    kind.__name__: kind
    for kinds in (
        (SavedNetwork, Network, Difference, Resistor, Transistor, Chip, Parts),
        (Training, State, Run, Task, Procedure, Condition, Clamp, Correction),
    )
    for kind in kinds
}
_RULES = {each.correction.rule.__name__: each.correction.rule for each in CONDITIONS.values()}


def save_training(path: str | Path, training: Training) -> None:
    """Store all that `resume` needs, except the code of a correction rule of your own."""
    _write(Path(path), training)


def load_training(path: str | Path, *, rule: Rule | None = None) -> Training:
    """A training that used a correction rule of your own needs it again as `rule`, but only in order to resume."""
    training = _read(Path(path), rule)
    if not isinstance(training, Training):
        raise InputError(f"{path} holds a network and no training. Open it with load_network.")
    return training


def save_network(
    path: str | Path, network: Network, *, gates: Floats | float | None = None, chip: Chip | None = None
) -> None:
    """Store a network with its element and, if given, its gates and the errors of one chip."""
    if chip is not None:
        check_chip(network, chip)
    _write(Path(path), SavedNetwork(network, None if gates is None else check_gates(network, gates), chip))


def load_network(path: str | Path, *, run: int = 0) -> SavedNetwork:
    """What `save_network` stored, or one run of what `save_training` stored."""
    saved = _read(Path(path), None)
    require_count("run", run, 0, len(saved.runs) - 1 if isinstance(saved, Training) else 0)
    if isinstance(saved, SavedNetwork):
        return saved
    if saved.status[run] != "ok":
        raise InputError(f"Run {run} of {path} failed ({saved.status[run]}), so it has no gates. Choose another run.")
    return SavedNetwork(saved.network, saved.gates[run], saved.chip(run))


class _Encoder:
    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.pools: dict[str, list[Any]] = {"floats": [np.empty(0)], "integers": [np.empty(0, np.int64)]}
        self._sizes = dict.fromkeys(self.pools, 0)
        self._seen: dict[int, dict[str, Any]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if type(value) in _KINDS.values() or (isinstance(value, np.ndarray) and value.dtype.kind in "fiu"):
            if id(value) not in self._seen:
                self._seen[id(value)] = self._array(value) if isinstance(value, np.ndarray) else self._object(value)
            return self._seen[id(value)]
        if isinstance(value, Mapping):
            return {"pairs": [[self.encode(key), self.encode(item)] for key, item in value.items()]}
        if isinstance(value, tuple | list):
            return [self.encode(item) for item in value]
        if isinstance(value, Condition | Network | Task | Parts | Chip | Resistor | Transistor | Correction | Clamp):
            raise InputError(f"A {type(value).__name__} cannot be saved, because it is a subclass of your own.")
        return str(value)  # Only node labels and tags can be of other types.

    def _array(self, array: Any) -> dict[str, Any]:
        pool = "floats" if array.dtype.kind == "f" else "integers"
        self.pools[pool].append(array.ravel())
        self._sizes[pool] += array.size
        return {"pool": pool, "start": self._sizes[pool] - array.size, "shape": array.shape}

    def _object(self, value: Any) -> dict[str, Any]:
        names = getattr(value, "_fields", None) or [field.name for field in dataclasses.fields(value)]
        fields = {name: self.encode(getattr(value, name)) for name in names}
        if isinstance(value, Correction):
            fields["rule"] = {"rule": value.rule.__name__, "own": value.rule not in _RULES.values()}
        self.objects.append({"kind": type(value).__name__, "fields": fields})
        return {"object": len(self.objects) - 1}


def _write(path: Path, value: Training | SavedNetwork) -> None:
    encoder = _Encoder()
    encoder.encode(value)
    arrays: dict[str, Any] = {
        name: np.concatenate(parts, dtype=parts[0].dtype) for name, parts in encoder.pools.items()
    }
    arrays["objects"] = np.frombuffer(json.dumps(encoder.objects).encode(), np.uint8)
    write_arrays(path, {"format": FORMAT, **arrays})


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Leave either the old file or the whole new .npz."""
    partial = path.parent / f".{path.name}.{os.getpid()}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if partial.exists():
            partial.unlink()


def require_room(path: Path) -> None:
    """Refuse an .npz whose arrays would not fit in memory."""
    with zipfile.ZipFile(path) as archive:
        require_memory(f"Loading {path}", sum(each.file_size for each in archive.infolist()), "Use a larger machine.")


def _read(path: Path, rule: Rule | None) -> Training | SavedNetwork:
    try:
        require_room(path)
        with np.load(path) as stored:
            if (version := int(stored["format"])) != FORMAT:
                raise InputError(f"{path} has format {version}, but this clln-lab reads {FORMAT}. Upgrade clln-lab.")
            pools = {name: stored[name] for name in ("floats", "integers")}
            records = json.loads(stored["objects"].tobytes())
        return _decode(records, pools, rule)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is not from save_training or save_network ({error}).") from error


def _decode(records: list[dict[str, Any]], pools: Mapping[str, Any], rule: Rule | None) -> Training | SavedNetwork:
    objects: list[Any] = []

    def decode(value: Any) -> Any:
        match value:
            case list():
                return tuple(map(decode, value))
            case {"object": position}:
                return objects[position]
            case {"pool": pool, "start": start, "shape": shape}:
                return pools[pool][start : start + int(np.prod(shape))].reshape(shape)
            case {"pairs": pairs}:
                return dict(decode(pairs))
            case {"rule": name, "own": own}:
                return _own_rule(name, rule) if own else _RULES[name]
        return value

    for record in records:
        objects.append(_KINDS[record["kind"]](**{name: decode(value) for name, value in record["fields"].items()}))
    if not isinstance(objects[-1], Training | SavedNetwork):
        raise ValueError("it ends early")
    return objects[-1]


def _own_rule(name: str, rule: Rule | None) -> Rule:
    def absent(edge: Edge) -> float:
        raise InputError(f"This training used your own rule. To resume it, use load_training(path, rule={name}).")

    absent.__name__ = name
    if rule is not None and rule.__name__ != name:
        raise InputError(f"The training used the rule {name}, but rule is {rule.__name__}.")
    return rule or absent
