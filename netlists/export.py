"""From the options of `python -m netlists` to a deck."""

import dataclasses
import sys
from pathlib import Path
from typing import Any

import numpy as np

import circuits
import netlists
from circuits.arrays import Floats
from circuits.checks import require_count
from circuits.exceptions import InputError
from netlists.options import Options
from netlists.subjects import ELEMENTS, Subject, ring_task, row_subject, saved_subject

_PARTS = {
    "ideal": circuits.IDEAL_PARTS,
    "board": circuits.BOARD_PARTS,
    "trimmed": circuits.TRIMMED_PARTS,
    "hardware": circuits.HARDWARE_PARTS,
}
_EXCLUSIVE = (("network", "runs"), ("network", "side"), ("runs", "side"), ("chip", "parts"))


def export(options: Options) -> None:
    _refuse_conflicts(options)
    deck = build_deck(options)
    if options.out is None:
        sys.stdout.write(deck)
        return
    try:
        options.out.write_text(deck, encoding="ascii")
    except OSError as error:
        raise InputError(f"Cannot write {options.out}: {error.strerror}. Choose another --out.") from error


def _refuse_conflicts(options: Options) -> None:
    given = {name: value for name, value in dataclasses.asdict(options).items() if value is not None}
    for first, second in _EXCLUSIVE:
        if first in given and second in given:
            raise InputError(f"--{first} and --{second} both choose the same thing. Give one of them.")
    if ("runs" in given) != ("row" in given):
        raise InputError("--runs and --row go together: the file, and the row in it, where the first run is row 2.")
    unused = {"op": ("multiplier", "cds"), "twin": ("cds",), "learning": ("inputs",)}[options.deck]
    if idle := [name for name in unused if name in given]:
        raise InputError(f"--deck {options.deck} has no use for --{idle[0]}. Leave it out, or choose another deck.")
    out = given.pop("out", None)
    for name, value in given.items():
        if isinstance(value, Path) and out and out.resolve() == value.resolve():
            raise InputError(f"--out would overwrite {value}, the file of --{name}. Choose another --out.")


def read_gates(path: Path, network: circuits.Network) -> Floats:
    table = circuits.read_table(path)
    gates = table.numbers("gate")
    if len(gates) != network.edge_count:
        raise InputError(f"{path} has {len(gates)} gates, but the network has {network.edge_count} edges.")
    # Sorting a spreadsheet moves its rows, but a column of edge numbers keeps the order.
    if "edge" in table and table.share_of_numbers("edge") == 1:
        return gates[np.argsort(table.numbers("edge"), kind="stable")]
    return gates


def _subject(options: Options) -> Subject:
    if options.network is not None:
        subject = saved_subject(options.network, options.run)
    elif options.runs is not None and options.row is not None:
        subject = row_subject(options.runs, options.row)
    else:
        subject = Subject(circuits.periodic_grid(4 if options.side is None else options.side))
    if subject.model and not options.model:
        raise InputError(f"That run used the card {subject.model!r}. Give it again with --model, --width and --length.")
    changes: dict[str, Any] = {
        name: getattr(options, name) for name in ("draw", "seed", "condition", "exposure", "epochs")
    }
    if options.element and not isinstance(subject.network.element, type(ELEMENTS[options.element])):
        changes["network"] = subject.network.with_element(ELEMENTS[options.element])
    if options.task is not None:
        changes["task"] = ring_task(options.task)
    if options.gates:
        changes["gates"] = read_gates(options.gates, subject.network)
    if options.parts:
        changes["parts"] = _PARTS[options.parts]
    if options.chip:
        changes["parts"] = circuits.load_network(options.chip, run=0 if options.network else options.run).chip
        if changes["parts"] is None:
            raise InputError(f"{options.chip} holds a network without a chip. Save it with its chip, or use --parts.")
    return dataclasses.replace(subject, **{name: value for name, value in changes.items() if value is not None})


def _trained_gates(subject: Subject, run: circuits.Run) -> Floats:
    settings = {name: getattr(subject, name) for name in ("epochs", "condition", "batch", "seed")}
    training = circuits.train(subject.network, run, **settings)
    if training.status[0] != "ok":
        raise InputError(f"Training failed ({training.status[0]}), so there are no trained gates. Leave out --trained.")
    return training.gates[0]


def build_deck(options: Options) -> str:
    subject = _subject(options)
    network, task = subject.network, subject.task or ring_task("0")
    condition = circuits.CONDITIONS[subject.condition] if isinstance(subject.condition, str) else subject.condition
    require_count("--draw", subject.draw)
    require_count("--seed", subject.seed)
    run = circuits.Run(task, subject.draw, subject.parts, subject.gates, subject.exposure)
    learns = options.deck == "learning" or options.trained
    fits = (task.inputs.shape[1], task.targets.shape[1]) == (len(network.sources), len(network.outputs))
    if not fits and learns:
        raise InputError(
            f"The task {task.name} has {task.form}, which does not fit this network's {len(network.sources)} sources "
            f"and {len(network.outputs)} outputs. Save a whole training, which brings its own task."
        )
    gates: Floats | float = network.element.initial_gate
    if learns or subject.task or subject.gates is not None:
        gates = _trained_gates(subject, run) if options.trained else run.initial_gates(network, subject.seed)

    texts = {"transistor": options.model, "multiplier": options.multiplier, "cds": options.cds}
    own = netlists.OwnParts(
        width=options.width, length=options.length, **{part: netlists.read_part(path) for part, path in texts.items()}
    )
    shared: dict[str, Any] = {"own": own, "dialect": options.dialect, "title": options.title}
    shared["chip"] = run.chip(network, subject.seed, condition)
    if options.deck == "learning":
        shared |= {"exposure": subject.exposure, "speed_up": options.speed_up}
        return netlists.learning_deck(network, gates, task, epochs=subject.epochs, condition=condition, **shared)
    require_count("--sample", options.sample, 0, len(task.inputs) - 1)
    sample = task.inputs[options.sample] if fits else np.full(len(network.sources), circuits.FULL_SCALE / 2)
    inputs = sample if options.inputs is None else options.inputs
    if len(inputs) != len(network.sources):
        raise InputError(
            f"--inputs has {len(inputs)} values, but the network has {len(network.sources)} varying sources."
        )
    if options.deck == "op":
        return netlists.op_deck(network, gates, inputs, **shared)
    targets = task.targets[options.sample] if fits and options.inputs is None else None
    return netlists.twin_deck(network, gates, inputs, targets, loss=task.loss, clamp=condition.clamp, **shared)
