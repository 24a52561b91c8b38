"""Lets the compiled training loop call a Python `Engine`."""

import ctypes
from collections.abc import Callable, Generator

import numpy as np

from circuits.arrays import Floats
from circuits.exceptions import InputError
from circuits.hardware.parts import Chip
from circuits.solving.engines import Copy, Drive, Engine
from circuits.solving.wiring import Wiring, lane_zeros
from numba_kernels.circuit.external import ExternalSolver

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class EngineBridge:
    """`solver` serves the first lane of `gates`. Call `raise_failure` after each kernel call."""

    def __init__(
        self, engine: Engine, wiring: Wiring, chip: Chip, gates: Floats, before_solve: Callable[[], object]
    ) -> None:
        self._engine, self._wiring, self._gates = engine, wiring, gates[:, 0]
        self._before_solve = before_solve
        self._copies = [
            Copy(wiring.network, twin, chip.threshold_offset[twin], chip.device_gain[twin]) for twin in (0, 1)
        ]
        self._failure: BaseException | None = None
        known, voltages = lane_zeros(len(wiring.resting_sources)), lane_zeros(wiring.node_count)
        answers = self._answers()
        next(answers)
        self.solver = ExternalSolver(_CALLBACK(answers.send), known, wiring.drive(), voltages)

    def raise_failure(self) -> None:
        if self._failure is not None:
            raise self._failure

    def _answers(self) -> Generator[bool, int, None]:
        """Is sent a twin, and yields success. An exception cannot cross compiled code, so it ends the run instead.

        A Ctrl-C that arrived in compiled code is raised on entry to Python. A generator is then already inside its
        `try`, where a function would lose it.
        """
        succeeded = False
        try:
            while True:
                succeeded = self._solve((yield succeeded))
        except GeneratorExit:
            raise
        except BaseException as failure:
            self._failure = failure
        while True:
            yield False

    def _solve(self, twin: int) -> bool:
        self._before_solve()
        network = self._wiring.network
        held, injected = {}, {}
        for node, is_held, voltage, current in zip(
            network.output_nodes, *(part[:, 0].tolist() for part in self.solver.drive), strict=True
        ):
            if is_held:
                held[node] = voltage
            elif current:
                injected[node] = current
        sources = self.solver.known[:-1, 0].copy()
        voltages, converged = self._engine.solve(self._copies[twin], self._gates.copy(), sources, Drive(held, injected))
        if not converged:
            return False
        if np.shape(voltages) != (network.node_count,):
            raise InputError(
                f"The engine {self._engine.name!r} returned voltages of shape {np.shape(voltages)}, "
                f"but the network has {network.node_count} nodes."
            )
        self.solver.voltages[self._wiring.rank, 0] = voltages
        return bool(np.isfinite(voltages).all())
