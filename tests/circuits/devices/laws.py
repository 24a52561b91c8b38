"""Laws as users write them, and a dense solver that knows nothing of formulas."""

import numpy as np
import scipy.optimize

import circuits
from circuits.devices.base import JUNCTION_LEAK


def tanh_edge(gate, first, second):
    return 8.5e-5 * (gate - 0.7) * np.tanh((first - second) / 0.1)


def ekv(gate, first, second):
    def charge(node):
        return np.log1p(np.exp(((gate - 0.7) / 1.3 - node) / 0.052)) ** 2

    return 2e-6 * (charge(second) - charge(first))


def memristor(gate, first, second):
    return 2e-5 * gate * np.sinh(8 * (first - second))


def rectifier(gate, first, second):
    drop = first - second
    return gate * np.where(drop > 0, 1e-3, 5e-5) * drop


def power_law(gate, first, second):
    drop = first - second
    return 1e-3 * gate * (np.sign(drop) * np.abs(drop) ** 1.5 + 0.01 * drop)


def square_law(gate, first, second):
    return 1e-3 * gate * (first - second) * np.abs(first - second)


def potentiometer(gate, first, second):
    return (first - second) / (400 * gate)


def junction(gate, first, second):
    return 1e-9 * gate * np.expm1((first - second) / 0.03) + 1e-6 * (first - second)


def poole_frenkel(gate, first, second):
    return 1e-5 * gate * (first - second) * np.exp(4 * np.sqrt(abs(first - second)))


def sharp_softplus(gate, first, second):
    return 4e-8 * (np.log(1 + np.exp(100 * (gate - second))) ** 2 - np.log(1 + np.exp(100 * (gate - first))) ** 2)


LAWS = [tanh_edge, ekv, memristor, rectifier, power_law, square_law, potentiometer, junction]
LAWS += [poole_frenkel, sharp_softplus]


def mixed(network):
    """With a fixed diode, a fixed resistor and an own device beside the network's edges."""
    network = network.with_element(circuits.Diode(saturation_current=1e-8), edges=[0, 4])
    network = network.with_element(circuits.FixedResistor(2e3), edges=[1])
    return network.with_element(circuits.Device(tanh_edge, gate_range=(2.0, 2.6), learning_rate=300), edges=[2, 3, 5])


def dense_solve(network, law, gates, inputs, chip, start, held=None):
    """`law` gives every edge's current. `start` only has to be near enough for SciPy's root finder."""
    given = dict(zip(network.driven_nodes, network.driven_voltages(inputs)[0], strict=True)) | (held or {})
    unknown, (first, second) = np.setdiff1d(np.arange(network.node_count), list(given)), network.edges.T
    voltages = np.zeros(network.node_count)
    voltages[list(given)] = list(given.values())

    def imbalance(values):
        voltages[unknown] = values
        current = chip.device_gain[0] * law(gates - chip.threshold_offset[0], voltages[first], voltages[second])
        current = current + JUNCTION_LEAK * (voltages[first] - voltages[second])
        return 1e3 * (np.bincount(first, current, len(voltages)) - np.bincount(second, current, len(voltages)))[unknown]

    voltages[unknown] = scipy.optimize.root(imbalance, start[unknown].round(2), method="lm", tol=1e-15).x
    return voltages
