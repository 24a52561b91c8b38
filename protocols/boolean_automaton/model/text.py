"""The text as bytes: reading it, showing it, and the byte-frequency baseline."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from circuits.checks import require_count
from circuits.exceptions import InputError
from protocols.boolean_automaton.settings import SHORTEST_TEXT

Text: TypeAlias = NDArray[np.uint8]

BYTES = 256
MAX_BYTES = 100_000_000
SAMPLE = Path(__file__).with_name("sample.xml")


def read_start(path: Path, count: int) -> bytes:
    """At most `count` bytes, however large the file."""
    try:
        with Path(path).open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give the path of a readable file.") from error


def read_text(path: Path | None = None, length: int = 1024) -> Text:
    """The first `length` bytes of the file at `path`, or of the bundled sample, as uint8."""
    if length < 2:
        raise InputError(f"length is {length}, but a text needs at least two bytes.")
    require_count("length", length, 2, MAX_BYTES)
    content = read_start(path or SAMPLE, length)
    name = path or "The bundled sample"
    if not content:
        raise InputError(f"{name} is empty. Give --text a file of at least {length} bytes.")
    if len(content) < length:
        shorter = f", or pass --length {len(content)}" if len(content) >= SHORTEST_TEXT else ""
        raise InputError(
            f"{name} is too short: it holds {len(content)} bytes and --length is {length}. "
            f"Give --text a longer file{shorter}."
        )
    if len(set(content)) == 1:
        raise InputError(
            f"The first {length} bytes of {name} are all {spell(content[:1])}, which leaves nothing to predict. "
            "Give --text another file, or raise --length."
        )
    return as_text(content)


def as_text(text: Text | bytes) -> Text:
    """Bytes as the kernels take them. Wider values would index past the weights."""
    array = np.frombuffer(text, np.uint8) if isinstance(text, bytes) else np.asarray(text)
    if array.dtype != np.uint8 or array.ndim != 1:
        raise InputError(f"A text is bytes or a row of uint8 values, not {array.dtype} of shape {array.shape}.")
    require_count("The number of bytes in the text", len(array), 0, MAX_BYTES)
    return np.require(array, requirements=["C", "W"])


def spell(content: bytes) -> str:
    """Bytes in quotes, with everything but printable ASCII escaped."""
    return repr(content)[1:]


def first_half(text: Text) -> Text:
    """All that a held-out comparison may fit or tune on."""
    return text[: len(text) // 2]


def held_out(losses: NDArray[np.floating]) -> float:
    """The mean of a whole text's losses over the predictions made in its second half."""
    return float(losses[(len(losses) + 1) // 2 :].mean())


def byte_shares(text: Text, pseudocount: float = 0.5) -> NDArray[np.float64]:
    counts = np.bincount(text, minlength=BYTES) + pseudocount
    return counts / counts.sum()


def unigram_scores(text: Text) -> dict[str, float]:
    """Bits per character from byte frequencies alone: exact ones in sample, smoothed ones out of it."""
    return {
        "bpc": float(-np.log2(byte_shares(text[1:], 0)[text[1:]]).mean()),
        "held_out_bpc": held_out(-np.log2(byte_shares(first_half(text))[text[1:]])),
    }
