"""Drawings on the caller's Matplotlib axes.

Each coloured plot returns its mappable, for `figure.colorbar`. To share a colour scale, pass one `norm` to several.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import CenteredNorm, Normalize
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from circuits.arrays import Floats
from circuits.checks import finite_array, require_count
from circuits.exceptions import InputError
from circuits.hardware.parts import Chip
from circuits.learning.tasks import Task
from circuits.network.graph import Network
from circuits.solving.engines import EngineChoice
from circuits.solving.steady_state import predict
from circuits.training.results import Training
from circuits.training.runs import check_gates

# Springs suit any small graph. They take quadratic time, and from 500 nodes NetworkX turns to a slower method.
_SPRUNG_NODES, _LANDMARKS = 499, 30


def plot_edges(
    axes: Axes, network: Network, values: ArrayLike, *, norm: Normalize | None = None, cmap: str = "viridis"
) -> LineCollection:
    """Colour each edge by a value. Removed edges are not drawn.

    Args:
        axes: Where to draw.
        network: Laid out by its `positions`, or by its shape if it has none.
        values: Shape (edges,).
        norm: The colour scale.
        cmap: The name of a colour map.
    """
    return _colour_edges(axes, network, finite_array("values", values, (network.edge_count,)), norm, cmap)


def plot_gates(
    axes: Axes, network: Network, gates: Floats | float, *, norm: Normalize | None = None, cmap: str = "viridis"
) -> LineCollection:
    """Gates in V. The default scale is the elements' range, so such plots share it. Edges with no gate are grey.

    `gates` has one value, or one for each edge. The other arguments are as in `plot_edges`.
    """
    ranges = np.array([element.gate_range for element in network.elements if element.learns] or [(0, 1)])
    scale = norm or Normalize(ranges.min(), ranges.max())
    shown = np.ma.masked_array(check_gates(network, gates), ~network.per_edge(lambda element: element.learns))
    return _colour_edges(axes, network, shown, scale, cmap)


def plot_currents(
    axes: Axes, network: Network, currents: ArrayLike, *, norm: Normalize | None = None, cmap: str = "magma_r"
) -> LineCollection:
    """The size of one sample's `currents`, in A, shape (edges,). The other arguments are as in `plot_edges`."""
    return plot_edges(axes, network, np.abs(np.ravel(currents)), norm=norm or Normalize(0), cmap=cmap)


def plot_voltages(
    axes: Axes, network: Network, voltages: ArrayLike, *, norm: Normalize | None = None, cmap: str = "coolwarm"
) -> PathCollection:
    """One sample's `voltages`, in V, shape (nodes,). The other arguments are as in `plot_edges`."""
    colours = finite_array("voltages", np.ravel(voltages), (network.node_count,))
    positions = _positions(network)
    _draw_network(axes, network, positions, colors="0.8")
    x, y = positions.T
    return axes.scatter(x, y, c=colours, s=_node_area(network), norm=norm, cmap=cmap, linewidths=0, zorder=2)


def plot_decision_map(
    axes: Axes,
    network: Network,
    gates: Floats | float,
    task: Task,
    *,
    chip: Chip | None = None,
    engine: EngineChoice = None,
    limits: tuple[float, float] | None = None,
    resolution: int = 80,
    norm: Normalize | None = None,
) -> AxesImage:
    """The first output over the plane of two inputs, or the leading class, under the task's samples.

    `limits` are the lowest and highest input in V; by default a little beyond the samples. `network`, `gates`, `chip`
    and `engine` are as in `solve`, which is asked for `resolution`² states. `axes` and `norm` are as in `plot_edges`.
    """
    if len(network.sources) != 2:
        raise InputError(f"A decision map needs two varying sources, but the network has {len(network.sources)}.")
    require_count("resolution", resolution, 2, 2000)
    margin = 0.1 * (np.ptp(task.inputs) or 1)
    low, high = limits or (task.inputs.min() - margin, task.inputs.max() + margin)
    ticks = low + (high - low) * (np.arange(resolution) + 0.5) / resolution
    plane = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    outputs = predict(network, gates, plane, chip=chip, engine=engine).reshape(resolution, resolution, -1)
    if task.loss == "multiclass":
        field, marks = outputs.argmax(axis=-1), task.targets.argmax(axis=-1)
        style: dict[str, Any] = {"cmap": "tab10", "norm": norm or Normalize(-0.5, max(10, outputs.shape[-1]) - 0.5)}
    else:
        field, marks = outputs[..., 0], task.targets[:, 0]
        style = {"cmap": "RdBu_r", "norm": norm or (CenteredNorm() if task.loss == "hinge" else Normalize())}
    opacity = 0.4 if task.loss == "multiclass" else 1
    image = axes.imshow(field, origin="lower", extent=(low, high, low, high), alpha=opacity, **style)
    if task.loss == "hinge":
        marks, style = np.sign(marks), {"cmap": "RdBu_r", "norm": Normalize(-1.3, 1.3)}
        if field.min() < 0 < field.max():
            axes.contour(ticks, ticks, field, [0], colors="black", linewidths=0.8)
    axes.scatter(task.inputs[:, 0], task.inputs[:, 1], c=marks, edgecolors="white", linewidths=0.8, zorder=3, **style)
    axes.set(xlabel="First input (V)", ylabel="Second input (V)")
    return image


def plot_learning_curves(axes: Axes, training: Training, *, held_out: bool = False, **style: Any) -> Line2D:
    """The median error of the runs of `training` that did not fail, in a band between the quartiles.

    `held_out` chooses the error on the held-out samples, and `style` goes to `axes.plot`.
    """
    errors = training.held_out_errors if held_out else training.errors
    if errors is None:
        raise InputError("The tasks have no held-out samples. Give each Task a held_out, or leave that option off.")
    if not len(errors := errors[training.status == "ok"]):
        raise InputError("Every run failed, so there is no curve to draw.")
    low, median, high = np.quantile(errors, [0.25, 0.5, 0.75], axis=0)
    (line,) = axes.plot(median, **{"label": training.procedure.condition.name, **style})
    axes.fill_between(np.arange(len(median)), low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    loss = training.runs[0].task.objective
    axes.set(xlabel="Epoch", ylabel=loss.label, yscale="log" if loss.name == "squared" else "linear")
    return line


def _colour_edges(axes: Axes, network: Network, values: Floats, norm: Normalize | None, cmap: str) -> LineCollection:
    lines, owners = _draw_network(axes, network, _positions(network), norm=norm, cmap=cmap)
    lines.set_cmap(lines.get_cmap().with_extremes(bad="0.75"))
    lines.set_array(values[owners])
    lines.autoscale_None()
    return lines


def _positions(network: Network) -> Floats:
    if network.positions is not None:
        return network.positions
    if network.node_count > _SPRUNG_NODES:
        return _by_distances(network)
    import networkx  # Networks with positions should not pay for this import.

    graph = networkx.empty_graph(network.node_count)
    graph.add_edges_from(network.edges.tolist())
    return np.array(list(networkx.spring_layout(graph, seed=0).values()))


def _by_distances(network: Network) -> Floats:
    """Pivot scaling (Brandes and Pich): the two main axes of the distances, in edges, from far-flung landmarks."""
    ends = tuple(network.edges.T.astype(np.int32))
    graph = coo_array((np.ones(network.edge_count), ends), shape=(network.node_count,) * 2).tocsr()
    distances, nearest = [], np.full(network.node_count, np.inf)
    for _ in range(_LANDMARKS):
        distances.append(dijkstra(graph, directed=False, unweighted=True, indices=nearest.argmax()))
        nearest = np.minimum(nearest, distances[-1])
    squares = np.transpose(distances) ** 2
    squares = np.minimum(squares, 2 * squares[np.isfinite(squares)].max())  # Separate pieces stand side by side.
    squares -= squares.mean(axis=0)
    axes, sizes, _ = np.linalg.svd(squares - squares.mean(axis=1, keepdims=True), full_matrices=False)
    positions = axes[:, :2] * np.sqrt(sizes[:2])
    # Nodes that are equally far from every landmark would hide each other.
    usual = np.median(np.hypot(*np.subtract(*positions[network.edges.T]).T)) or np.ptp(positions) / 100
    return positions + np.random.default_rng(0).normal(0, 0.1 * usual, positions.shape)


def _node_area(network: Network) -> float:
    return min(60, 5000 / network.node_count)


def _segments(network: Network, positions: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Line segments and the edge of each. An edge that is short only on a torus becomes a stub at either end."""
    edges = np.flatnonzero(network.present)
    first, second = positions[network.edges[edges].T]
    step = second - first
    gaps = [np.diff(np.unique(along.round(9))).min(initial=np.ptp(along) or 1) for along in positions.T]
    period = np.ptp(positions, axis=0) + gaps
    shortest = step - period * np.round(step / period)
    length, usual = np.hypot(*step.T), np.median(np.hypot(*step.T))
    wraps = (length > 1.9 * usual) & (np.hypot(*shortest.T) < 1.1 * usual)
    stub = 0.45 * shortest[wraps]
    starts = np.vstack([first[~wraps], first[wraps], second[wraps]])
    stops = np.vstack([second[~wraps], first[wraps] + stub, second[wraps] - stub])
    return np.stack([starts, stops], axis=1), np.concatenate([edges[~wraps], edges[wraps], edges[wraps]])


def _draw_network(
    axes: Axes, network: Network, positions: Floats, **style: Any
) -> tuple[LineCollection, NDArray[np.intp]]:
    """Edges, with squares on varying sources, diamonds on constant ones and circles on outputs."""
    segments, owners = _segments(network, positions)
    width = float(np.clip(25 / np.sqrt(network.edge_count), 0.3, 3))
    lines = LineCollection(list(segments), linewidths=width, zorder=1, **style)
    axes.add_collection(lines)
    terminals: Sequence[Sequence[int]] = (network.sources, list(network.constants), network.output_nodes)
    area = max(20, 1.5 * _node_area(network)) * min(1, 12 / max(map(len, terminals))) ** 1.5
    for nodes, marker in zip(terminals, "sDo", strict=True):
        outline: dict[str, Any] = {"facecolors": "none" if "colors" in style else "white", "edgecolors": "black"}
        x, y = positions[list(nodes)].T
        axes.scatter(x, y, s=area, marker=marker, linewidths=0.8, zorder=3, clip_on=False, **outline)
    axes.set_aspect("equal")
    axes.autoscale_view()
    axes.set_axis_off()
    return lines, owners
