"""The networks that may learn a table, each with the recipe that trains it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits.arrays import Floats
from circuits.checks import require_choice, require_count, require_kind, require_number
from circuits.devices.base import FULL_SCALE, Element
from circuits.devices.resistor import RESISTOR
from circuits.exceptions import InputError
from circuits.hardware.parts import Chip, Parts
from circuits.learning.clamps import Clamp
from circuits.learning.conditions import CONDITIONS
from circuits.learning.task_builders import classification_task, regression_task
from circuits.learning.tasks import Task
from circuits.network.deep import SYNAPSE, diode_network
from circuits.network.graph import Difference, Network
from circuits.network.lattices import layered_network
from circuits.tabular.inputs import Examples, InputMap
from circuits.tabular.model import LabelScale, Model
from circuits.training.results import Training
from circuits.training.runs import Run
from circuits.training.train import train

DEVIATION = 0.5
"""V: that of each input of a diode network, and the size of its bias sources."""
NUDGE = 30.0
"""A diode network's, which lifts the lesson above the errors of the parts."""
SLOPE_RATIO = 0.1
"""Of each layer's conductances to those before. A light load leaves the hidden nodes their swing."""
_TASK_NAME = "table"  # One name gives every condition and signal the same initial gates, chips and orders.


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user has decided. The rest is chosen."""

    network: str | Network = "auto"
    hidden: Sequence[int] = ()
    element: Element = RESISTOR
    parts: Parts
    clamp: str | None = None
    epochs: int | None = None
    exposure: float | None = None
    signal: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_kind("hidden", self.hidden, Sequence, "a list of sizes, such as [64]")
        for size in self.hidden:
            require_count("A hidden layer's size", size, 1)
        require_kind("element", self.element, Element, "an element, such as TRANSISTOR")
        require_choice("clamp", self.clamp, (None, "standard", "centred", "current", "gradient"))
        require_count("seed", self.seed)
        if self.epochs is not None:
            require_count("epochs", self.epochs, 1)
        for name in ("exposure", "signal"):
            if getattr(self, name) is not None:
                require_number(name, getattr(self, name), 0, above=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """A network for one table, with the `signals` (V) and `exposures` (s) that are worth a trial."""

    name: str
    network: Network
    inputs: InputMap
    parts: Parts
    seed: int
    clamp: Clamp
    epochs: int
    signals: tuple[float, ...]
    exposures: tuple[float, ...]
    label_centre: float
    label_reach: float
    """Half the range of a regression's labels, which the signal stands for."""
    centre_volts: float = 0.0
    nudge: float = 1.0
    batch: int = 1
    anneals: bool = False
    """The exposure falls in a straight line to zero."""
    training_weight: float = 0.5
    """The training error's share in a trial's score. A few validation rows alone would leave the choice to luck."""

    def label_scale(self, signal: float) -> LabelScale:
        per_volt = self.label_reach / signal
        return LabelScale(self.label_centre - per_volt * self.centre_volts, per_volt)

    def _task(self, taught: Examples, held_out: Examples | None, signal: float) -> Task:
        at_zero, per_volt = self.label_scale(signal)

        def samples(rows: Examples) -> tuple[Floats, Floats]:
            volts = self.inputs.suited_to(self.network).volts(rows.features)
            return volts, rows.labels if rows.classes else (rows.labels - at_zero) / per_volt

        seen, unseen = samples(taught), samples(held_out) if held_out else None
        if taught.classes:
            return classification_task(*seen, margin=signal, classes=taught.classes, held_out=unseen, name=_TASK_NAME)
        return regression_task(*seen, held_out=unseen, name=_TASK_NAME)

    def train(
        self,
        taught: Examples,
        held_out: Examples | None,
        condition: str,
        signal: float,
        runs: Sequence[tuple[int, float]],
    ) -> Training:
        """One run for each chip's number and exposure in `runs`. The errors are in the label's own units."""
        task = self._task(taught, held_out, signal)
        course = np.linspace(1, 0, self.epochs, endpoint=False) if self.anneals else 1.0
        # Overclamping sets its own nudge, and shortens the window to match.
        clamp, stretch = (None, self.nudge) if condition == "overclamp" else (self.clamp, 1.0)
        training = train(
            self.network,
            [Run(task, draw, exposure=exposure * stretch * course) for draw, exposure in runs],
            epochs=self.epochs,
            parts=self.parts,
            condition=condition,
            clamp=clamp,
            batch=self.batch,
            shuffle=True,
            seed=self.seed,
            threads=1,
        )
        unit = 1.0 if taught.classes else self.label_scale(signal).per_volt ** 2
        unseen = None if training.held_out_errors is None else training.held_out_errors * unit
        return replace(training, errors=training.errors * unit, held_out_errors=unseen)

    def first_chip(self, condition: str) -> Chip:
        """That of `train`'s runs with the number 0."""
        named = Task(np.zeros((1, 1)), np.zeros(1), name=_TASK_NAME)
        return Run(named, parts=self.parts).chip(self.network, self.seed, CONDITIONS[condition])

    def model(self, gates: Floats, chip: Chip, examples: Examples, signal: float) -> Model:
        return Model(self.network, gates, chip, self.inputs, None if examples.classes else self.label_scale(signal))


def input_range(classes: int, single_node: bool) -> tuple[float, float]:
    """V. Two classes are told apart by sign, which a single node can change only if the inputs straddle 0 V."""
    return (-FULL_SCALE / 2, FULL_SCALE / 2) if classes == 2 and single_node else (0.0, FULL_SCALE)


def candidates(
    request: Request, examples: Examples, features: Sequence[str], outputs: Sequence[str]
) -> list[Candidate]:
    """The simplest first. `features` and `outputs` are names, which the nodes take."""
    if isinstance(request.network, Network):
        return [_plain("own", request.network, request, examples)]
    require_choice("network", request.network, ("auto", "linear", "diode"))
    suits_diodes = request.element == RESISTOR and request.clamp != "gradient"
    if request.network == "diode" and not suits_diodes:
        raise InputError(
            "A diode network brings its own resistors, and has no exact gradient. Leave those options out."
        )
    if request.network == "linear" and not request.element.is_linear:
        raise InputError("A linear network is made of resistors. Leave out either the element or the network.")
    found = []
    if request.network != "diode":
        # Layers add nothing to a linear network, so they are the diode network's if one is tried.
        hidden = () if request.network == "auto" and suits_diodes else request.hidden
        rails = input_range(examples.classes, False)
        network = layered_network(len(features), len(outputs), hidden=hidden, constants=rails, element=request.element)
        last = [f"{name} {sign}" for name in outputs for sign in ("(plus)", "(minus)")]
        network = replace(network, labels=(*features, "low", "high", *_hidden_names(hidden), *last))
        found.append(_plain("linear" if request.element.is_linear else "transistor", network, request, examples))
    if request.network != "linear" and suits_diodes:
        found.append(_with_diodes(request, examples, features, outputs))
    return found


def output_names(label: str, classes: Sequence[str]) -> Sequence[str]:
    """Two classes share one output, which is positive for the second."""
    return classes if len(classes) > 2 else classes[1:] or (label,)


def _hidden_names(hidden: Sequence[int]) -> list[str]:
    return [f"hidden {node}" for node in range(sum(hidden))]


def _candidate(request: Request, examples: Examples, signals: Any, exposures: Any, **recipe: Any) -> Candidate:
    return Candidate(
        parts=request.parts,
        seed=request.seed,
        signals=(request.signal,) if request.signal else tuple(float(f"{each:.2g}") for each in signals),
        exposures=(request.exposure,) if request.exposure else tuple(float(f"{each:.2g}") for each in exposures),
        label_reach=float(np.ptp(examples.labels)) / 2 or 1.0,
        **recipe,
    )


def _plain(name: str, network: Network, request: Request, examples: Examples) -> Candidate:
    """A regression's targets lie about 0 V on a pair of nodes, and about the middle of the inputs on one."""
    single_node = not isinstance(network.outputs[0], Difference)
    low, high = input_range(examples.classes, single_node)
    return _candidate(
        request,
        examples,
        signals=(0.003, 0.01, 0.03, 0.1),
        exposures=(1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3),
        name=name,
        network=network,
        inputs=InputMap.spanning(examples, low, high),
        clamp=getattr(Clamp, request.clamp or "standard")(),
        epochs=request.epochs or int(np.clip(round(60_000 / len(examples)), 4, 1000)),
        label_centre=float(examples.labels.min() + examples.labels.max()) / 2,
        centre_volts=(low + high) / 2 * single_node,
    )


def _cancelling_pattern(network: Network, hidden: Sequence[int]) -> NDArray[np.intp]:
    """Pair each hidden node with one that starts as its negative. The outputs then start with no curve to unlearn."""
    partner, start = np.arange(network.node_count), len(network.sources) + 2
    partner[:start] ^= 1
    for first, size in zip(start + 1 + np.cumsum([0, *hidden]), hidden, strict=False):
        up, down = first + np.arange(size // 2), first + size - size // 2 + np.arange(size // 2)
        partner[up], partner[down] = down, up
    own, partners = (
        ends.astype(np.int64) @ [network.node_count, 1] for ends in (network.edges, partner[network.edges])
    )
    return np.unique(np.minimum(own, partners), return_inverse=True)[1]


def _with_diodes(request: Request, examples: Examples, features: Sequence[str], outputs: Sequence[str]) -> Candidate:
    # A smooth surface takes more bends than a boundary does, and they are cheap while the features are few.
    is_fine = not examples.classes and len(features) <= 16
    hidden = list(request.hidden or [128 if is_fine else 64])
    layers = [replace(SYNAPSE, slope=SYNAPSE.slope * SLOPE_RATIO**depth) for depth in range(len(hidden) + 1)]
    layers[0] = replace(layers[0], initial_gate=1.0)  # A node whose few edges were all off would learn wildly.
    network = diode_network(2 * len(features), len(outputs), hidden=hidden, bias=DEVIATION, element=layers)
    sources = [f"{name} {sign}" for name in features for sign in ("(plus)", "(minus)")]
    last = [f"{name} (output)" for name in outputs]
    labels = (*sources, "high", "low", "ground", *_hidden_names(hidden), *last)
    network = replace(network, labels=labels, gate_pattern=_cancelling_pattern(network, hidden))
    # A node is a weighted mean of the layer before, so its swing shrinks with the root of that layer's size.
    swing = DEVIATION / math.sqrt(len(features) * math.prod(hidden[:-1]))
    deviations = 1.0 if examples.classes else np.ptp(examples.labels) / 2 / (examples.labels.std() or 1) or 1.0
    windows = np.clip(160_000 * math.sqrt(16 / len(features)), 60_000, 160_000)
    output_conductance = 0.2 * layers[-1].slope * hidden[-1]
    clamp, nudge = {
        "centred": (Clamp.centred(NUDGE), NUDGE),
        "standard": (Clamp.standard(), 1.0),
        "current": (Clamp.current(output_conductance), 1.0),
    }[request.clamp or "centred"]
    return _candidate(
        request,
        examples,
        signals=np.array([0.005, 0.015, 0.045, 0.13]) * swing * deviations,
        exposures=np.array([0.01, 0.1, 0.6, 3]) / (SYNAPSE.learning_rate * swing**2 * nudge),
        name="diode",
        network=network,
        inputs=InputMap.standardised(examples, [DEVIATION, -DEVIATION]),
        clamp=clamp,
        nudge=nudge,
        epochs=request.epochs or int(np.clip(round(windows / len(examples)), 4, 200)),
        label_centre=float(examples.labels.mean()),
        batch=4 if is_fine else 8,
        anneals=True,
        training_weight=0.1,
    )
