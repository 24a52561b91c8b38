"""Plain dense NumPy versions of the circuit kernels: one run, one sample, one matrix at a time."""

import dataclasses
import functools
import itertools

import numpy as np

import circuits
from circuits.devices.base import JUNCTION_LEAK


def edge_currents(network, gates, voltages, threshold_offset=0.0, device_gain=1.0):
    element = network.element
    first, second = voltages[..., network.edges[:, 0]], voltages[..., network.edges[:, 1]]
    slope = element.slope * device_gain * network.present
    overdrive = gates - element.threshold - threshold_offset
    if isinstance(element, circuits.Resistor):
        return slope * overdrive * (first - second)
    # Comparisons use real parts, so that a complex step gives exact derivatives.
    sign = np.where(first.real >= second.real, 1, -1)
    source, drop = np.where(sign > 0, second, first), sign * (first - second)
    bias = {"ground": 0, "first": first, "second": second}[element.body] - source
    rest = np.sqrt(element.surface_potential)
    depletion = np.where(
        bias.real > 0, rest - bias / (2 * rest), np.sqrt(element.surface_potential - bias * (bias.real <= 0))
    )
    drive = overdrive - source - element.body_effect * (depletion * (depletion.real > 0) - rest)
    triode, saturated = (drive - drop / 2) * drop, drive * drive / 2
    current = np.where(drive.real <= 0, 0, np.where(drop.real < drive.real, triode, saturated))
    return sign * slope * current * (1 + element.channel_modulation * drop)


@functools.lru_cache(maxsize=1)
def incidence(network):
    return np.eye(network.node_count)[network.edges[:, 0]] - np.eye(network.node_count)[network.edges[:, 1]]


def outflow(network, gates, voltages, *devices):
    """The current that leaves each node through edges and junction leaks."""
    difference = incidence(network)
    total = edge_currents(network, gates, voltages, *devices) @ difference
    if isinstance(network.element, circuits.Transistor):
        present = difference[network.present]
        leaks = np.diag(abs(present).sum(axis=0)) if network.element.body == "ground" else present.T @ present
        total = total + JUNCTION_LEAK * voltages @ leaks
    return total


def solve(network, gates, inputs, devices=(), held=None, injected=None):
    driven, commands = list(network.driven_nodes), network.driven_voltages(inputs)[0]
    given = dict.fromkeys(network.stranded_nodes, 0.0) | (held or {})
    if not network.source_resistance:
        given |= dict(zip(driven, commands, strict=True))

    def imbalance(voltages):
        total = outflow(network, gates, voltages, *devices)
        for node, current in (injected or {}).items():
            total[..., node] -= current
        if network.source_resistance:
            total[..., driven] += (voltages[..., driven] - commands) / network.source_resistance
        for node, voltage in given.items():
            total[..., node] = 1e-3 * (voltages[..., node] - voltage)
        return total

    voltages = np.zeros(network.node_count)
    for _ in range(100):
        probed = imbalance(voltages + 1e-30j * np.eye(network.node_count))
        step = np.linalg.solve(probed.imag.T / 1e-30, probed[0].real)
        voltages = voltages - step
        # One step solves a linear network, and a step this short leaves an error of about its square.
        if isinstance(network.element, circuits.Resistor) or abs(step).max() < 1e-8:
            return voltages
    raise AssertionError("The reference did not converge.")


def instruction(loss, outputs, target):
    if loss == "squared":
        return target - outputs
    if loss == "hinge":
        return np.where(np.sign(target) * outputs < abs(target), target - outputs, 0)
    true = np.where(target > 0, outputs, -np.inf).argmax()
    rival = np.where(target > 0, -np.inf, outputs).argmax()
    errors = np.zeros_like(outputs)
    errors[[true, rival]] = np.array([0.5, -0.5]) * max(target[true] - outputs[true] + outputs[rival], 0)
    return errors


def task_error(network, gates, task, devices=()):
    outputs = np.array([network.read_outputs(solve(network, gates, inputs, devices)) for inputs in task.inputs])
    if task.loss == "squared":
        return np.mean((outputs - task.targets) ** 2)
    if task.loss == "hinge":
        return np.mean(outputs * task.targets <= 0)
    own, others = (np.where(marked, outputs, -np.inf).max(axis=1) for marked in (task.targets > 0, task.targets == 0))
    return np.mean(own <= others)


def random_bits(key, counter):
    bits = (int(key) + counter * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def normal(key, counters):
    halves = np.array([divmod(random_bits(key, int(counter)), 2**32) for counter in counters])
    radial, angular = (halves.T + 0.5) / 2**32
    return np.sqrt(-2 * np.log(radial)) * np.sin(np.pi * (angular - 0.5))


def random_signs(key, window, edges):
    bits = [random_bits(key, window * edges + edge - edge % 32) >> (63 - 2 * (edge % 32)) & 1 for edge in range(edges)]
    return 1 - 2 * np.array(bits)


def room_temperatures(chip, key, ticks):
    """K in each tick of eight windows."""
    kept, fresh = np.exp(-8 * chip.window_period / chip.temperature_time), normal(key, range(ticks))
    wander = list(itertools.accumulate(fresh, lambda last, new: kept * last + np.sqrt(1 - kept**2) * new))
    return chip.temperature_sd * np.array(wander) + chip.temperature_ramp * 8 * chip.window_period * (
        np.arange(ticks) + 0.5
    )


def drifted(chip, keys, window):
    """The chip with its offsets as they stand in a window."""
    if not chip.drifts:
        return chip
    tick, edges = window // 8, chip.edge_count
    kelvins = room_temperatures(chip, keys[0], tick + 1)[-1]
    terms = [normal(keys[1], (tick // 4**term * 6 + term) * 5 * edges + np.arange(5 * edges)) for term in range(6)]
    noise = chip.flicker_noise * np.sqrt(np.log10(4)) * np.sum(terms, axis=0).reshape(5, edges)
    return dataclasses.replace(
        chip,
        input_offset=chip.input_offset + chip.input_drift * kelvins + noise[:2],
        multiplier_offset=chip.multiplier_offset + chip.multiplier_drift * kelvins,
        pedestal=chip.pedestal + chip.pedestal_drift * kelvins + noise[3] / 2.2e-3,
        driver_offset=chip.driver_offset + chip.driver_drift * kelvins + noise[4] / 2.2e-3,
    )


def fitted_quadratic(drops, readings):
    """One edge's calibration. The square term is shrunk by nine times its variance."""
    middle, width = drops.mean(), drops.std()
    if width < 1e-10:
        return np.polynomial.Polynomial([readings.mean()])
    x, bend = (drops - middle) / width, 0
    if len(x) > 3:
        (bend, _, _), covariance = np.polyfit(x, readings, 2, cov=True)
        bend *= max(1 - 9 * covariance[0, 0] / bend**2, 0) if bend else 0
    slope, level = np.polyfit(x, readings - bend * x**2, 1)
    return np.polynomial.Polynomial([level, slope, bend], domain=[middle - width, middle + width])


def pushed_state(network, gates, inputs, devices, free, pushes, by_current):
    held, injected = {}, {}
    for output, push in zip(network.outputs, pushes, strict=True):
        ends = {output.plus: 1, output.minus: -1} if isinstance(output, circuits.Difference) else {output: 1}
        for node, sign in ends.items() if push else ():
            held[node], injected[node] = free[node] + sign * push / len(ends), sign * push
    return solve(network, gates, inputs, devices, *((None, injected) if by_current else (held, None)))


def train(network, run, condition, *, epochs, batch, seed=0):
    """Final gates, the error curve, and the root-mean-square update residual. Read noise is not modelled."""
    task, element, clamp, correction = run.task, network.element, condition.clamp, condition.correction
    chip, keys, edges = run.chip(network, seed, condition), run.noise_keys(network, seed, 5), network.edge_count
    kind, settings = clamp.name.rstrip(")").split("(")
    strength = float(settings.split(",")[0])
    twins = list(zip(chip.threshold_offset, chip.device_gain, strict=True))
    gates, drops = run.initial_gates(network, seed), incidence(network)

    at_rest, drift_keys, rails = chip, run.drift_keys(network, seed, 2), chip.rails or np.inf
    chip, fits = drifted(at_rest, drift_keys, 0), None

    def amplified(free, clamped):
        seen = chip.front_end_gain * (chip.gain * [drops @ free, drops @ clamped] + chip.input_offset)
        return np.clip(seen, -rails, rails) * [[not correction.single_copy], [1]]

    def measure(free, clamped):
        seen = amplified(free, clamped)
        product = element.learning_rate * (seen[0] ** 2 - seen[1] ** 2) + chip.multiplier_offset
        return np.clip(product, -rails / 2.2e-3, rails / 2.2e-3)

    def floating_states(inputs):
        free = solve(network, gates, inputs, twins[0])
        return free, solve(network, gates, inputs, twins[1]) if chip.has_mismatch else free

    subtracted = held = np.zeros(edges)
    if correction.calibrate:
        states = [floating_states(inputs) for inputs in task.inputs]
        readings = np.array([measure(*each) for each in states])
        subtracted = readings.mean(axis=0)
        if correction == circuits.FITTED_CALIBRATION:
            middles = np.array([amplified(*each).mean(axis=0) for each in states])
            fits = list(map(fitted_quadratic, middles.T, readings.T))
    curve, residuals, window = [task_error(network, gates, task, twins[0])], [], 0
    for _ in range(epochs):
        for start in range(0, len(task.epoch), batch):
            moves, open_time, samples = np.zeros(edges), 0, task.epoch[start : start + batch]
            for inputs, target in zip(task.inputs[samples], task.targets[samples], strict=True):
                free, floating = floating_states(inputs)
                outputs, chip = network.read_outputs(free), drifted(at_rest, drift_keys, window)
                errors, duration = instruction(task.loss, outputs, target), run.exposure
                pushes = strength * (np.sign(errors) if kind == "fixed_step" else errors)
                if kind == "overclamp":
                    pushes = strength * (np.sign(errors) * circuits.FULL_SCALE - outputs) * (errors != 0)
                    duration *= abs(errors).sum() / abs(pushes).sum() if errors.any() else 0
                first = free
                if kind == "centred":
                    pushes = pushes / 2
                    first = pushed_state(network, gates, inputs, twins[0], free, -pushes, False)
                second = pushed_state(network, gates, inputs, twins[1], free, pushes, kind == "current")

                ideal = element.learning_rate * ((drops @ first) ** 2 - (drops @ second) ** 2)
                ideal *= chip.front_end_gain**2
                reading, neutral = measure(first, second), measure(free, first if correction.single_copy else floating)
                if condition.errors == "random_sign":
                    reading = ideal + random_signs(keys[0], window, edges) * (reading - ideal)
                if correction.hold == "real":
                    held, swapped = held * np.exp(-chip.hold_droop), correction.chopped and window % 2
                    if window % correction.every == 0:
                        noise = chip.sampling_noise * normal(keys[2], window * edges + np.arange(edges))
                        taken = reading if swapped else neutral
                        held = chip.hold_gain * (taken + (held - taken) * chip.hold_unsettled) + chip.pedestal + noise
                    subtracted = reading - (held - neutral) if swapped else held
                elif fits:
                    subtracted = [fit(x) for fit, x in zip(fits, amplified(first, second).mean(axis=0), strict=True)]
                elif correction == circuits.RECALIBRATION and window % 9 == 0:
                    subtracted = subtracted + (neutral - subtracted) / min(len(task.inputs) + window // 9 + 1, 8)
                elif correction.every and window % correction.every == 0:
                    subtracted = neutral
                speed = reading - subtracted + chip.driver_offset
                residuals += [(speed - ideal) ** 2] if duration else []
                if element.slew_limit:
                    speed = np.clip(speed, *(element.slew_limit * (end - gates) for end in element.gate_range))
                moves, open_time = moves + speed * duration, open_time + duration
                window += 1
            if clamp.normalised and open_time:
                moves *= run.exposure * len(samples) / open_time
            leaked = gates * np.exp(-chip.gate_leakage * (chip.window_period or run.exposure) * len(samples))
            gates = np.where(network.plastic, np.clip(leaked + moves, *element.gate_range), gates)
        curve.append(task_error(network, gates, task, twins[0]))
    return gates, np.array(curve), np.sqrt(np.mean(residuals or 0))
