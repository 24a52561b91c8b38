"""XOR on the board's 4×4 transistor grid, clean and on chips with mismatched twins. No resistor network can do it."""

import matplotlib.pyplot as plt
import numpy as np

import circuits

network = circuits.periodic_grid(4, circuits.TRANSISTOR)
corners = circuits.FULL_SCALE * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
task = circuits.classification_task(corners, [0, 1, 1, 0], margin=0.03)

solved = {}
figure, panels = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
for condition, axes in zip(("clean", "raw", "sdil"), panels, strict=True):
    trainings = [
        circuits.train(
            network, task, epochs=1000, exposure=0.003, condition=condition, parts=circuits.HARDWARE_PARTS, seed=seed
        )
        for seed in range(10)
    ]
    solved[condition] = sum(training.errors[0, -1] == 0 for training in trainings)
    print(f"{condition}: {solved[condition]} of 10 seeds end with all four answers right")
    circuits.plot_decision_map(axes, network, trainings[0].gates[0], task, chip=trainings[0].chip())
    axes.set_title(condition)
figure.savefig("xor.png")
