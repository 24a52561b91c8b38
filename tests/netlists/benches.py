"""Running decks as a designer would, and small networks to make them from."""

import re
import subprocess

import networkx as nx
import numpy as np

import circuits

GRID = circuits.periodic_grid(4, circuits.TRANSISTOR)
TASK = circuits.ring_tasks()[0]
DIVIDER = circuits.Network(
    node_count=3, edges=[[0, 1], [1, 2]], sources=(0,), constants={2: 0.0}, outputs=(1,), element=circuits.TRANSISTOR
)


def run_program(deck, folder):
    """The values that plain `ngspice -b` prints, by node."""
    (folder / "deck.cir").write_text(deck)
    printed = subprocess.run(["ngspice", "-b", "deck.cir"], cwd=folder, capture_output=True, text=True, check=True)
    pairs = re.findall(r"^\s*(?:final_)?(\w+)\s+(?:=\s+)?(-?\d\.\d+e[-+]\d+)\s*$", printed.stdout, re.MULTILINE)
    return {name: float(value) for name, value in pairs}


def by_prefix(values, prefix, count):
    return np.array([np.ravel(values[f"{prefix}{index}"])[-1] for index in range(count)])


def random_network(seed, element):
    graph = nx.connected_watts_strogatz_graph(14, 4, 0.4, seed=seed)
    terminals = {"sources": [0, 5], "constants": {9: 0.05}, "outputs": [3, circuits.Difference(7, 12)]}
    return circuits.Network.from_graph(graph, element=element, **terminals)
