"""Which stages an edge's circuit has under a condition, and the values that a calibration stores in it."""

import dataclasses
from typing import NamedTuple

from circuits.arrays import Floats
from circuits.exceptions import InputError
from circuits.expressions.formula import name_of
from circuits.hardware.parts import IDEAL_PARTS, Chip
from circuits.hardware.units import VOLTS_PER_RATE
from circuits.learning.conditions import Condition
from circuits.learning.corrections import (
    CONSTANT_CALIBRATION,
    FITTED_CALIBRATION,
    NO_CORRECTION,
    RECALIBRATION,
    RUNNING_SAMPLES,
    SDIL,
    Correction,
)
from circuits.learning.tasks import Task
from circuits.network.graph import Network
from circuits.training.runs import Run
from circuits.training.train import train
from netlists.models.own_parts import OwnParts


class Stages(NamedTuple):
    hold: Chip | None
    """Gives the sample-and-hold its errors, if there is one."""
    chops: bool
    trims: dict[str, Floats]
    """The parameters of a calibration, for each edge."""


def choose_stages(
    network: Network, gates: Floats, task: Task, chip: Chip, condition: Condition, own: OwnParts
) -> Stages:
    correction = condition.correction
    if condition.errors == "random_sign":
        raise InputError(f"{condition.name} is a statistical control, with no circuit. Choose another condition.")
    samples = correction.every == 1 or (correction.every > 1 and correction.hold is not None)
    subtracts = samples and (correction.rule, correction.calibrate) == (SDIL.rule, False)
    recalibrates = correction.every > 0 and correction == dataclasses.replace(RECALIBRATION, every=correction.every)
    if not (subtracts or recalibrates or correction in (NO_CORRECTION, CONSTANT_CALIBRATION, FITTED_CALIBRATION)):
        raise InputError(
            f"No deck has a circuit for this correction ({name_of(correction.rule)}). Use cds with your own stage."
        )
    if correction.calibrate and (own.transistor or own.multiplier or (own.cds and recalibrates)):
        raise InputError(f"{condition.name} takes its trims from our own parts. Use autozero, or leave yours out.")
    hold = chip if correction.hold == "real" else IDEAL_PARTS.draw(network.edge_count)
    if recalibrates:  # A running mean is a perfect hold that each sample moves only part of the way.
        hold = dataclasses.replace(hold, hold_unsettled=1 - 1 / RUNNING_SAMPLES)
    trims = _trims(network, Run(task, parts=chip, gates=gates), correction) if correction.calibrate else {}
    return Stages(hold if correction.every else None, correction.chopped, trims)


def _trims(network: Network, run: Run, correction: Correction) -> dict[str, Floats]:
    training = train(network, run, epochs=1, exposure=1e-15, correction=dataclasses.replace(correction, every=0))
    if training.status[0] != "ok":
        raise InputError("The calibration found no steady state at these gates. Start from higher ones.")
    memory = training.state.memory[0]
    if correction != FITTED_CALIBRATION:
        return {"trim": memory[0] * VOLTS_PER_RATE}
    return {"centre": memory[0], **dict(zip(("trim", "slope", "bend"), memory[1:4] * VOLTS_PER_RATE, strict=True))}
