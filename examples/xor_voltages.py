"""XOR as four exact voltages. It takes transistors that can turn off, so gates need the board's whole range."""

import numpy as np

import circuits

corners = circuits.FULL_SCALE * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
# A task's name keys its initial gates, so these are eight different starts.
tasks = [circuits.regression_task(corners, [0, -0.087, -0.087, 0], name=f"xor-{start}") for start in range(8)]
grid = circuits.periodic_grid(4).with_terminals(
    sources=[15, 5], constants={7: 0.11, 13: 0.33}, outputs=[circuits.Difference(8, 10)]
)

misses = {}
for gate_range in [(1.0, 5.0), (0.6, 5.05)]:
    network = grid.with_element(circuits.Transistor(gate_range=gate_range, initial_gate=1.2))
    training = circuits.train(network, tasks, clamp=circuits.Clamp.standard(0.02), exposure=0.2, batch=4, epochs=10_000)
    misses[gate_range] = np.sqrt(training.errors[:, -1])
    print(f"Gates of {gate_range} V: {sum(misses[gate_range] < 1e-3)} of 8 starts end within 1 mV")
    print("The first gives", (1e3 * training.predict(corners)).round(1).ravel(), "mV")
