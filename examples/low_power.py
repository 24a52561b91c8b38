"""A rule that also lowers power. An edge's squared drop is the derivative of the power by its conductance."""

import circuits

network = circuits.periodic_grid(8)
inputs = circuits.ring_tasks()[0].inputs
task = circuits.regression_task(inputs, inputs @ [-0.03, 0.06])
rate = network.element.learning_rate


def learn_and_save(edge):
    return edge.reading - weight * rate * edge.free_drop**2


errors, watts = {}, {}
for weight in (0.0, 1e-4, 1e-3):
    training = circuits.train(network, task, epochs=3000, exposure=0.05, correction=circuits.Correction(learn_and_save))
    errors[weight] = training.errors[0, -1] ** 0.5
    watts[weight] = circuits.power(network, training.gates[0], inputs).mean()
    print(f"weight {weight:g}: {watts[weight] * 1e6:.0f} µW, with an RMS miss of {errors[weight] * 1e3:.3f} mV")
