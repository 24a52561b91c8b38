"""Deep diode networks: layers of resistors, whose hidden nodes are rectified by diodes to ground."""

import itertools
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike

from circuits.arrays import Floats
from circuits.checks import finite_array, require_count, require_kind, require_number
from circuits.devices.base import Element
from circuits.devices.diode import IDEAL_DIODE
from circuits.devices.resistor import Resistor
from circuits.exceptions import InputError
from circuits.network.graph import MAX_EDGES, Network
from circuits.network.lattices import join_layers, lay_out_layers

SYNAPSE = Resistor(slope=1e-5, gate_range=(0.7001, 5.0), initial_gate=0.7001, initial_spread=0.5)
"""A resistor that can all but turn off. Half of them start that way."""


def mirrored(volts: ArrayLike) -> Floats:
    """Each column of `volts` (V, shape (samples, features)) and then its negative, as a `diode_network` takes them.

    The result is read-only, so that tasks can share it without a copy.
    """
    given = finite_array("volts", volts, (None, None))
    both = np.empty((len(given), 2 * given.shape[1]))
    both[:, ::2] = given
    np.negative(given, out=both[:, 1::2])
    both.flags.writeable = False
    return both


def diode_network(
    inputs: int,
    outputs: int,
    *,
    hidden: Sequence[int],
    joined: ArrayLike | None = None,
    bias: float = 1.0,
    differential: bool = False,
    element: Element | Sequence[Element] = SYNAPSE,
    diode: Element = IDEAL_DIODE,
) -> Network:
    """Fully joined layers. Diodes hold the first half of each hidden layer above ground, and the rest below it.

    Conductances are positive, so each feature needs the two inputs that `mirrored` gives it.

    Nodes are the inputs, the sources at `bias`, −`bias` and 0 V, and then the layers. Edges go layer by layer, sorted
    by their earlier node and then by their later one, with those from the two bias sources last. The diodes follow.

    Args:
        inputs: The number of varying sources.
        outputs: The number of outputs.
        hidden: The number of nodes in each hidden layer.
        joined: Whether each input has an edge to each node of the first hidden layer, shape (inputs, hidden[0]). By
            default all have. Training is fastest when neighbouring nodes see neighbouring inputs.
        bias: V. Every hidden and output node has an edge that learns from this voltage, and one from its negative.
        differential: Make each output a pair of nodes.
        element: What the edges into each layer are made of, or one element for all.
        diode: Such as `IdealDiode()`, or Shockley's `Diode()`.
    """
    require_kind("hidden", hidden, Collection, "a list of sizes, such as [100]")
    require_count("The number of hidden layers", len(hidden), 1, 100)
    require_number("bias", bias, 0, above=True)
    elements = list(element) if isinstance(element, Sequence) else [element] * (len(hidden) + 1)
    if len(elements) != len(hidden) + 1:
        raise InputError(f"There are {len(elements)} elements, but {len(hidden) + 1} layers of edges.")
    (known, *layers), nodes = lay_out_layers(inputs, (bias, -bias, 0.0), hidden, outputs, differential)
    sources, biases, ground = np.split(known, [inputs, inputs + 2])
    if joined is not None and (np.shape(joined) != (inputs, hidden[0]) or np.asarray(joined).dtype != bool):
        raise InputError(f"joined must be an array of True and False, of shape {(inputs, hidden[0])}.")
    count = inputs * len(layers[0]) if joined is None else np.count_nonzero(joined)
    count += sum(len(before) * len(layer) for before, layer in itertools.pairwise(layers))
    require_count("The number of edges", count, 1, MAX_EDGES)
    first = join_layers(sources, layers[0]) if joined is None else np.add(np.argwhere(joined), [0, layers[0][0]])
    groups = [np.vstack([first, join_layers(biases, layers[0])])]
    groups += [join_layers(np.append(before, biases), layer) for before, layer in itertools.pairwise(layers)]
    halves = [np.array_split(layer, 2) for layer in layers[:-1]]
    groups.append(np.vstack([np.vstack([join_layers(ground, up), join_layers(down, ground)]) for up, down in halves]))
    distinct = list(dict.fromkeys([*elements, diode]))
    return Network(
        edges=np.vstack(groups),
        element=distinct[0],
        other_elements=tuple(distinct[1:]),
        element_of_edge=np.repeat([*map(distinct.index, [*elements, diode])], [*map(len, groups)]),
        **nodes,
    )
