"""A network: a graph, an element on every edge, sources and outputs."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from circuits.checks import finite_array, is_marked, require_choice, require_count, require_kind, require_number
from circuits.devices.base import Element
from circuits.devices.resistor import RESISTOR
from circuits.exceptions import InputError

if TYPE_CHECKING:
    import networkx

    from circuits.solving.engines import Engine, EngineChoice

MAX_NODES = 300_000
MAX_EDGES = 15_000_000
MAX_OUTPUTS = 500
MAX_ELEMENTS = 10_000
PINNING_CONDUCTANCE = 1e-3
"""S, from a stranded node to ground. Any value would do, since no current flows in it."""


@dataclass(frozen=True)
class Difference:
    """A differential output: the voltage of `plus` less that of `minus`."""

    plus: Any
    minus: Any


class _EngineName(str):
    """A name that also holds its engine, for as long as it stays in this process. It is stored as the name alone."""

    engine: Engine

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


@dataclass(frozen=True, eq=False, kw_only=True)
class Network:
    """Plain data; methods return changed copies. Nodes and edges are known by index, and never change it.

    An edge's voltage drop and current run from its first node to its second.

    Attributes:
        node_count: Nodes count from 0.
        edges: Each edge's first and second node, shape (edges, 2).
        sources: The nodes that a task's inputs drive, in the order of its columns.
        outputs: Each a node, or a `Difference` of two.
        constants: Nodes held at a fixed voltage, in V.
        element: What the edges are made of. A mixed network has further `elements`.
        source_resistance: Ω in series with every source, varying or constant; or a positive value for each of
            `driven_nodes`.
        fixed: Edges whose gates do not learn.
        removed: Edges that carry no current and do not learn.
        labels: The nodes' own names, if they are not their indices.
        positions: For drawing, shape (nodes, 2).
        gate_pattern: Which of a task's drawn initial gates each edge takes. By default each has its own.
        other_elements: Those further elements.
        element_of_edge: In a mixed network, each edge's place in `elements`. `with_element` sets this and
            `other_elements`.
        learning_rates: 1/(V·s), for each edge, in place of its element's.
        trained_on: The name of an engine whose physics takes the place of the elements'. `train` and `with_engine` set
            it.
    """

    node_count: int
    edges: NDArray[np.intp]
    sources: tuple[int, ...]
    outputs: tuple[int | Difference, ...]
    constants: Mapping[int, float] = field(default_factory=dict)
    element: Element = RESISTOR
    source_resistance: float | tuple[float, ...] = 0.0
    fixed: tuple[int, ...] = ()
    removed: tuple[int, ...] = ()
    labels: tuple[Hashable, ...] | None = None
    positions: NDArray[np.float64] | None = None
    gate_pattern: NDArray[np.intp] | None = None
    other_elements: tuple[Element, ...] = ()
    element_of_edge: NDArray[np.intp] | None = None
    learning_rates: NDArray[np.float64] | None = None
    trained_on: str = ""

    def __post_init__(self) -> None:
        require_count("The number of different elements", len(self.elements), 1, MAX_ELEMENTS)
        for element in self.elements:
            require_kind("element", element, Element, "an element, such as Resistor(), Transistor() or Device(law)")
        _require_lists(self.sources, self.outputs, self.constants)
        require_count("The number of nodes", self.node_count, 2, MAX_NODES)
        require_count("The number of edges", len(self.edges), 1, MAX_EDGES)
        require_count("The number of outputs", len(self.outputs), 1, MAX_OUTPUTS)
        if self.labels is not None and len(self.labels) != self.node_count:
            raise InputError(f"There are {len(self.labels)} labels for {self.node_count} nodes.")
        normal = {
            "edges": _indices("edges", finite_array("edges", self.edges, (None, 2)), self.node_count),
            "sources": tuple(_index_list("sources", self.sources, self.node_count)),
            "outputs": tuple(self.outputs),
            "constants": dict(self.constants),
            "fixed": tuple(sorted(set(_index_list("fixed", self.fixed, len(self.edges))))),
            "removed": tuple(sorted(set(_index_list("removed", self.removed, len(self.edges))))),
        }
        if self.positions is not None:
            normal["positions"] = finite_array("positions", self.positions, (self.node_count, 2))
        if self.gate_pattern is not None:
            pattern = finite_array("gate_pattern", self.gate_pattern, (len(self.edges),))
            normal["gate_pattern"] = _indices("gate_pattern", pattern, MAX_EDGES)
        if self.element_of_edge is not None:
            places = finite_array("element_of_edge", self.element_of_edge, (len(self.edges),))
            normal["element_of_edge"] = _indices("element_of_edge", places, len(self.elements))
        if self.learning_rates is not None:
            rates = normal["learning_rates"] = finite_array("learning_rates", self.learning_rates, (len(self.edges),))
            require_number("The lowest learning rate", rates.min(), 0)
        for name, value in normal.items():
            object.__setattr__(self, name, value)
        self._check_terminals()
        self._check_source_resistance()
        self._check_connections()

    @classmethod
    def from_graph(
        cls,
        graph: networkx.Graph,
        *,
        sources: Sequence[Hashable],
        outputs: Sequence[Hashable | Difference],
        constants: Mapping[Hashable, float] | None = None,
        element: Element = RESISTOR,
    ) -> Network:
        """A network whose nodes and edges take the order of `graph.nodes` and `graph.edges`.

        Args:
            graph: Its node attribute `pos` gives positions. An edge whose attribute `fixed` is 1, true or yes does not
                learn.
            sources: The labels of the nodes that take a task's inputs, in order.
            outputs: Labels of nodes, or `Difference`s of two.
            constants: From labels to the volts at which those nodes stay.
            element: What every edge is made of.
        """
        index = {label: number for number, label in enumerate(graph)}
        edges = list(graph.edges(data="fixed", default=False))
        marks = [is_marked(fixed) for _, _, fixed in edges]
        if None in marks:
            first, second, fixed = edges[marks.index(None)]
            raise InputError(
                f"The attribute fixed must be 1 or 0, true or false, but is not on {marks.count(None)} of the edges. "
                f"Between {first!r} and {second!r} it is {fixed!r}."
            )
        positions = [position for _, position in graph.nodes(data="pos")]
        return cls(
            node_count=len(index),
            edges=np.array([(index[first], index[second]) for first, second, _ in edges]),
            element=element,
            fixed=tuple(number for number, mark in enumerate(marks) if mark),
            labels=tuple(index),
            positions=np.array(positions) if all(np.shape(position) == (2,) for position in positions) else None,
            **_terminals(index, sources, outputs, constants or {}),
        )

    def with_terminals(
        self,
        *,
        sources: Sequence[Hashable],
        outputs: Sequence[Hashable | Difference],
        constants: Mapping[Hashable, float] | None = None,
    ) -> Network:
        """The same graph with other `sources`, `outputs` and `constants`, given as in `Network.from_graph`."""
        index = {self.label(node): node for node in range(self.node_count)}
        return dataclasses.replace(self, **_terminals(index, sources, outputs, constants or {}))

    def with_element(self, element: Element, edges: Iterable[int] | None = None) -> Network:
        """Put `element` on every edge, or on those whose indices are in `edges`."""
        require_kind("element", element, Element, "an element, such as Resistor(), Transistor() or Device(law)")
        chosen = slice(None) if edges is None else _index_list("edges", edges, self.edge_count)
        elements, places = (*self.elements, element), self.element_places.copy()
        places[chosen] = elements.index(element)
        used, places = np.unique(places, return_inverse=True)
        rates = self.learning_rates
        if rates is not None:
            rates = rates.copy()
            rates[chosen] = element.learning_rate
        return dataclasses.replace(
            self,
            element=elements[used[0]],
            other_elements=tuple(elements[place] for place in used[1:]),
            element_of_edge=places if len(used) > 1 else None,
            learning_rates=rates,
            trained_on="" if edges is None else self.trained_on,
        )

    def with_engine(self, engine: EngineChoice) -> Network:
        """The same network, evaluated from now on by `engine`, or with "kernel" by the built-in solver."""
        if engine is None or isinstance(engine, str) or getattr(engine, "same_physics", False):
            require_choice("An engine given by name", engine if isinstance(engine, str) else "kernel", ["kernel"])
            return dataclasses.replace(self, trained_on="") if self.trained_on else self
        name = _EngineName(engine.name or type(engine).__name__)
        name.engine = engine
        return dataclasses.replace(self, trained_on=name)

    def with_learning_rates(self, rates: ArrayLike) -> Network:
        """Give each edge its own γ: `rates` in 1/(V·s), shape (edges,). `with_element` resets those of its edges."""
        return dataclasses.replace(self, learning_rates=finite_array("rates", rates, (self.edge_count,)))

    def with_fixed_edges(self, edges: Iterable[int]) -> Network:
        """A copy in which `edges`, given by index, conduct but do not learn."""
        return dataclasses.replace(self, fixed=(*self.fixed, *_index_list("edges", edges, self.edge_count)))

    def without_edges(self, edges: Iterable[int]) -> Network:
        """A copy in which `edges` carry no current. All keep their indices, and nodes that are cut off rest at 0 V."""
        return dataclasses.replace(self, removed=(*self.removed, *_index_list("edges", edges, self.edge_count)))

    def label(self, node: int) -> Hashable:
        """The label of the `node` with this index, or the index if nodes have none."""
        return int(node) if self.labels is None else self.labels[node]

    @property
    def edge_count(self) -> int:
        return len(self.edges)

    @property
    def driven_nodes(self) -> tuple[int, ...]:
        """The varying sources, then the constant ones."""
        return (*self.sources, *self.constants)

    @property
    def source_resistances(self) -> NDArray[np.float64]:
        """Ω, for each of `driven_nodes`."""
        return np.full(len(self.driven_nodes), self.source_resistance, float)

    @cached_property
    def output_nodes(self) -> tuple[int, ...]:
        """Each output's node, or its plus and then its minus node."""
        return tuple(node for output in self.outputs for node in _nodes_of(output))

    @cached_property
    def present(self) -> NDArray[np.bool_]:
        return ~np.isin(np.arange(self.edge_count), self.removed)

    @cached_property
    def plastic(self) -> NDArray[np.bool_]:
        """Which edges learn."""
        has_gate = self.per_edge(lambda element: element.learns)
        return self.present & has_gate & ~np.isin(np.arange(self.edge_count), self.fixed)

    @property
    def elements(self) -> tuple[Element, ...]:
        return (self.element, *self.other_elements)

    @cached_property
    def edges_by_element(self) -> list[tuple[Element, NDArray[np.intp]]]:
        """Each element with its edges, less the removed ones."""
        edges = np.flatnonzero(self.present)
        places = self.element_places[edges]
        stops = np.cumsum(np.bincount(places, minlength=len(self.elements)))[:-1]
        return list(zip(self.elements, np.split(edges[np.argsort(places, kind="stable")], stops), strict=True))

    @property
    def is_linear(self) -> bool:
        return all(element.is_linear for element in self.elements)

    def per_edge(self, quantity: Callable[[Element], Any]) -> NDArray[Any]:
        """`quantity` of each edge's element, with the edges along the first axis."""
        return np.array([quantity(element) for element in self.elements]).take(self.element_places, axis=0)

    @cached_property
    def signed_rates(self) -> NDArray[np.float64]:
        """Each edge's γ, in 1/(V·s). It is negative where a higher gate conducts less, so the edge still learns."""
        rates = self.per_edge(lambda each: each.learning_rate) if self.learning_rates is None else self.learning_rates
        return rates * self.per_edge(lambda element: -1.0 if element.conductance_per_volt < 0 else 1.0)

    @cached_property
    def gate_ranges(self) -> NDArray[np.float64]:
        """Each edge's lowest and highest gate, in V, shape (edges, 2)."""
        return self.per_edge(lambda element: element.gate_range)

    def nearest_gates(self, gates: NDArray[np.float64]) -> NDArray[np.float64]:
        """`gates`, in V, with each discrete one on its nearest level."""
        if not any(element.levels for element in self.elements):
            return gates
        (low, high), step = self.gate_ranges.T, self.per_edge(lambda element: element.gate_step)
        nearest = low + step * np.rint((gates - low) / np.where(step > 0, step, 1))
        return np.where(step > 0, nearest.clip(low, high), gates)

    @property
    def element_places(self) -> NDArray[np.intp]:
        """Each edge's place in `elements`."""
        return np.zeros(self.edge_count, np.intp) if self.element_of_edge is None else self.element_of_edge

    @cached_property
    def stranded_nodes(self) -> NDArray[np.intp]:
        """Nodes that removed edges have cut off from every source."""
        return self._unreached(self.edges[self.present])

    def driven_voltages(self, inputs: ArrayLike) -> NDArray[np.float64]:
        """V at `driven_nodes`, with a row for each of `inputs` (V, shape (samples, varying sources))."""
        rows = finite_array("inputs", np.atleast_2d(inputs), (None, len(self.sources)))
        return np.hstack([rows, np.tile(list(self.constants.values()), (len(rows), 1))])

    def read_outputs(self, voltages: NDArray[np.float64]) -> NDArray[np.float64]:
        """The outputs in V, shape (…, outputs), of `voltages` in V, shape (…, nodes)."""
        columns = [
            voltages[..., output.plus] - voltages[..., output.minus]
            if isinstance(output, Difference)
            else voltages[..., output]
            for output in self.outputs
        ]
        return np.stack(columns, axis=-1)

    def _check_terminals(self) -> None:
        if not self.driven_nodes:
            raise InputError("The network has no source. Name at least one node in sources or constants.")
        terminals = _index_list("The terminals", [*self.driven_nodes, *self.output_nodes], self.node_count)
        finite_array("constants", list(self.constants.values()), (None,))
        nodes, uses = np.unique(terminals, return_counts=True)
        if uses.max() > 1:
            raise InputError(
                f"Node {self.label(nodes[uses.argmax()])!r} is named more than once among the sources, constants and "
                "outputs. Give each terminal a node of its own."
            )

    def _check_source_resistance(self) -> None:
        if np.ndim(self.source_resistance) == 0:
            require_number("source_resistance", self.source_resistance, 0)
            return
        each = finite_array("source_resistance", self.source_resistance, (len(self.driven_nodes),))
        require_number("The lowest source_resistance", each.min(), 0, above=True)
        object.__setattr__(self, "source_resistance", tuple(each.tolist()))

    def _check_connections(self) -> None:
        if len(loops := np.flatnonzero(self.edges[:, 0] == self.edges[:, 1])):
            raise InputError(
                f"Edge {loops[0]} joins node {self.label(self.edges[loops[0], 0])!r} to itself. Remove it."
            )
        if len(cut_off := self._unreached(self.edges)):
            others = f" (and so are {len(cut_off) - 1} more)" if len(cut_off) > 1 else ""
            raise InputError(
                f"Node {self.label(cut_off[0])!r} is cut off from every source{others}, so it has no voltage. "
                "Connect it or leave it out."
            )
        if self.removed and len(lost := np.intersect1d(self.stranded_nodes, self.output_nodes)):
            raise InputError(f"Removing these edges cuts output node {self.label(lost[0])!r} off from every source.")

    def _unreached(self, edges: NDArray[np.intp]) -> NDArray[np.intp]:
        import scipy.sparse.csgraph  # `--help` must not wait for SciPy.

        graph = scipy.sparse.coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(self.node_count,) * 2)
        component = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
        return np.flatnonzero(~np.isin(component, component[list(self.driven_nodes)]))


def _nodes_of(output: Any) -> tuple[Any, ...]:
    return (output.plus, output.minus) if isinstance(output, Difference) else (output,)


def _indices(name: str, values: Any, count: int) -> NDArray[np.intp]:
    array = np.asarray(values)
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold indices, but holds {array.dtype} values.")
    if len(wrong := array[(array < 0) | (array >= count) | (array != np.round(array))]):
        raise InputError(f"{name} holds {wrong[0]:g}, but an index must be a whole number from 0 to {count - 1}.")
    indices = array.astype(np.intp)
    indices.flags.writeable = False
    return indices


def _index_list(name: str, values: Any, count: int) -> list[int]:
    require_kind(name, values, Iterable, "a list of indices")
    listed = list(itertools.islice(values, MAX_EDGES + 1))
    require_count(f"The number of indices in {name}", len(listed), 0, MAX_EDGES)
    # NumPy would read a mask as the indices 0 and 1, and flatten pairs of nodes.
    for value in listed:
        if isinstance(value, bool | np.bool_ | tuple | list | np.ndarray):
            raise InputError(f"{name} holds {value!r}, but must list single indices, not a mask or pairs of nodes.")
    return list(_indices(name, listed, count).tolist())


def _require_lists(sources: Any, outputs: Any, constants: Any) -> None:
    require_kind("sources", sources, Collection, "a list of nodes")
    require_kind("outputs", outputs, Collection, "a list, even of one output")
    require_kind("constants", constants, Mapping, "a dict from nodes to volts")


def _terminals(
    index: Mapping[Hashable, int], sources: Sequence[Hashable], outputs: Sequence[Any], constants: Mapping[Any, float]
) -> dict[str, Any]:
    _require_lists(sources, outputs, constants)
    for label in (*sources, *constants, *(node for output in outputs for node in _nodes_of(output))):
        if not isinstance(label, Hashable) or label not in index:
            raise InputError(f"The graph has no node {label!r}. Its nodes begin {list(index)[:3]}.")
    return {
        "sources": tuple(index[label] for label in sources),
        "constants": {index[label]: voltage for label, voltage in constants.items()},
        "outputs": tuple(
            Difference(index[each.plus], index[each.minus]) if isinstance(each, Difference) else index[each]
            for each in outputs
        ),
    }
