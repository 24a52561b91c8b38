"""What a circuit costs in time and energy, to train and to use."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from circuits.arrays import Floats
from circuits.checks import require_count, require_number
from circuits.exceptions import ConvergenceError
from circuits.hardware.hold import HoldCircuit
from circuits.hardware.parts import Chip
from circuits.hardware.stages import StagePowers
from circuits.measurements import power
from circuits.network.graph import Network
from circuits.solving.settling import SETTLING_TIMES, settling_time
from circuits.training.results import Training
from numba_kernels.circuit.window import ENERGY


class Cost(NamedTuple):
    """The time and energy of an inference or a training.

    Attributes:
        seconds: Of all phases together, without any idle time between windows.
        mesh_energy: J in the edges of every copy.
        circuitry_energy: J in the learning circuitry.
    """

    seconds: float
    mesh_energy: float
    circuitry_energy: float

    @property
    def energy(self) -> float:
        return self.mesh_energy + self.circuitry_energy


def inference_cost(network: Network, gates: Floats | float, inputs: ArrayLike, *, chip: Chip) -> Cost:
    """One inference: the free copy settles for five of its settling times, with the learning circuitry off.

    Args:
        network: The circuit.
        gates: V, one or one for each edge.
        inputs: V, shape (samples, varying sources). The power is their mean.
        chip: Its errors and its `node_capacitance`.
    """
    seconds = SETTLING_TIMES * settling_time(network, gates, inputs, chip=chip)
    return Cost(seconds, seconds * float(power(network, gates, inputs, chip=chip).mean()), 0.0)


def training_cost(
    training: Training,
    run: int = 0,
    *,
    powers: StagePowers | None = None,
    sampling_time: float = HoldCircuit.sampling_time,
) -> Cost:
    """All the windows of one run, with its neutral readings and any calibration.

    A window has a floating and an instructed phase. A centred clamp adds a third on a single copy, and in the swapped
    windows of a chopped circuit. Each phase first settles as an inference does, at the slower of the initial and the
    final gates. The mesh draws the mean of its power at those two, except in the open windows of a training with
    `count_energy`, which has counted them.

    Args:
        training: What `train` returned, on parts with a `node_capacitance`.
        run: Its index.
        powers: Of the learning circuitry; by default `StagePowers()`.
        sampling_time: s that each neutral reading takes.
    """
    require_count("run", run, -len(training.runs), len(training.runs) - 1)
    require_number("sampling_time", sampling_time, 0)
    if training.status[run] != "ok":
        raise ConvergenceError(f"Run {run} failed ({training.status[run]}), so it has no cost.")
    network, procedure, own = training.network, training.procedure, training.runs[run]
    correction, chip = procedure.condition.correction, training.chip(run)
    ends = (own.initial_gates(network, procedure.seed), training.gates[run])
    settling = max(SETTLING_TIMES * settling_time(network, gates, own.task.inputs, chip=chip) for gates in ends)
    watts = float(np.mean([power(network, gates, own.task.inputs, chip=chip) for gates in ends]))

    # A centred clamp moves the free copy, so its outputs must be read floating before a pushed state is sampled.
    pushed_first = training.windows if correction.single_copy else training.windows // 2 * correction.chopped
    phases = 2 * training.windows + pushed_first * procedure.condition.clamp.centres
    calibration = len(own.task.inputs) * (correction.calibrate and training.windows > 0)
    waiting = (phases + calibration) * settling + training.neutral_samples * sampling_time
    exposed, copies = float(training.state.time[run]), 1 if correction.single_copy else 2
    # The count is of both states that a window compares, of which a single copy is in one at a time.
    while_open = training.state.tallies[run, ENERGY] / 2 if procedure.count_energy else watts * exposed
    circuitry = (powers or StagePowers()).of_edge(correction) * int(network.plastic.sum())
    return Cost(waiting + exposed, copies * float(watts * waiting + while_open), circuitry * (waiting + exposed))
