"""ngspice as an engine of `circuits.train`."""

import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np

from circuits.arrays import Floats
from circuits.checks import require_number
from circuits.devices.transistor import Transistor
from circuits.network.graph import Network
from circuits.solving.engines import Copy, Drive, Solution
from netlists.decks import copies
from netlists.decks.copies import FREE
from netlists.decks.dialects import Dialect, SolverOptions, choose_dialect
from netlists.decks.text import Deck, instance, write
from netlists.models.own_parts import OUR_PARTS, OwnParts
from netlists.ngspice.simulator import MAX_TIMEOUT, SimulationError, Simulator, WorkerLostError

# S. A held output is a current source across this conductance, so one deck serves every pattern of held outputs.
_HOLDING = 1e9
_REMEMBERED_VOLTAGES = 100_000
_PHYSICAL_OPTIONS = {"gmin", "gshunt", "rseries", "rshunt", "scale", "temp", "tnom"}


def loop_deck(copy: Copy, own: OwnParts, dialect: Dialect) -> tuple[str, list[str], list[str]]:
    """A copy's deck, what each solve sets (gates, sources, and two for each output node), and the nodes to read."""
    network, deck = copy.network, Deck("in-the-loop", "")
    edges = copies.present_edges(network)
    copies.define_edges(deck, network, own, shifted=False)
    copies.add_sources(deck, network, [FREE], ["0"] * len(network.sources))
    copies.add_fixed_gates(deck, np.zeros(network.edge_count), edges)
    copies.add_copy(deck, network, FREE, copy.device_gain, None)
    knobs = [f"vg{edge} dc" for edge in edges] + [f"v{FREE}{node} dc" for node in network.driven_nodes]
    clamps = deck.section("Clamps.")
    for node in network.output_nodes:
        clamps.VCCS(f"hold{node}", f"{FREE}{node}", 0, f"{FREE}{node}", 0, "0")
        clamps.I(f"feed{node}", 0, f"{FREE}{node}", "0")
        knobs += [f"ghold{node} gain", f"ifeed{node} dc"]
    deck.add(dialect.operating_point(copies.node_names(network, FREE)))
    return str(deck), knobs, copies.node_names(network, FREE)


def meter_deck(copy: Copy, own: OwnParts, dialect: Dialect) -> tuple[str, list[str], list[str]]:
    """Every edge between sources of its own, what each reading sets (gates, then ends), and the currents to read."""
    network, deck = copy.network, Deck("currents", "")
    edges = copies.present_edges(network)
    copies.define_edges(deck, network, own, shifted=False)
    copies.add_fixed_gates(deck, np.zeros(network.edge_count), edges)
    section, lines = deck.section("The edges, apart."), []
    for edge in edges:
        # Turned round, so that its current is the one into the edge.
        lines += [f"V{end}{edge} 0 {end}{edge} 0" for end in "ab"]
        kind = copies.edge_kind(network.element_places[edge])
        lines.append(instance(str(edge), kind, f"a{edge}", f"b{edge}", f"g{edge}", gain=copy.device_gain[edge]))
    write(section, *lines)
    deck.add(dialect.operating_point([]))
    knobs = [f"vg{edge} dc" for edge in edges] + [f"v{end}{edge} dc" for edge in edges for end in "ab"]
    return str(deck), knobs, [f"va{edge}#branch" for edge in edges]


def _same_devices(first: Copy, second: Copy) -> bool:
    return (
        first.network is second.network
        and np.array_equal(first.device_gain, second.device_gain)
        and np.array_equal(first.threshold_offset, second.threshold_offset)
    )


def _has_stalled(network: Network, voltages: Floats) -> bool:
    """At a forward bias of 2·PHI, level 1 claims an infinite slope, so Newton's steps vanish without a solution."""
    for element, members in network.edges_by_element:
        if isinstance(element, Transistor) and element.body_effect:
            edges = network.edges[members]
            ends, movable = voltages[edges], ~np.isin(edges, network.driven_nodes)
            if element.body != "ground":
                ends, movable = ends - ends[:, [int(element.body == "second")]], movable | movable[:, ::-1]
            if np.any(movable & (np.abs(ends + 2 * element.surface_potential) < 1e-6)):
                return True
    return False


class _Bench:
    """One copy's deck in one worker, with the answers already found at the present gates."""

    def __init__(self, write_deck: Callable[[Copy, OwnParts, Dialect], tuple[str, list[str], list[str]]]) -> None:
        self.write_deck = write_deck
        self.copy: Copy | None = None
        self.simulator: Simulator | None = None
        self.loaded = False
        self.gates = b""
        self.answers: dict[bytes, Floats] = {}

    def mount(self, copy: Copy) -> None:
        self.copy, self.loaded, self.gates = copy, False, b""


class Ngspice:
    """Finds each steady state as an ngspice operating point. Pass it to `train` as `engine`.

    Each thread has a worker process for each twin, which loads a run's deck once. A worker that crashes, or takes
    over `timeout` seconds, is replaced and asked once more; a second loss fails that run alone. Workers end with
    `close`, with a `with` block, or when the engine is dropped. A forked process starts workers of its own.

    Args:
        own: Its transistor, if any, replaces ours.
        options: ngspice's `.options`, which override ours, as in `op_deck`.
        compatibility: The mode in which ngspice reads the deck, such as "hs" or "ps".
        timeout: s allowed for one solve.
        library: The file of libngspice; by default NGSPICE_LIBRARY_PATH, or else the installed one.
    """

    name = "ngspice"
    retries = 0
    """It asks again by itself after losing a worker, and any other failure would only repeat."""

    def __init__(
        self,
        own: OwnParts = OUR_PARTS,
        *,
        options: SolverOptions | None = None,
        compatibility: str | None = None,
        library: str | Path | None = None,
        timeout: float = 120,
    ) -> None:
        require_number("timeout", timeout, 0, MAX_TIMEOUT, above=True)
        self.own, self.library, self.timeout = own, library, timeout
        self._dialect = choose_dialect("ngspice", options, compatibility)
        self.options, self.compatibility = dict(options or {}), compatibility
        is_plain = _PHYSICAL_OPTIONS.isdisjoint(self._dialect.options)
        self.same_physics = is_plain and not own.transistor
        self.deck_parts = own if is_plain else None
        """The parts with which an exported deck is the circuit that this engine solves, if any will do."""
        self.last_failure = ""
        """Why the latest solve that failed did so."""
        self._thread = threading.local()
        self._simulators: weakref.WeakSet[Simulator] = weakref.WeakSet()

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("own", "options", "compatibility", "library", "timeout")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Ngspice.__init__(self, **state)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the worker processes."""
        for simulator in list(self._simulators):
            simulator.close()

    @property
    def worker_ids(self) -> list[int]:
        """The process ids of the running workers."""
        return [simulator.process.pid for simulator in list(self._simulators) if simulator.usable]

    def solve(self, copy: Copy, gates: Floats, sources: Floats, drive: Drive) -> Solution:
        """A steady state from ngspice. The arguments are as in `Engine.solve`."""
        bench, network = self._bench(copy), copy.network
        # A threshold offset is a gate voltage lower by as much, whatever the device.
        effective_gates = (gates - copy.threshold_offset)[network.present].tobytes()
        if effective_gates != bench.gates or len(bench.answers) * network.node_count > _REMEMBERED_VOLTAGES:
            bench.gates, bench.answers = effective_gates, {}
        settings = list(sources)
        for node in network.output_nodes:
            held = node in drive.held
            settings += (_HOLDING, _HOLDING * drive.held[node]) if held else (0.0, drive.injected.get(node, 0.0))
        request = np.array(settings, float).tobytes()
        if request not in bench.answers:
            try:
                voltages = self._ask(bench, copy, effective_gates + request)
                if not self.own.transistor and _has_stalled(network, voltages):
                    raise SimulationError("ngspice stalled where a transistor's body is forward biased by twice PHI.")
                bench.answers[request] = voltages
            except SimulationError as failure:
                self.last_failure = str(failure)
                return Solution(np.full(network.node_count, np.nan), converged=False)
        return Solution(bench.answers[request])

    def currents(self, copy: Copy, gates: Floats, voltages: Floats) -> Floats:
        """A into each edge of `copy` at its first node, for each edge's `gates` and each node's `voltages`, in V."""
        bench, present, found = self._bench(copy, meter_deck), copy.network.present, np.zeros(len(gates))
        settings = (gates - copy.threshold_offset)[present], -voltages[copy.network.edges[present]].ravel()
        found[present] = self._ask(bench, copy, np.concatenate(settings).tobytes())
        return found

    def _bench(self, copy: Copy, write_deck: Callable[..., Any] = loop_deck) -> _Bench:
        if (twins := vars(self._thread).get(write_deck.__name__)) is None:
            twins = vars(self._thread)[write_deck.__name__] = (_Bench(write_deck), _Bench(write_deck))
        free, bench = twins[0], twins[copy.twin]
        if bench.copy is not copy:
            if free.copy is not None and _same_devices(free.copy, copy):
                return free
            if bench.copy is None or not _same_devices(bench.copy, copy):
                bench.mount(copy)
        return bench

    def _ask(self, bench: _Bench, copy: Copy, settings: bytes) -> Floats:
        try:
            packed = self._ready(bench, copy).call("solve", settings)
        except WorkerLostError:
            packed = self._ready(bench, copy).call("solve", settings)
        if packed is None:
            raise SimulationError("ngspice returned no operating point.")
        return np.frombuffer(packed)

    def _ready(self, bench: _Bench, copy: Copy) -> Simulator:
        if bench.simulator is None or not bench.simulator.usable:
            bench.simulator, bench.loaded = Simulator(self.library, self.timeout), False
            self._simulators.add(bench.simulator)
        if not bench.loaded:
            bench.simulator.load(*bench.write_deck(copy, self.own, self._dialect))
            bench.loaded = True
        return bench.simulator
