"""An engine of your own. This one solves resistors with NumPy; a lab's would set voltages on a board and read it."""

import numpy as np

import circuits


class DenseResistors:
    name = "dense"

    def solve(self, copy, gates, sources, drive):
        network, element = copy.network, copy.network.element
        conductances = element.slope * copy.device_gain * (gates - element.threshold - copy.threshold_offset)
        incidence = np.subtract(*np.eye(network.node_count)[network.edges.T])
        matrix = incidence.T * (conductances * network.present) @ incidence
        feeds = np.zeros(network.node_count)
        feeds[list(drive.injected)] = list(drive.injected.values())
        for node, voltage in {**dict(zip(network.driven_nodes, sources, strict=True)), **drive.held}.items():
            matrix[node], feeds[node] = np.eye(network.node_count)[node], voltage
        return circuits.Solution(np.linalg.solve(matrix, feeds))


network, task = circuits.periodic_grid(4), circuits.ring_tasks()[0]
options = {"epochs": 40, "exposure": 0.01, "parts": circuits.HARDWARE_PARTS, "condition": "sdil"}
own = circuits.train(network, task, engine=DenseResistors(), **options)
built_in = circuits.train(network, task, **options)
difference = np.abs(own.gates - built_in.gates).max()
print(
    f"Error {own.errors[0, 0]:.0%} → {own.errors[0, -1]:.0%}; gates within {difference:.1e} V of the built-in solver's"
)
