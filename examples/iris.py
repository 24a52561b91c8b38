"""Iris flowers on 36 resistors: train clean or on imperfect chips, and score held-out rows."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

import circuits

features, species = load_iris(return_X_y=True)
taught, unseen = circuits.stratified_split(species, [0.3], np.random.default_rng(0))
volts = circuits.VoltageScale.fit(features[taught]).to_volts(features)
task = circuits.classification_task(volts[taught], species[taught], held_out=(volts[unseen], species[unseen]))
network = circuits.layered_network(4, 3, constants=[0, circuits.FULL_SCALE])

figure, axes = plt.subplots(layout="constrained")
trainings = {}
for condition in ("clean", "raw", "sdil"):
    trainings[condition] = training = circuits.train(
        network,
        task,
        epochs=100,
        exposure=0.001,
        shuffle=True,
        condition=condition,
        parts=circuits.BOARD_PARTS,
        draws=8,
    )
    print(f"{condition}: {1 - training.held_out_errors[:, -1].mean():.1%} of held-out flowers")
    circuits.plot_learning_curves(axes, training, held_out=True)
axes.legend()
figure.savefig("iris.png")

chip = circuits.Parts(threshold_sd=0.05, device_gain_sd=0.02).draw(network.edge_count, seed=1)
answers = circuits.classify(trainings["clean"].predict(volts[unseen], chip=chip))
print(f"Clean gates copied to a chip with uneven devices: {np.mean(answers == species[unseen]):.1%}")
