"""The network for a table: layered by default, or the user's own graph."""

import dataclasses
from collections.abc import Callable

import circuits
from circuits import FULL_SCALE, Dataset, Difference, Network
from circuits.exceptions import InputError
from protocols.train.settings import HEADERS, Settings


def output_names(data: Dataset) -> tuple[str, ...]:
    """Two classes share one output, which is positive for the second."""
    return data.classes if len(data.classes) > 2 else data.classes[1:] or (data.label_name,)


def input_range(settings: Settings, data: Dataset) -> tuple[float, float]:
    """V. Two classes are told apart by sign, which a single node can change only if the inputs straddle 0 V."""
    straddles = len(data.classes) == 2 and len(settings.outputs) == 1
    return (-FULL_SCALE / 2, FULL_SCALE / 2) if straddles else (0.0, FULL_SCALE)


def choose_network(settings: Settings, data: Dataset, note: Callable[[str], object]) -> Network:
    element = settings.choose_element()
    features, names, rails = len(data.feature_names), output_names(data), input_range(settings, data)
    if settings.edges is None:
        network = circuits.layered_network(
            features, len(names), hidden=settings.hidden, constants=rails, element=element
        )
        inner = [f"hidden {node}" for node in range(sum(settings.hidden))]
        last = [f"{name} {sign}" for name in names for sign in ("(plus)", "(minus)")]
        return dataclasses.replace(network, labels=(*data.feature_names, "low", "high", *inner, *last))

    if settings.sources and len(settings.sources) != features:
        raise InputError(
            f"--sources names {len(settings.sources)} nodes, but there are {features} features: "
            f"{', '.join(map(repr, data.feature_names[:12]))}."
        )
    if len(settings.outputs) not in (0, len(names), 2 * len(names)):
        raise InputError(
            f"--outputs names {len(settings.outputs)} nodes, but {data.label_name!r} needs {len(names)}, "
            f"or {2 * len(names)} as plus and minus pairs."
        )
    network = circuits.read_network(
        settings.edges,
        sources=settings.sources or features,
        outputs=settings.outputs or 2 * len(names),
        constants=_constants(settings.constants) if settings.constants or settings.sources else rails,
        element=element,
        seed=settings.seed,
        header=HEADERS[settings.edges_header],
        simplify=settings.simplify,
        note=note,
    )
    if not network.constants:
        note("With no constant source the outputs have no offset to learn. --constants gives them one.")
    nodes = network.output_nodes
    if len(nodes) == len(names):
        return network
    return dataclasses.replace(network, outputs=tuple(map(Difference, nodes[::2], nodes[1::2])))


def _constants(assignments: tuple[str, ...]) -> dict[str, float]:
    constants = {}
    for assignment in assignments:
        node, _, volts = assignment.rpartition("=")
        try:
            if not node or node in constants:
                raise ValueError
            constants[node] = float(volts)
        except ValueError:
            raise InputError(f"--constants has {assignment!r}, but needs NODE=VOLTS, once for each node.") from None
    return constants
