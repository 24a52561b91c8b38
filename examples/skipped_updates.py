"""Edges that share no clock: each takes only a random share of its updates, and the network still learns."""

import circuits


def sometimes(share):
    def update_or_skip(edge):
        return edge.reading if edge.random < share else 0.0

    return circuits.Correction(update_or_skip)


network, tasks = circuits.periodic_grid(4), circuits.ring_tasks()
epochs = {}
for share in (1.0, 0.5, 0.1):
    runs = circuits.train(network, tasks, epochs=2000, exposure=0.01, correction=sometimes(share)).to_frame()
    epochs[share] = runs.epochs_to_zero.median()
    print(f"{share:.0%} of updates: {runs.reached_zero.mean():.0%} solved, in a median of {epochs[share]} epochs")
