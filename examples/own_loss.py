"""A loss of your own: Huber's, which lets a few wrong labels pull no harder than a miss of 2 mV."""

import numpy as np

import circuits


def huber(outputs, targets):
    miss, knee = abs(outputs - targets), 0.002
    return np.where(miss < knee, 0.5 * miss**2, knee * (miss - 0.5 * knee))


network = circuits.periodic_grid(4)
inputs = np.random.default_rng(0).uniform(0, circuits.FULL_SCALE, (40, 2))
truth = inputs @ [[-0.05], [0.1]]
labels = truth + 0.2 * (np.arange(40) % 10 == 0)[:, None]  # Every tenth is 0.2 V too high.

misses = {}
for name, loss in {"squared": "squared", "Huber": huber}.items():
    training = circuits.train(network, circuits.Task(inputs, labels, loss), epochs=1000, exposure=0.002, batch=40)
    misses[name] = np.sqrt(np.mean((training.predict(inputs) - truth) ** 2))
    print(f"{name} loss: {misses[name] * 1e3:.1f} mV RMS from the true function")
