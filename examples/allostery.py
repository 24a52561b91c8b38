"""Allostery on a disordered network: three distant nodes learn set responses to two sources."""

import matplotlib.pyplot as plt

import circuits

network = circuits.disordered_lattice(144, sources=[24, 35], constants={138: 0.0}, outputs=[66, 97, 106])
task = circuits.allostery_task(inputs=[0.45, 0.3], targets=[0.33, 0.2, 0.25])
training = circuits.train(network, task, epochs=3000, exposure=0.1)
gates = training.gates[0]
print("Outputs (V):", training.predict(task.inputs)[0].round(4))
print(f"Power: {1e6 * circuits.power(network, gates, task.inputs)[0]:.1f} µW")

voltages = circuits.solve(network, gates, task.inputs)
currents = circuits.currents(network, gates, voltages)
figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
figure.colorbar(circuits.plot_gates(left, network, gates), label="Gate (V)")
figure.colorbar(circuits.plot_voltages(middle, network, voltages), label="Voltage (V)")
figure.colorbar(circuits.plot_currents(right, network, currents), label="Current (A)")
figure.savefig("allostery.png")
