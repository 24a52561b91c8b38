"""ngspice in a replaceable process, and the judgement of what it reports."""

import ctypes.util
import os
import pickle
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import warnings
import weakref
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from circuits.checks import require_number
from circuits.exceptions import InputError
from netlists.decks.dialects import ngspice_mode, stated_mode

MAX_TIMEOUT = 1e7
_INSTALL = (
    "Install it with `apt install ngspice libngspice0` or `conda install -c conda-forge ngspice`, "
    "or set NGSPICE_LIBRARY_PATH to the library's file."
)
_OTHER_MODE = "(A model written for PSpice or HSPICE may need compatibility='ps' or 'hs'.)"
# ngspice's return codes say nothing, and its error stream also carries notes on solves that succeed.
_FAULT = re.compile(r"^\s*(fatal|error|undefined parameter)|doAnalyses|aborted", re.IGNORECASE)
# These say how a solution was sought, or that a transistor was given no perimeter. None says that a result is in doubt.
_CHATTER = re.compile(
    r"^note|^using \w+|gmin step|source step|singular matrix|transient op|supplies reduced|^\W*$"
    r"|^checking parameters|P[ds] = 0 is less than W",
    re.IGNORECASE,
)
_MAX_WARNING_LINES = 40
_STOP_TIME = re.compile(r"^\.tran\s+\S+\s+([\d.]+(?:e[-+]?\d+)?)(?:\s|$)", re.IGNORECASE | re.MULTILINE)


class SimulationError(RuntimeError):
    """ngspice gave no complete result."""


class WorkerLostError(SimulationError):
    """The process crashed, or was stopped for taking too long."""


class NgspiceWarning(UserWarning):
    """ngspice ran, but had something to say about the deck, such as a model parameter that it ignored."""


def is_fault(message: str) -> bool:
    return _FAULT.search(message) is not None


@cache
def _installed_library() -> str:
    beside_python = sorted(Path(sys.prefix, "lib").glob("libngspice.*[0b]"))
    return str(beside_python[0]) if beside_python else ctypes.util.find_library("ngspice") or "libngspice.so.0"


def find_library() -> str:
    """NGSPICE_LIBRARY_PATH, or else the library of this Python's environment, or else the system's."""
    return os.environ.get("NGSPICE_LIBRARY_PATH") or _installed_library()


def _end(owner: int, process: "subprocess.Popen[bytes]", folder: str, *streams: Any) -> None:
    if os.getpid() == owner:
        process.kill()
        process.wait()
        shutil.rmtree(folder, ignore_errors=True)
    else:  # A forked child lets go of its copy, and leaves the worker to the parent.
        process.returncode = 0
    for stream in streams:
        stream.close()


class Simulator:
    """One worker process with one deck. It is closed after any fault, since ngspice may not recover from one.

    Args:
        library: The file of libngspice, or None for the installed one.
        timeout: s allowed for each request.
        compatibility: ngspice's mode for every deck; by default the one that each deck states.
    """

    def __init__(self, library: str | Path | None, timeout: float, compatibility: str | None = None) -> None:
        require_number("timeout", timeout, 0, MAX_TIMEOUT, above=True)
        self._timeout, self._mode, self._owner = timeout, ngspice_mode(compatibility), os.getpid()
        self._heard: set[str] = set()
        self._is_transient = False
        self._channel, theirs = socket.socketpair()
        # Some device models write log files into the current folder, so the worker gets one of its own.
        folder, library = tempfile.mkdtemp(prefix="clln-ngspice-"), library or find_library()
        library = Path(library).resolve() if os.sep in str(library) else library
        # With this file at hand ngspice reads no user's own, and skips a search for their home that can crash it.
        Path(folder, ".spiceinit").write_text("* No settings.\n")
        with theirs:
            # A plain subprocess, since a cluster's daemon workers may not have multiprocessing children.
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", Path(__file__).with_name("worker.py"), library, folder],
                cwd=folder,
                env=os.environ | {"SPICE_USERINIT_DIR": folder},
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._replies = self._channel.makefile("rb")
        self.close = weakref.finalize(self, _end, self._owner, self.process, folder, self._replies, self._channel)
        self._channel.settimeout(max(timeout, 60))
        if problem := self._exchange(b""):
            self.close()
            raise InputError(f"The ngspice library cannot be loaded ({problem}). {_INSTALL}")
        self._channel.settimeout(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def usable(self) -> bool:
        """False once closed, and in a forked child, whose requests would mix with its parent's."""
        return self.close.alive and self._owner == os.getpid()

    def load(self, deck: str, knobs: Sequence[str] = (), probes: Sequence[str] = ()) -> None:
        names = ([name.encode() for name in group] for group in (knobs, probes))
        self._is_transient = re.search(r"(?im)^\s*\.tran\s", deck) is not None
        self.call("load", deck.encode(), (self._mode or stated_mode(deck)).encode(), *names)

    def run(self, *commands: str) -> dict[str, NDArray[np.float64]]:
        """The vectors, by name, that ngspice's `commands` leave; without any, those of the deck's own analysis."""
        vectors = self.call("run", *(command.encode() for command in commands))
        if not vectors:
            raise SimulationError("ngspice returned no result. Does the deck have an .op, a .dc or a .tran line?")
        return {name.decode(errors="replace"): np.frombuffer(values) for name, values in vectors.items()}

    def call(self, method: str, *arguments: Any) -> Any:
        """Call a method of the worker's `Session`.

        Raises `InputError` for a deck that ngspice rejects, and `SimulationError` for an analysis that fails.
        """
        result, printed = self._exchange(pickle.dumps((self._timeout, method, arguments)))
        messages = [line.decode(errors="replace").strip() for line in printed]
        # ngspice's last resort is to run a short transient, and to call its end the operating point, settled or not.
        if not self._is_transient and any("Transient op started" in message for message in messages):
            messages.append("Error: no operating point converged.")
        if not any(map(is_fault, messages)):
            self._pass_on(messages)
            return result
        self.close()
        if method == "load" or any("not parsed" in message or "aren't any circuits" in message for message in messages):
            start = max(next(row for row, message in enumerate(messages) if is_fault(message)) - 5, 0)
            raise InputError(f"ngspice rejected the deck: {' '.join(messages[start : start + 10])} {_OTHER_MODE}")
        raise SimulationError(f"ngspice found no solution: {' '.join(messages[-4:])}")

    def _pass_on(self, messages: list[str]) -> None:
        news = [line for line in dict.fromkeys(messages) if line not in self._heard and not _CHATTER.search(line)]
        if news:
            self._heard.update(news)
            rest = [f"... and {len(news) - _MAX_WARNING_LINES} more lines."] * (len(news) > _MAX_WARNING_LINES)
            lines = ["ngspice says:", *(line[:200] for line in news[:_MAX_WARNING_LINES]), *rest]
            warnings.warn("\n".join(lines), NgspiceWarning, stacklevel=2)

    def _exchange(self, request: bytes) -> Any:
        try:
            if request:
                self._channel.sendall(request)
            return pickle.load(self._replies)
        except BaseException as error:
            # Even after Ctrl-C the worker must go: its late reply would answer the next request.
            self.close()
            if isinstance(error, TimeoutError):
                raise WorkerLostError(f"ngspice did not answer within the timeout of {self._timeout:g} s.") from None
            if isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                raise WorkerLostError(f"ngspice crashed (exit status {self.process.returncode}).") from None
            raise


def ngspice_version(library: str | Path | None = None) -> str:
    """Such as "39", of the `library` at that path or else the one that is found. With none, it raises `InputError`."""
    with Simulator(library, 60) as simulator:
        found = re.search(rb"ngspice-(\S+)", simulator.call("version"))
    return found[1].decode() if found else "unknown"


def simulate(
    deck: str, *, compatibility: str | None = None, library: str | Path | None = None, timeout: float = 3600
) -> dict[str, NDArray[np.float64]]:
    """Run a deck, and return each saved vector by name: nodes in V, and `time` in s for a transient.

    A `.dc` sweep also gives `v-sweep`, and the current in A of each source, as `vname#branch`. A rejected deck raises
    `InputError`, and a failed, unfinished or overdue analysis `SimulationError`. Warnings come as `NgspiceWarning`.

    Args:
        deck: The text of the deck.
        compatibility: ngspice's `ngbehavior`, such as "hs" or "ps"; by default the one that the deck states.
        library: The file of libngspice; by default NGSPICE_LIBRARY_PATH, or else the installed one.
        timeout: s allowed for loading, and as many for the analysis.
    """
    with Simulator(library, timeout, compatibility) as simulator:
        simulator.load(deck)
        vectors = simulator.run()
    if "time" in vectors and (stop := _STOP_TIME.search(deck)) and vectors["time"][-1] < float(stop[1]) * (1 - 1e-9):
        raise SimulationError(f"The transient ended at {vectors['time'][-1]:g} s of {stop[1]} s.")
    return vectors
