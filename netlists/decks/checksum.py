"""The line by which `--out` tells a deck that is as we wrote it from one that its user has edited."""

import hashlib
import os
from pathlib import Path

from circuits.exceptions import InputError

_TITLE = "* clln-lab "
_MARK = "* Checksum, so that --out never replaces an edited deck: "


def closed(text: str) -> str:
    """`text`, which ends its last line, with the checksum and `.end`. The title is no part of the circuit."""
    checksum = hashlib.sha256(text.partition("\n")[2].encode()).hexdigest()[:16]
    return f"{text}{_MARK}{checksum}\n.end\n"


def require_replaceable(path: Path) -> None:
    """Refuse a file that holds anything but an unchanged deck of ours."""
    try:
        if not (os.path.isfile(path) and path.stat().st_size):  # noqa: PTH113, which never raises.
            return
        with path.open(encoding="utf-8", errors="replace") as file:
            text = _TITLE + file.read() if file.read(len(_TITLE)) == _TITLE else ""
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Choose another --out.") from error
    if text != closed(text.rpartition(_MARK)[0]):
        cause = "was edited, or is from an earlier release" if text else "is not a deck that this command wrote"
        raise InputError(f"{path} {cause}, so it is kept. Rename it, or choose another --out.")
