"""Random networks and tasks."""

import networkx as nx
import numpy as np

import circuits

BODY_EFFECT = {"body_effect": 0.6, "surface_potential": 0.8, "channel_modulation": 0.1}
ELEMENTS = [
    circuits.RESISTOR,
    circuits.TRANSISTOR,
    *(circuits.Transistor(**BODY_EFFECT, body=body) for body in ("ground", "first", "second")),
]


def random_network(seed, nodes, element=circuits.RESISTOR, density=0.25):
    """Connected, with two sources, a constant, and a single and a differential output."""
    random = np.random.default_rng(seed)
    graph = nx.compose(nx.random_labeled_tree(nodes, seed=seed), nx.gnp_random_graph(nodes, density, seed=seed))
    a, b, c, d, e, f = random.permutation(nodes)[:6].tolist()
    outputs = [d, circuits.Difference(e, f)]
    return circuits.Network.from_graph(graph, sources=[a, b], constants={c: 0.1}, outputs=outputs, element=element)


def random_task(seed, loss, samples=3):
    random = np.random.default_rng(seed)
    targets = {
        "squared": random.uniform(0, 0.2, (samples, 2)),
        "hinge": random.choice([-0.03, 0.03], (samples, 2)),
        "multiclass": 0.05 * np.eye(2)[random.integers(2, size=samples)],
    }
    return circuits.Task(random.uniform(0, 0.45, (samples, 2)), targets[loss], loss)
