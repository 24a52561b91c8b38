"""Recovery from damage: a trained lattice twice loses the edges that carry most current, and learns again."""

import matplotlib.pyplot as plt
import numpy as np

import circuits

network = circuits.triangular_lattice(6, 6, sources=[6, 29], constants={32: 0.0}, outputs=[15])
inputs = np.random.default_rng(0).uniform(0, circuits.FULL_SCALE, (20, 2))
task = circuits.regression_task(inputs, inputs @ [0.45, 0.3])
training = circuits.train(network, task, epochs=150, exposure=0.02, shuffle=True)

for _ in range(2):
    state = (training.network, training.gates[0])
    load = np.abs(circuits.currents(*state, circuits.solve(*state, inputs))).mean(axis=0)
    busiest = np.argsort(load)[-2:]
    cut_at = training.epochs
    training = circuits.resume(training, epochs=150, damage={0: busiest})
    print(f"Without edges {busiest}: {training.errors[0, cut_at]:.1e} V², then {training.errors[0, -1]:.1e} V²")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
circuits.plot_learning_curves(left, training)
figure.colorbar(circuits.plot_gates(right, training.network, training.gates[0]), label="Gate (V)")
figure.savefig("damage.png")
