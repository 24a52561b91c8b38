"""Digital potentiometers: 128 even steps of resistance, and an edge that moves one step at a time."""

import numpy as np

import circuits


def potentiometer(step, first, second):
    return (first - second) / (781.25 * step)


def one_step(edge):
    return np.sign(edge.reading)


element = circuits.Device(potentiometer, gate_range=(1, 128), levels=128, initial_gate=64, initial_spread=0)
network = circuits.periodic_grid(4, element)
# A speed of 1 for an exposure of 1 is one step.
training = circuits.train(
    network, circuits.ring_tasks(), correction=circuits.Correction(one_step), exposure=1, epochs=100
)
print(f"{training.errors[:, -1].mean():.1%} wrong; the first network's steps: {training.gates[0].astype(int)}")
