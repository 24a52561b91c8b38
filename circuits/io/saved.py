"""Save and load trainings, and networks with their gates and chip."""

from collections.abc import Sequence
from pathlib import Path

from circuits.arrays import Floats
from circuits.checks import require_count, require_kind
from circuits.exceptions import InputError
from circuits.hardware.parts import Chip
from circuits.io import files, records
from circuits.io.schema import FORMAT
from circuits.io.schema import SavedNetwork as SavedNetwork
from circuits.network.graph import Network
from circuits.training.results import Training
from circuits.training.runs import check_chip, check_gates

_REMEDY = "Give a file from save_training or save_network."


def save_training(path: str | Path, training: Training) -> None:
    """Store all that `resume` needs, except the code of a rule or an exposure schedule of your own.

    Args:
        path: The file to write. It may replace an earlier save, and nothing else.
        training: What `train` or `resume` returned.
    """
    require_kind("training", training, Training, "one training, as train() returns it")
    files.write_npz(path, records.to_arrays(training), FORMAT)


def load_training(
    path: str | Path,
    *,
    rule: records.Function | None = None,
    exposure: records.Function | Sequence[records.Function] | None = None,
) -> Training:
    """Open what `save_training` stored, in this release or an earlier one.

    Args:
        path: The file.
        rule: A rule of your own that the training used. It is needed only in order to resume.
        exposure: The same for an exposure that was a function of the epoch. If the runs had several, list each once,
            in the order of the runs.
    """
    training = _read(path, {"rule": rule, "exposure": exposure})
    if not isinstance(training, Training):
        raise InputError(f"{path} holds a network and no training. Open it with load_network.")
    return training


def save_network(
    path: str | Path, network: Network, *, gates: Floats | float | None = None, chip: Chip | None = None
) -> None:
    """Store a network with its elements.

    Args:
        path: The file to write. It may replace an earlier save, and nothing else.
        network: The network.
        gates: V, one or one for each edge.
        chip: The errors of one chip.
    """
    files.write_npz(path, _network_arrays(network, gates, chip), FORMAT)


def network_bytes(network: Network, *, gates: Floats | float | None = None, chip: Chip | None = None) -> bytes:
    """The file that `save_network` writes, for a results folder."""
    return files.npz_bytes(_network_arrays(network, gates, chip), FORMAT)


def _network_arrays(network: Network, gates: Floats | float | None, chip: Chip | None) -> files.Arrays:
    require_kind("network", network, Network, "a Network, such as training.network")
    if chip is not None:
        check_chip(network, chip)
    return records.to_arrays(SavedNetwork(network, None if gates is None else check_gates(network, gates), chip))


def load_network(path: str | Path, *, run: int = 0) -> SavedNetwork:
    """Open what `save_network` stored, or one run of what `save_training` stored.

    Args:
        path: The file.
        run: The run's index, if the file holds a training.
    """
    saved = _read(path, {})
    require_count("run", run, 0, len(saved.runs) - 1 if isinstance(saved, Training) else 0)
    if isinstance(saved, SavedNetwork):
        return saved
    if saved.status[run] not in ("ok", "interrupted"):
        raise InputError(f"Run {run} of {path} failed ({saved.status[run]}), so it has no gates. Choose another run.")
    return SavedNetwork(saved.network, saved.gates[run], saved.chip(run))


def _read(path: str | Path, own: records.OwnFunctions) -> Training | SavedNetwork:
    arrays = files.read_arrays(path, _REMEDY)
    version = files.check_format(path, arrays.get("format"), _REMEDY, FORMAT)
    if "objects" not in arrays:
        raise InputError(f"{path} holds no training or network. {_REMEDY}")
    try:
        saved = records.from_arrays(arrays, version, own)
        if not isinstance(saved, Training | SavedNetwork):
            raise ValueError("it ends early")
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is from a later clln-lab ({error!r}). {_REMEDY}") from error
    return saved
