"""An edge of your own is one function. This one's current saturates beyond a drop of about 0.1 V."""

import numpy as np

import circuits


def tanh_edge(gate, first, second):
    return 8.5e-5 * (gate - 0.7) * np.tanh((first - second) / 0.1)


network, tasks = circuits.periodic_grid(8, circuits.Device(tanh_edge)), circuits.ring_tasks()[:16]
errors = {}
for condition in ("raw", "sdil"):
    training = circuits.train(network, tasks, parts=circuits.BOARD_PARTS, condition=condition, exposure=0.1, epochs=100)
    errors[condition] = training.errors[:, -1].mean()
    print(f"{condition}: {errors[condition]:.1%} wrong")
