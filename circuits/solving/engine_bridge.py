"""Lets the compiled training loop call a Python `Engine`."""

import ctypes
from collections.abc import Callable, Generator

import numpy as np

from circuits.exceptions import InputError
from circuits.hardware.parts import Chip
from circuits.solving.connection import Connection, gives_currents
from circuits.solving.engines import Drive, Engine
from circuits.solving.wiring import Wiring
from numba_kernels.circuit.external import HELD, INJECTED, VOLTAGE, ExternalSolver
from numba_kernels.lanes import LANES

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class EngineBridge:
    """`solver` serves a lone run. Call `raise_failure` after each kernel call."""

    def __init__(
        self,
        engine: Engine,
        wiring: Wiring,
        chip: Chip,
        counts_energy: bool,
        single_copy: bool,
        before_solve: Callable[[], object],
    ) -> None:
        network = wiring.network
        self.connection, self._before_solve = Connection(engine, network, chip), before_solve
        self.readings = np.full((2, network.edge_count + LANES), np.nan)
        """V/s, with the instruction on and off, and some padding. They stay NaN unless the engine gives its own."""
        self.powers = np.zeros(2 if counts_energy and gives_currents(engine) else 0)
        """W in each twin as last solved, if that is for the engine to say."""
        self._single_copy = single_copy
        self._failure: BaseException | None = None
        # No edge ends at the kernel's further nodes, so any voltage will do for them.
        order = np.zeros(wiring.node_count, np.uint32)
        order[wiring.rank] = np.arange(network.node_count)
        answers = self._answers()
        next(answers)
        self.solver = ExternalSolver(
            _CALLBACK(answers.send),
            order,
            first_output=int(wiring.rank[network.output_nodes[0]]),
            gates=np.zeros(network.edge_count),
            sources=np.zeros(len(network.driven_nodes)),
            drive=np.zeros((len(network.output_nodes), 3)),
            voltages=np.zeros(network.node_count),
        )

    def raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def _answers(self) -> Generator[bool, int, None]:
        """Is sent a twin, and yields success. An exception cannot cross compiled code, so it ends the run instead.

        A Ctrl-C that arrived in compiled code is raised on entry to Python. A generator is then already inside its
        `try`, where a function would lose it.
        """
        while True:
            try:
                twin = yield False
                while True:
                    twin = yield self._failure is None and self._solve(twin)
            except GeneratorExit:
                raise
            except BaseException as failure:
                self._failure = failure

    def _solve(self, twin: int) -> bool:
        self._before_solve()
        solver, connection = self.solver, self.connection
        held, injected = {}, {}
        for node, setting in zip(connection.network.output_nodes, solver.drive.tolist(), strict=True):
            if setting[HELD]:
                held[node] = setting[VOLTAGE]
            elif setting[INJECTED]:
                injected[node] = setting[INJECTED]
        drive, is_driven = Drive(held, injected), bool(held or injected)
        answer = connection.solve(twin, solver.gates, solver.sources, drive, len(self.powers) > 0)
        if answer is None:
            return False
        if self._single_copy and (connection.gives_readings or len(self.powers)):
            raise InputError(
                f"The readings and the energy that the engine {connection.engine.name!r} gives are those of two "
                "copies, but this correction has a single one. Use cds, or an engine that gives voltages only."
            )
        (voltages, _, readings), currents = answer
        solver.voltages[:] = voltages
        if currents is not None:
            self.powers[twin] = connection.power(voltages, currents)
        if connection.gives_readings and (twin or is_driven):
            self._keep(readings, is_driven)
        return True

    def _keep(self, readings: np.ndarray | None, is_driven: bool) -> None:
        if readings is None or (is_driven and np.isnan(self.readings[1, 0])):
            raise InputError(
                f"The engine {self.connection.engine.name!r} gives readings only at times. Give them with every solve."
            )
        # Without an instruction, the neutral reading is also the window's reading.
        self.readings[: 1 if is_driven else 2, :-LANES] = readings
