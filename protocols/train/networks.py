"""The user's own graph, with its terminals."""

import dataclasses
from collections.abc import Callable

import circuits
from circuits import Dataset, Difference, Network
from circuits.exceptions import InputError
from circuits.tabular.candidates import input_range, output_names
from protocols.train.settings import HEADERS, Settings


def own_network(settings: Settings, data: Dataset, note: Callable[[str], object]) -> Network:
    assert settings.edges is not None
    features, names = len(data.feature_names), output_names(data.label_name, data.classes)
    rails = input_range(len(data.classes), single_node=len(settings.outputs) == 1)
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
        element=settings.choose_element(),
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
