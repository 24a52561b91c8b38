"""What a saved training or network holds, under names that belong to the file and not to our classes.

- A new field: add its name to its kind. Earlier files lack it and get the class's default, or the value in `absent`.
- A new class: add a kind. Fields may hold numbers, text, arrays, tuples, mappings, functions and other kinds. Lists
  come back as tuples.
- A renamed class: change it here. A renamed field: keep its stored name, and add it to `renamed`.
- A class whose shape is not the file's: give `store` and `build`.

Stored names never change within a format. `migration.py` turns the records of earlier formats into these.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.devices.custom import Device
from circuits.devices.diode import Diode, IdealDiode
from circuits.devices.resistor import FixedResistor, Resistor
from circuits.devices.spline import Spline
from circuits.devices.table import TableDevice
from circuits.devices.transistor import Transistor
from circuits.expressions.formula import Formula
from circuits.expressions.over_outputs import OutputFormula
from circuits.hardware.parts import Chip, Parts
from circuits.learning import corrections
from circuits.learning.clamps import Clamp
from circuits.learning.conditions import Condition
from circuits.learning.corrections import Correction
from circuits.learning.losses import Loss
from circuits.learning.tasks import Task
from circuits.network.graph import Difference, Network
from circuits.training.results import Procedure, State, Training, Unfinished
from circuits.training.runs import Run

FORMAT = 2


class SavedNetwork(NamedTuple):
    """What `load_network` returns.

    Attributes:
        network: The circuit.
        gates: V, shape (edges,), if they were saved.
        chip: Its component errors, if they were saved.
    """

    network: Network
    gates: Floats | None
    chip: Chip | None


@dataclass(frozen=True)
class Kind:
    """How the objects of one class are stored."""

    of: type
    fields: str
    """The stored names, with spaces between."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The attribute for each stored name that differs from it."""
    absent: Mapping[str, Any] = field(default_factory=dict)
    """What a file means by lacking a stored name, where that is not the class's default."""
    unsaved: str = ""
    """Attributes that are left out on purpose. Any other that `fields` lacks stops the save, unless at its default."""
    store: Callable[[Any], Mapping[str, Any]] | None = None
    """Gives an object's values by stored name, in place of its attributes."""
    build: Callable[..., Any] | None = None
    """Takes them as keywords, in place of the class."""


def _clamp(*, preset: str | None = None, settings: tuple[Any, ...] = (), **fields: Any) -> Clamp:
    """A clamp is stored as its formulas, or as one of our constructors with its arguments."""
    presets = (Clamp.standard, Clamp.centred, Clamp.overclamp, Clamp.fixed_step, Clamp.current, Clamp.gradient)
    constructors: dict[str, Callable[..., Clamp]] = {each.__name__: each for each in presets}
    return constructors[preset](*settings) if preset else Clamp(**fields)


def _training(*, state: State, runs: tuple[Run, ...], windows: int, **others: Any) -> Training:
    if state.time is None:  # Files without a clock had constant exposures.
        state = state._replace(time=windows * np.array([run.exposure for run in runs], float))
    return Training(state=state, runs=runs, windows=windows, **others)


_ELEMENT = "gate_range initial_gate initial_spread learning_rate slew_limit levels"
_SHARED_ERRORS = (
    "read_noise gate_leakage hold_unsettled hold_droop sampling_noise front_end_gain rails node_capacitance "
    "window_period temperature_sd temperature_time temperature_ramp flicker_noise"
)

# Loading builds nothing but these.
KINDS = {
    # Networks
    "saved_network": Kind(SavedNetwork, "network gates chip"),
    "network": Kind(
        Network,
        "node_count edges sources outputs constants element source_resistance fixed removed labels positions "
        "gate_pattern other_elements element_of_edge learning_rates trained_on",
    ),
    "difference": Kind(Difference, "plus minus"),
    # Devices
    "resistor": Kind(Resistor, f"{_ELEMENT} slope threshold"),
    "fixed_resistor": Kind(FixedResistor, f"{_ELEMENT} resistance"),
    "diode": Kind(Diode, f"{_ELEMENT} saturation_current ideality"),
    "ideal_diode": Kind(IdealDiode, f"{_ELEMENT} on_resistance"),
    "device": Kind(Device, f"{_ELEMENT} law name"),
    "table": Kind(TableDevice, f"{_ELEMENT} name spline error definitions lines"),
    "spline": Kind(Spline, "polarity limits axes threshold unit conductances leaks"),
    "formula": Kind(
        Formula, "inputs steps outputs", store=Formula.to_data, build=lambda **data: Formula.from_data(data)
    ),
    "transistor": Kind(Transistor, f"{_ELEMENT} slope threshold body_effect surface_potential channel_modulation body"),
    # Component errors
    "parts": Kind(
        Parts,
        f"{_SHARED_ERRORS} gain_sd input_offset_sd multiplier_offset_sd threshold_sd device_gain_sd hold_gain_sd "
        "pedestal_sd gain_mean input_offset_mean multiplier_output_mean switch_charge_mean switch_charge_sd "
        "hold_capacitance buffer_offset_mean buffer_offset_sd driver_offset_mean driver_offset_sd offset_drift_mean "
        "offset_drift_sd multiplier_drift_mean multiplier_drift_sd",
        unsaved="multiplier_output_sd",
    ),
    "chip": Kind(
        Chip,
        f"{_SHARED_ERRORS} gain input_offset multiplier_offset threshold_offset device_gain hold_gain pedestal "
        "driver_offset input_drift multiplier_drift pedestal_drift driver_drift",
    ),
    # Learning
    "task": Kind(Task, "inputs targets loss name held_out sequence tags"),
    "condition": Kind(Condition, "name errors clamp correction"),
    "clamp": Kind(Clamp, "push window injects centres normalised exact name", build=_clamp),
    "loss": Kind(Loss, "cost score name label", unsaved="check"),
    "output_formula": Kind(OutputFormula, "formula maxima fewest most"),
    "correction": Kind(Correction, "rule every calibrate memory hold chopped single_copy"),
    # Trainings
    "run": Kind(Run, "task draw parts gates exposure tags first_task"),
    "procedure": Kind(Procedure, "condition batch shuffle seed record_every count_energy"),
    "state": Kind(State, "gates memory held tallies status time", absent={"time": None}),
    "unfinished": Kind(Unfinished, "removed next_window moves open_time score"),
    "training": Kind(
        Training,
        "network runs procedure engine state windows neutral_samples errors held_out_errors trajectory wall_time "
        "unfinished",
        build=_training,
    ),
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "leave": corrections.leave,
    "subtract_neutral": corrections.subtract_neutral,
    "subtract_mean_neutral": corrections.subtract_mean_neutral,
    "subtract_running_neutral": corrections.subtract_running_neutral,
    "subtract_fitted_neutral": corrections.subtract_fitted_neutral,
}
"""Ours, by stored name. Of any other function only the name is stored, and the user passes it again on loading."""

FREE_FORM = ("labels", "tags")
"""Fields that hold whatever the user chose. A value there that has no stored form is kept as its text."""
