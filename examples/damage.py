"""Recovery from damage: a lattice twice loses a tenth of its edges, and learns again."""

import matplotlib.pyplot as plt
import numpy as np

import circuits

network = circuits.triangular_lattice(6, 6, sources=[6, 29], constants={32: 0.0}, outputs=[15])
inputs = np.random.default_rng(0).uniform(0, circuits.FULL_SCALE, (20, 2))
task = circuits.regression_task(inputs, inputs @ [0.45, 0.3])
cuts = np.random.default_rng(0).permutation(network.edge_count)
training = circuits.train(network, task, epochs=90, exposure=0.02, shuffle=True, damage={30: cuts[:8], 60: cuts[8:16]})
for epoch in (30, 60):
    hurt, healed = training.errors[0, [epoch, epoch + 29]]
    print(f"Damage at epoch {epoch} raises the error to {hurt:.1e} V², and learning brings it to {healed:.1e} V²")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
circuits.plot_learning_curves(left, training)
figure.colorbar(circuits.plot_gates(right, training.network, training.gates[0]), label="Gate (V)")
figure.savefig("damage.png")
