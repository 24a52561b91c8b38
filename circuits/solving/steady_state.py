"""Voltages, currents and outputs of a network at fixed gates."""

from collections.abc import Generator, Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from circuits.arrays import Floats
from circuits.background import interruptible
from circuits.checks import finite_array, require_choice, require_memory
from circuits.exceptions import ConvergenceError, InputError
from circuits.hardware.parts import IDEAL_PARTS, Chip
from circuits.network.graph import Network
from circuits.solving.connection import Connection, choose_engine, gives_currents
from circuits.solving.engines import Drive, Engine, EngineChoice
from circuits.solving.layer_search import find_layers
from circuits.solving.layers import BUNDLE, Layers
from circuits.solving.packing import lane_zeros
from circuits.solving.wiring import Wiring
from circuits.training.runs import check_chip, check_gates
from numba_kernels.circuit.devices import Devices
from numba_kernels.circuit.states import find_currents, find_states
from numba_kernels.lanes import LANES
from numba_kernels.layered.sweeps import sweep_states

# Node voltages solved in one kernel call, which bounds its memory and the work left running after Ctrl-C.
_VOLTAGES_PER_CALL = 1_000_000


def solve(
    network: Network,
    gates: Floats | float,
    inputs: ArrayLike,
    *,
    chip: Chip | None = None,
    twin: int = 0,
    drive: Drive | None = None,
    engine: EngineChoice = None,
) -> Floats:
    """Node voltages in V, shape (samples, nodes). Raises `ConvergenceError` if a sample has no solution.

    Args:
        network: The circuit.
        gates: V: one, one for each edge, or a row of them for each sample.
        inputs: V, shape (samples, varying sources).
        chip: Its component errors; by default none.
        twin: 0 for the free copy, 1 for the clamped one.
        drive: Holds or feeds output nodes, which otherwise float.
        engine: By default whatever trained `network`; "kernel" for the built-in solver.
    """
    require_memory("These voltages", 16 * len(np.atleast_2d(inputs)) * network.node_count, "Solve fewer samples.")
    engine = choose_engine(network, engine, "solve(network, gates, inputs")
    blocks = _solve_in_blocks(network, gates, inputs, chip, twin, drive, engine)
    return np.vstack([np.empty((0, network.node_count)), *blocks])


def predict(
    network: Network, gates: Floats | float, inputs: ArrayLike, *, chip: Chip | None = None, engine: EngineChoice = None
) -> Floats:
    """The free copy's outputs in V, shape (samples, outputs), without read noise. The arguments are as in `solve`."""
    engine = choose_engine(network, engine, "predict(inputs")
    blocks = _solve_in_blocks(network, gates, inputs, chip, 0, None, engine)
    return np.vstack([np.empty((0, len(network.outputs))), *map(network.read_outputs, blocks)])


def currents(
    network: Network,
    gates: Floats | float,
    voltages: ArrayLike,
    *,
    chip: Chip | None = None,
    twin: int = 0,
    engine: EngineChoice = None,
) -> Floats:
    """Each edge's current from its first node to its second, in A, for `voltages` of shape (samples, nodes).

    The other arguments are as in `solve`.
    """
    rows = finite_array("voltages", np.atleast_2d(voltages), (None, network.node_count))
    engine = choose_engine(network, engine, "currents(network, gates, voltages")
    if engine and gives_currents(engine):
        connection, gates = Connection(engine, network, _checked_chip(network, chip, twin)), check_gates(network, gates)
        return np.reshape([connection.currents(twin, gates, row) for row in rows], (-1, network.edge_count))
    wiring = Wiring(network)
    renumbered = np.zeros((len(rows), wiring.node_count))
    renumbered[:, wiring.rank] = rows
    packed = _samples_in_lanes(renumbered)
    found = lane_zeros(len(packed), network.edge_count)
    find_currents(_devices(wiring, gates, chip, twin), int(twin), packed, found, lane_zeros(network.edge_count))
    return _samples_from_lanes(found, len(rows))


def engine_states(
    engine: Engine,
    network: Network,
    gates: Floats | float,
    inputs: ArrayLike,
    chip: Chip | None,
    twin: int = 0,
    drive: Drive | None = None,
    with_power: bool = False,
) -> Iterator[tuple[Floats, float]]:
    """Each sample's node voltages, and its power in W if that is wanted."""
    connection, sources = (
        Connection(engine, network, _checked_chip(network, chip, twin)),
        network.driven_voltages(inputs),
    )
    shape = (len(sources), network.edge_count)
    gates = finite_array("gates", gates, shape) if np.ndim(gates) == 2 else check_gates(network, gates)
    for sample, request in enumerate(zip(np.broadcast_to(gates, shape), sources, strict=True)):
        if (answer := connection.solve(twin, *request, drive or Drive({}, {}), with_power)) is None:
            cause = getattr(engine, "last_failure", "")
            raise ConvergenceError(f"The engine {engine.name!r} found no steady state for sample {sample}. {cause}")
        yield (
            answer[0].voltages.copy(),
            np.nan if answer[1] is None else connection.power(answer[0].voltages, answer[1]),
        )


def _checked_chip(network: Network, chip: Chip | None, twin: int) -> Chip:
    chip = chip or IDEAL_PARTS.draw(network.edge_count)
    check_chip(network, chip)
    require_choice("twin", twin, (0, 1))
    return chip


def _devices(wiring: Wiring, gates: Floats | float, chip: Chip | None, twin: int, one_matrix: bool = False) -> Devices:
    return wiring.devices(
        [_checked_chip(wiring.network, chip, twin)], [check_gates(wiring.network, gates)], wiring.slots(one_matrix)
    )


def _samples_in_lanes(rows: Floats) -> Floats:
    packed = lane_zeros(-(-len(rows) // LANES), rows.shape[1])
    packed[...] = np.resize(rows, (len(packed), LANES, rows.shape[1])).swapaxes(1, 2)
    return packed


def _samples_from_lanes(packed: Floats, count: int) -> Floats:
    return packed.swapaxes(1, 2).reshape(-1, packed.shape[1])[:count]


def _solve_in_blocks(
    network: Network,
    gates: Floats | float,
    inputs: ArrayLike,
    chip: Chip | None,
    twin: int,
    drive: Drive | None,
    engine: Engine | None,
) -> Iterator[Floats]:
    held, injected = drive or Drive({}, {})
    if strangers := {*held, *injected} - set(network.output_nodes):
        raise InputError(f"Only output nodes {network.output_nodes} can be driven, not {sorted(strangers)}.")
    if engine:
        yield from (voltages[None] for voltages, _ in engine_states(engine, network, gates, inputs, chip, twin, drive))
        return
    settings = [(node in held, held.get(node, 0), injected.get(node, 0)) for node in network.output_nodes]
    applied, rows = finite_array("drive", settings, (None, 3)).T, np.atleast_2d(inputs)
    layers = find_layers(network) if np.ndim(gates) < 2 else None
    if layers:
        # One edge stands for all of an ideal chip's.
        own_chip = _checked_chip(network, chip, twin) if chip or twin else IDEAL_PARTS.draw(1)
        rows = finite_array("inputs", rows, (None, len(network.sources)))
        rows = rows[(yield from _solve_layers(layers, check_gates(network, gates), rows, own_chip, twin, applied)) :]
    if len(rows) or not layers:
        yield from _solve_sparse(network, gates, rows, chip, twin, applied)


def _solve_layers(
    layers: Layers, gates: Floats, inputs: Floats, chip: Chip, twin: int, drive: Floats
) -> Generator[Floats, None, int]:
    """Returns how many of the samples it solved before sweeps failed, if they did."""
    require_memory("Solving this network", (24 if chip.edge_count == 1 else 96) * layers.plane_size, "Use fewer nodes.")
    mesh, sweeps, entries = layers.mesh(chip, gates), layers.sweeps(), layers.entries()
    state, applied = layers.states(), layers.drives()
    matrices = [layers.layer(state, layer) for layer in range(len(layers.sizes))]
    matrices[0][...], applied[..., : drive.shape[1]] = layers.known(), drive[:, None]
    for start in range(0, len(inputs), BUNDLE):
        rows = inputs[start : start + BUNDLE]
        matrices[0][: len(rows), : rows.shape[1]] = rows
        job = partial(sweep_states, mesh, sweeps, entries, int(twin), state, len(rows), applied)
        if not interruptible(job, len(mesh.overdrives)):
            return start
        yield np.hstack([matrix[: len(rows)] for matrix in matrices])[:, layers.places]
    return len(inputs)


def _solve_sparse(
    network: Network, gates: Floats | float, inputs: Floats, chip: Chip | None, twin: int, drive: Floats
) -> Iterator[Floats]:
    known = np.pad(network.driven_voltages(inputs), ((0, 0), (0, 1)))
    wiring = Wiring(network)
    own_gates = finite_array("gates", gates, (len(known), network.edge_count)) if np.ndim(gates) == 2 else None
    one_matrix = own_gates is None and (network.is_linear or len(known) == 1)
    devices, applied = _devices(wiring, gates if own_gates is None else 0.0, chip, twin, one_matrix), wiring.drive()
    for part, values in zip(applied, drive, strict=True):
        part[...] = values[:, None]

    block = LANES * max(16, _VOLTAGES_PER_CALL // (LANES * wiring.node_count))
    solver = wiring.solver(devices, min(len(known), block) // LANES if own_gates is None else 1)
    for start in range(0, len(known), block):
        rows = known[start : start + block]
        packed = _samples_in_lanes(rows)
        voltages, failed = lane_zeros(len(packed), wiring.node_count), lane_zeros(len(packed))
        row_gates = _samples_in_lanes(own_gates[start : start + block]) if own_gates is not None else lane_zeros(0, 0)
        job = partial(find_states, solver, devices, int(twin), applied, row_gates, packed, voltages, failed)
        interruptible(job, len(packed) * wiring.work_per_sample)
        failed += ~np.isfinite(voltages).all(axis=1)
        if devices.strayed.any():
            ranges = (each.node_range for each in network.elements if np.isfinite(each.node_range).any())
            raise ConvergenceError(
                f"A node settles outside the table of its device, whose node_range is {next(ranges)} V. Read the "
                "device with a wider node_range, or lower the inputs."
            )
        if failed.any():
            raise ConvergenceError(
                f"No steady state was found for sample {start + np.flatnonzero(failed)[0]}. "
                "Gates at or below threshold may leave a node with no path for its current, and a table has no "
                "current for gates far outside its gate_range."
            )
        yield _samples_from_lanes(voltages, len(rows))[:, wiring.rank]
