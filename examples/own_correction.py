"""A correction of your own: track each edge's bias with a running mean of sparse neutral readings."""

import circuits


def subtract_running_mean(edge):
    if edge.sampled:
        edge.memory[0] += max(0.05, 1 / edge.samples) * (edge.neutral - edge.memory[0])
    return edge.reading - edge.memory[0]


corrections = {
    "none": circuits.NO_CORRECTION,
    "running mean": circuits.Correction(subtract_running_mean, every=3, memory=1),
    "SDIL": circuits.SDIL,
}
network, tasks = circuits.periodic_grid(4), circuits.ring_tasks()
errors = {}
for name, correction in corrections.items():
    training = circuits.train(
        network, tasks, epochs=300, exposure=0.01, parts=circuits.BOARD_PARTS, correction=correction
    )
    runs = training.to_frame()
    errors[name] = runs.final_error.mean()
    print(f"{name}: final error {errors[name]:.1%}, from {runs.neutral_observations.mean():,.0f} neutral readings")
