"""The process that holds libngspice, whose state is global and whose faults can be fatal.

It runs as a script on the standard library alone, so that it starts in milliseconds. Its standard input is a socket.
A request is (seconds allowed, method of `Session`, arguments); the reply is (result, ngspice's error stream).
"""

import ctypes
import math
import pickle
import signal
import socket
import sys
from array import array
from ctypes import CFUNCTYPE, POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_short, c_void_p
from typing import Any


class Vector(Structure):
    """`vector_info` of sharedspice.h."""

    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("flags", c_short),
        ("real", POINTER(c_double)),
        ("complex", c_void_p),
        ("length", c_int),
    )


class Session:
    def __init__(self, library: str) -> None:
        self.library = ctypes.CDLL(library)
        self.library.ngGet_Vec_Info.restype = POINTER(Vector)
        self.library.ngSpice_CurPlot.restype = c_char_p
        self.library.ngSpice_AllVecs.restype = POINTER(c_char_p)
        self.command = self.library.ngSpice_Command
        self.printed: list[bytes] = []
        self.callbacks = (
            CFUNCTYPE(c_int, c_char_p, c_int, c_void_p)(self._print),
            CFUNCTYPE(c_int, c_int, c_bool, c_bool, c_int, c_void_p)(self._exit),
        )
        self.library.ngSpice_Init(self.callbacks[0], None, self.callbacks[1], None, None, None, None)
        # Workers are the parallel units, and the memory check reads /proc for every point.
        self.command(b"set num_threads=1")
        self.command(b"set no_mem_check")
        self.knobs: list[bytes] = []
        self.probes: list[bytes] = []
        self.settings = array("d")
        self.loaded = False

    def _print(self, line: bytes, *_: Any) -> int:
        self.printed.append(line)
        return 0

    def _exit(self, *_: Any) -> int:
        self.printed.append(b"stderr Error: ngspice stopped and cannot recover.")
        return 0

    def version(self) -> bytes:
        self.command(b"version -s")
        return b"\n".join(self.printed)

    def load(self, deck: bytes, mode: bytes, knobs: list[bytes], probes: list[bytes]) -> None:
        """`knobs` are the device parameters that `solve` sets, and `probes` the nodes that it reads."""
        self.command(b"set ngbehavior=" + mode if mode else b"unset ngbehavior")
        if self.loaded:
            self.command(b"destroy all")
            self.command(b"remcirc")
        lines = deck.splitlines()
        self.library.ngSpice_Circ((c_char_p * (len(lines) + 1))(*lines, None))
        self.loaded, self.probes = True, probes
        self.knobs = [b"alter " + knob + b" = %r" for knob in knobs]
        self.settings = array("d", [math.nan] * len(knobs))

    def solve(self, packed: bytes) -> bytes | None:
        """The probes' voltages at the operating point, or None if there is none."""
        settings, command, find = array("d", packed), self.command, self.library.ngGet_Vec_Info
        # With the old plot gone, a failed analysis cannot pass for a result.
        command(b"destroy all")
        for knob, old, new in zip(self.knobs, self.settings, settings, strict=True):
            if new != old:
                command(knob % new)
        self.settings = settings
        command(b"op")
        command(None)  # Frees the command history.
        try:
            return array("d", [find(probe)[0].real[0] for probe in self.probes]).tobytes()
        except ValueError:  # A null pointer: the vector is missing or empty.
            return None

    def run(self, *commands: bytes) -> dict[bytes, bytes]:
        """The real vectors that `commands` leave, or without any those of the deck's own analysis."""
        for command in (b"destroy all", *(commands or [b"run"])):
            self.command(command)
        plot, found = self.library.ngSpice_CurPlot(), {}
        if plot != b"const" and (names := self.library.ngSpice_AllVecs(plot)):
            for name in list(iter(iter(names).__next__, None)):
                vector = self.library.ngGet_Vec_Info(name)[0]
                if vector.real and vector.length:
                    found[name] = ctypes.string_at(vector.real, 8 * vector.length)
        return found


def serve(library: str) -> None:
    channel = socket.socket(fileno=0)
    try:
        session = Session(library)
    except (OSError, AttributeError) as error:
        channel.sendall(pickle.dumps(str(error)))
        return
    channel.sendall(pickle.dumps(""))
    requests = channel.makefile("rb")
    while requests.peek(1):
        seconds, method, arguments = pickle.load(requests)
        # The parent keeps the time. This alarm ends a hung worker whose parent has died.
        signal.alarm(math.ceil(seconds) + 5)
        session.printed.clear()
        result = getattr(session, method)(*arguments)
        signal.alarm(0)
        channel.sendall(pickle.dumps((result, [line[7:] for line in session.printed if line.startswith(b"stderr")])))


if __name__ == "__main__":
    try:
        serve(sys.argv[1])
    finally:
        # The parent has gone without closing this worker, as a forked child of `multiprocessing` does.
        import shutil

        shutil.rmtree(sys.argv[2], ignore_errors=True)
