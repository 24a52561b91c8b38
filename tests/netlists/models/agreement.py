import numpy as np

import circuits
import netlists


def worst_miss(device, gate_range=None, trials=4):
    """V between the table and the original model in ngspice, over the nodes of mismatched grids with random gates."""
    network, random = circuits.periodic_grid(4, device), np.random.default_rng(0)
    chip = circuits.Parts(threshold_sd=0.02, device_gain_sd=0.1).draw(network.edge_count)
    worst = 0.0
    for _ in range(trials):
        gates = random.uniform(*(gate_range or device.gate_range), network.edge_count)
        inputs = random.uniform(0, circuits.FULL_SCALE, 2)
        spice = netlists.simulate(netlists.op_deck(network, gates, inputs, chip=chip))
        found = circuits.solve(network, gates, [inputs], chip=chip)[0]
        worst = max(worst, *(abs(spice[f"n{node}"][0] - volts) for node, volts in enumerate(found)))
    return worst
