"""A twin as `train` must see it. There the two copies share their source resistances and the clamp has none, so
both become further edges, whose conductances are their devices' gains."""

import dataclasses
from functools import lru_cache
from typing import Any

import numpy as np

from circuits.arrays import Floats
from circuits.board.calibration.twin import BoardTwin
from circuits.board.recordings.experiment import Experiment
from circuits.devices.resistor import FixedResistor
from circuits.hardware.parts import Chip
from circuits.network.graph import Difference, Network


@lru_cache
def _with_leads(network: Network) -> Network:
    terminals = (*network.sources, *network.output_nodes)
    added = range(network.node_count, network.node_count + len(terminals))
    output = added[len(network.sources) :]
    return Network(
        node_count=added.stop,
        edges=np.vstack([network.edges, np.transpose([added, terminals])]),
        sources=tuple(added[: len(network.sources)]),
        outputs=(Difference(*output) if len(output) == 2 else output[0],),
        element=dataclasses.replace(network.element, slew_limit=None),
    ).with_element(FixedResistor(1.0), range(network.edge_count, network.edge_count + len(terminals)))


def network_with_leads(twin: BoardTwin, experiment: Experiment) -> Network:
    """The board's edges come first, then a lead to each source and to each output node."""
    return _with_leads(twin.network_for(experiment.layout))


def padded(values: Floats, experiment: Experiment) -> Floats:
    """With filler for the leads, which do not learn, along the last axis."""
    leads = len(experiment.sources) + len(experiment.output)
    return np.concatenate([values, np.repeat(values[..., -1:], leads, axis=-1)], axis=-1)


def chip_with_leads(twin: BoardTwin, experiment: Experiment) -> Chip:
    chip, clamp = twin.chip_for(experiment), np.full((2, len(experiment.output)), twin.delivered(experiment).resistance)
    resistances = np.hstack([twin.source_resistance[:, experiment.sources], clamp])
    arrays: dict[str, Any] = {
        name: padded(each, experiment) for name, each in vars(chip).items() if isinstance(each, np.ndarray)
    }
    arrays["device_gain"] = np.hstack([chip.device_gain, 1 / resistances])
    return dataclasses.replace(chip, **arrays)
