"""What can be removed: knockouts, the top-k readout, pruning, and a sparse network trained from scratch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocols.boolean_automaton.model.network import Floats, Network, Trace
from protocols.boolean_automaton.model.training import Recipe, train

TOP = 20
TOP_COUNTS = (0, 1, 2, 5, 10, 15, TOP, 30, 50, 64, 80, 100, 128)
THRESHOLD = 3.0
# What the threshold leaves of the published saturated network. Of an unsaturated one it leaves nothing.
DENSITY = 0.36
DENSITIES = (0.05, 0.1, 0.2, DENSITY, 0.5, 0.65, 0.8, 0.9, 0.95, 1.0)
_RANDOM_DRAWS = 5


def largest(values: Floats, count: int) -> NDArray[np.bool_]:
    """A mask of the `count` largest entries, the earliest on ties."""
    mask = np.zeros(values.size, bool)
    mask[np.argsort(-values, axis=None, kind="stable")[:count]] = True
    return mask.reshape(values.shape)


def knockouts(trace: Trace) -> Floats:
    """The rise in bpc when each unit is hidden from the readout."""
    wy = trace.network.wy
    return np.array([trace.bpc(wy=wy * others) for others in ~np.eye(trace.network.units, dtype=bool)]) - trace.bpc()


def _top_curve(trace: Trace, ranking: Floats) -> Floats:
    return np.array([trace.bpc(wy=trace.network.wy * largest(ranking, count)) for count in TOP_COUNTS])


def _pruning_curve(trace: Trace, ranking: Floats) -> Floats:
    network = trace.network
    masks = (largest(ranking, round(density * ranking.size)) for density in DENSITIES)
    return np.array([network.replace(wh=network.wh * mask).bpc(trace.text) for mask in masks])


def redux_mask(network: Network, costs: Floats) -> Network:
    """Ones at the weights that survive both cuts: the largest couplings, and the readout of the costliest units."""
    ones = Network(*(np.ones_like(array) for array in network.arrays().values()))
    return ones.replace(wh=largest(abs(network.wh), round(DENSITY * network.wh.size)), wy=ones.wy * largest(costs, TOP))


def measure(trace: Trace, rng: np.random.Generator) -> dict[str, Any]:
    network, costs = trace.network, knockouts(trace)
    top, pruned = _top_curve(trace, costs), _pruning_curve(trace, abs(network.wh))
    random_top = np.mean([_top_curve(trace, rng.random(network.units)) for _ in range(_RANDOM_DRAWS)], axis=0)
    random_pruned = np.mean([_pruning_curve(trace, rng.random(network.wh.shape)) for _ in range(_RANDOM_DRAWS)], axis=0)
    results = {
        "unit_knockout_cost": costs,
        "top_curve": top,
        "random_top_curve": random_top,
        "pruning_curve": pruned,
        "random_pruning_curve": random_pruned,
        "bias_only_bpc": top[0],
        "top_20_bpc": top[TOP_COUNTS.index(TOP)],
        "random_20_bpc": random_top[TOP_COUNTS.index(TOP)],
        "random_pruned_bpc": random_pruned[DENSITIES.index(DENSITY)],
    }
    gain = 8 - trace.bpc()
    for count in (TOP, 30, 50):
        results[f"top_{count}_share"] = (8 - top[TOP_COUNTS.index(count)]) / gain if gain > 0 else np.nan
    mask = redux_mask(network, costs)
    everything = sum(array.size for array in network.arrays().values())
    hidden = np.count_nonzero(mask.wy == 0)
    results |= {"parameters": everything, "top_20_parameters": everything - hidden}
    for prefix, kept in {"": mask.wh > 0, "threshold_": abs(network.wh) >= THRESHOLD}.items():
        cut = network.replace(wh=network.wh * kept).run(trace.text)
        surviving = everything - np.count_nonzero(~kept)
        results[f"{prefix}pruned_bpc"], results[f"{prefix}pruned_parameters"] = cut.bpc(), surviving
        results[f"{prefix}redux_bpc"] = cut.bpc(wy=network.wy * mask.wy)
        results[f"{prefix}redux_parameters"] = surviving - hidden
    return results


def sparse_from_scratch(
    trace: Trace, recipe: Recipe, budgets: Sequence[int], rng: np.random.Generator
) -> dict[str, float]:
    """Train fresh weights with and without the redux mask, for each number of epochs."""
    start, masks = Network.initial(rng), {"sparse": redux_mask(trace.network, knockouts(trace)), "dense": None}
    return {
        f"{name}_{epochs}_epochs_bpc": train(start, trace.text, replace(recipe, epochs=epochs), mask)[0].bpc(trace.text)
        for epochs in budgets
        for name, mask in masks.items()
    }
