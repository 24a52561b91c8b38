"""Training by hand around the fastest sparse solvers that pip installs, each with its symbolic analysis reused."""

import ctypes
import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import cvxopt
import cvxopt.cholmod
import numpy as np
import qdldl
import scipy.sparse

import circuits
from benchmarks.timing import Result, best_times

NUDGE = 128 / 129


class Qdldl:
    def __init__(self, upper: scipy.sparse.csr_array) -> None:
        numbered = scipy.sparse.csc_matrix(
            scipy.sparse.csr_array((np.arange(upper.nnz) + 1.0, upper.indices, upper.indptr))
        )
        self.order, self.matrix = numbered.data.astype(int) - 1, scipy.sparse.csc_matrix(upper)
        self.solver = qdldl.Solver(self.matrix, upper=True)

    def solve(self, values: np.ndarray, currents: np.ndarray) -> np.ndarray:
        self.matrix.data[:] = values[self.order]
        self.solver.update(self.matrix, upper=True)
        return np.array([self.solver.solve(each) for each in currents])


class Cholmod:
    def __init__(self, upper: scipy.sparse.csr_array, supernodal: int) -> None:
        entries, self.supernodal = upper.tocoo(), supernodal
        self.matrix = cvxopt.spmatrix(entries.data, entries.col.tolist(), entries.row.tolist())
        cvxopt.cholmod.options["supernodal"] = supernodal
        self.factor = cvxopt.cholmod.symbolic(self.matrix)

    def solve(self, values: np.ndarray, currents: np.ndarray) -> np.ndarray:
        cvxopt.cholmod.options["supernodal"] = self.supernodal
        self.matrix.V, solved = cvxopt.matrix(values), cvxopt.matrix(currents.T)
        cvxopt.cholmod.numeric(self.matrix, self.factor)
        cvxopt.cholmod.solve(self.factor, solved)
        return np.asarray(solved).T


class Pardiso:
    """Called directly, since the wrapper analyses each matrix anew."""

    def __init__(self, upper: scipy.sparse.csr_array) -> None:
        from pypardiso import ps

        ps.libmkl.MKL_Set_Num_Threads(1)
        self.call, self.handle, self.options = ps.libmkl["pardiso"], np.zeros(64, np.int64), np.zeros(64, np.int32)
        # Own options, METIS's order, the two-level factorisation and indices from zero.
        self.options[[0, 1, 23, 34]] = 1, 2, 1, 1
        self.structure = upper.indptr.astype(np.int32), upper.indices.astype(np.int32)
        self.numbers = np.array([1, 2, 0, upper.shape[0], 0, 0, 0], np.int32)
        one, kind, phase, size, count, quiet, error = (self.numbers[index:] for index in range(7))
        self.before = [_pointer(each) for each in (self.handle, one, one, kind, phase, size)]
        self.between = [_pointer(each) for each in (*self.structure, quiet, count, self.options, quiet)]
        self.error = _pointer(error)
        self.solve(upper.data, np.zeros((1, upper.shape[0])), phase=11)

    def solve(self, values: np.ndarray, currents: np.ndarray, phase: int = 23) -> np.ndarray:
        self.numbers[2], self.numbers[4], solved = phase, len(currents), np.empty_like(currents)
        self.call(*self.before, _pointer(values), *self.between, _pointer(currents), _pointer(solved), self.error)
        assert self.numbers[6] == 0
        return solved


def _pointer(array: np.ndarray) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def solvers() -> dict[str, Callable]:
    found = {
        "qdldl": Qdldl,
        "CHOLMOD": partial(Cholmod, supernodal=2),
        "CHOLMOD, simplicial": partial(Cholmod, supernodal=0),
    }
    # It exists only for x86 processors.
    with suppress(ImportError):
        import pypardiso  # noqa: F401

        found["PARDISO"] = Pardiso
    return found


class Block:
    """The conductance matrix of all nodes but the `given` ones."""

    def __init__(self, incidence: scipy.sparse.csc_array, given: list[int], solver: Callable) -> None:
        self.nodes = np.setdiff1d(np.arange(incidence.shape[1]), given)
        part = incidence[:, self.nodes]
        upper = scipy.sparse.triu(part.T @ part, format="csr")
        upper.sort_indices()
        rows, columns = upper.nonzero()
        self.entries, self.solver = part[:, rows].multiply(part[:, columns]).T.tocsr(), solver(upper)
        self.feeds = np.flatnonzero(abs(incidence[:, given]).sum(axis=1))
        self.given, self.drops, self.gather = (
            given,
            incidence[self.feeds][:, given].toarray(),
            -part[self.feeds].T.tocsr(),
        )

    def solve(self, conductances: np.ndarray, voltages: np.ndarray, currents: np.ndarray) -> np.ndarray:
        """Node voltages under the given `voltages`, and then for each further row of `currents`."""
        currents[0] = self.gather @ (conductances[self.feeds] * (self.drops @ voltages))
        states = np.zeros((len(currents), len(self.nodes) + len(self.given)))
        states[:, self.nodes] = self.solver.solve(self.entries @ conductances, currents)
        states[0, self.given] = voltages
        return states


class HandWritten:
    """SDIL on resistors. Few outputs are clamped through the free state's factors; many need a second set."""

    def __init__(self, network: circuits.Network, solver: Callable) -> None:
        self.network, self.outputs, driven = network, list(network.output_nodes), list(network.driven_nodes)
        signs, edges = np.tile([1.0, -1.0], network.edge_count), np.repeat(np.arange(network.edge_count), 2)
        self.incidence = scipy.sparse.csr_array((signs, (edges, network.edges.ravel())))
        self.free = Block(self.incidence.tocsc(), driven, solver)
        self.clamped = Block(self.incidence.tocsc(), driven + self.outputs, solver) if len(self.outputs) > 12 else None
        fed = [-1] if self.clamped else [-1, *self.outputs]
        self.currents = np.array([self.free.nodes == node for node in fed], float)
        self.read = network.read_outputs((np.arange(network.node_count) == np.c_[self.outputs]).astype(float))

    def train(self, run: circuits.Run, chip: circuits.Chip, gates: np.ndarray, updates: int) -> np.ndarray:
        network, element, outputs, task = self.network, self.network.element, self.outputs, run.task
        spread = self.read / abs(self.read).sum(axis=0)
        samples = zip(network.driven_voltages(task.inputs), task.targets, strict=True)
        for sources, targets in itertools.islice(itertools.cycle(samples), updates):
            conductances = element.slope * (gates - element.threshold)
            states = self.free.solve(conductances, sources, self.currents)
            free = states[0]
            errors = targets - free[outputs] @ self.read
            pushes = spread @ (NUDGE * (errors * (errors * targets > 0) if task.loss == "hinge" else errors))
            if not pushes.any():
                continue
            if self.clamped:
                voltages = np.concatenate([sources, free[outputs] + pushes])
                clamped = self.clamped.solve(conductances, voltages, np.empty((1, len(self.clamped.nodes))))[0]
            else:
                clamped = free + np.linalg.solve(states[1:, outputs], pushes) @ states[1:]
            # The free side's reading and the multiplier's offset cancel in SDIL's subtraction.
            off, on = (chip.gain[1] * (self.incidence @ state) + chip.input_offset[1] for state in (free, clamped))
            gates = np.clip(gates + run.exposure * element.learning_rate * (off * off - on * on), *element.gate_range)
        return gates


def compare(
    case: str, network: circuits.Network, runs: list[circuits.Run], epochs: int, target: float
) -> Iterator[Result]:
    """Ours is a whole call of `train`, with its set-up and its scoring of every sample in every epoch."""
    run, samples = runs[0], len(runs[0].task.inputs)
    start = run.chip(network, 0), run.initial_gates(network, 0)
    ours = partial(circuits.train, network, condition="sdil", clamp=circuits.Clamp.standard(NUDGE), threads=1)
    peers = {name: partial(HandWritten(network, solver).train, run, *start) for name, solver in solvers().items()}
    times = best_times(*(partial(peer, max(1, epochs // 10)) for peer in peers.values()), rounds=2)
    name = list(peers)[np.argmin(times)]
    np.testing.assert_allclose(peers[name](samples), ours(run, epochs=1).gates[0], atol=1e-8)
    few, updates = samples * max(1, epochs // 20), samples * epochs
    theirs, alone, batch = best_times(
        partial(peers[name], few), partial(ours, run, epochs=epochs), partial(ours, runs, epochs=epochs), rounds=3
    )
    yield Result(f"{case}, one run", alone / updates, theirs / few, name, 2)
    yield Result(f"{case}, each of {len(runs)} runs", batch / updates / len(runs), theirs / few, name, target)
