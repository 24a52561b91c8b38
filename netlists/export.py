"""From the options of `python -m netlists` to a deck."""

import dataclasses
import sys
from pathlib import Path
from typing import Any

import numpy as np

import circuits
import netlists
from circuits.arrays import Floats
from circuits.checks import option, require_count
from circuits.exceptions import InputError
from circuits.hardware.parts import PARTS
from circuits.io.files import as_path, write_atomically
from circuits.io.recipes import Recipe, read_recipe, ring_task, saved_recipe
from netlists.decks.checksum import require_replaceable
from netlists.gate_file import read_gates
from netlists.options import Options

_EXCLUSIVE = (("network", "runs"), ("network", "side"), ("runs", "side"), ("chip", "parts"))


def export(options: Options) -> None:
    _refuse_conflicts(options)
    if options.out is None:
        sys.stdout.write(build_deck(options))
    else:
        require_replaceable(as_path(options.out))
        write_atomically(options.out, build_deck(options).encode("ascii"))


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


def _recipe(options: Options) -> Recipe:
    if options.network is not None:
        recipe = saved_recipe(options.network, options.run)
    elif options.runs is not None and options.row is not None:
        recipe = read_recipe(options.runs, options.row)
    else:
        recipe = Recipe(circuits.periodic_grid(4 if options.side is None else options.side))
    if recipe.model and not options.model:
        raise InputError(f"That run used the card {recipe.model!r}. Give it again with --model, --width and --length.")
    changes: dict[str, Any] = {name: getattr(options, name) for name in ("draw", "seed", "exposure", "epochs")}
    if options.condition:
        changes["condition"] = circuits.CONDITIONS[options.condition]
    changes["network"] = options.choose_elements(recipe.network)
    if options.task is not None:
        changes["task"] = ring_task(options.task)
    if options.gates:
        changes["gates"] = read_gates(options.gates, changes["network"])
    changes["parts"] = _parts(options, recipe.parts)
    return dataclasses.replace(recipe, **{name: value for name, value in changes.items() if value is not None})


def _parts(options: Options, supplied: circuits.Parts | circuits.Chip) -> circuits.Parts | circuits.Chip:
    parts: circuits.Parts | circuits.Chip | None = PARTS[options.parts] if options.parts else supplied
    if options.chip:
        parts = circuits.load_network(options.chip, run=0 if options.network else options.run).chip
    if parts is None:
        raise InputError(f"{options.chip} holds a network without a chip. Save it with its chip, or use --parts.")
    if isinstance(parts, circuits.Parts):
        return options.choose_parts(parts)
    if sizes := list(options.part_changes):
        raise InputError(f"{option(sizes[0])} sizes a drawn chip, but this chip is a saved one. Draw one with --parts.")
    return parts


def _trained_gates(recipe: Recipe, run: circuits.Run) -> Floats:
    settings = {name: getattr(recipe, name) for name in ("epochs", "condition", "batch", "seed")}
    training = circuits.train(recipe.network, run, **settings)
    if training.status[0] != "ok":
        raise InputError(f"Training failed ({training.status[0]}), so there are no trained gates. Leave out --trained.")
    return training.gates[0]


def _spice_option(word: str) -> tuple[str, str | bool | None]:
    name, equals, value = word.partition("=")
    return name, (None if value == "default" else value) if equals else True


def build_deck(options: Options) -> str:
    recipe = _recipe(options)
    network, task, condition = recipe.network, recipe.task or ring_task("0"), recipe.condition
    require_count("--draw", recipe.draw)
    require_count("--seed", recipe.seed)
    run = circuits.Run(task, recipe.draw, recipe.parts, recipe.gates, recipe.exposure)
    learns = options.deck == "learning" or options.trained
    fits = (task.inputs.shape[1], task.targets.shape[1]) == (len(network.sources), len(network.outputs))
    if not fits and learns:
        raise InputError(
            f"The task {task.name} has {task.form}, which does not fit this network's {len(network.sources)} sources "
            f"and {len(network.outputs)} outputs. Save a whole training, which brings its own task."
        )
    gates = network.nearest_gates(network.per_edge(lambda element: element.initial_gate))
    if learns or recipe.task or recipe.gates is not None:
        gates = _trained_gates(recipe, run) if options.trained else run.initial_gates(network, recipe.seed)

    own = netlists.OwnParts(multiplier=netlists.read_part(options.multiplier), cds=netlists.read_part(options.cds))
    shared: dict[str, Any] = {"own": own, "dialect": options.dialect, "title": options.title}
    shared |= {"options": dict(map(_spice_option, options.spice_options)), "compatibility": options.compatibility}
    shared["chip"] = run.chip(network, recipe.seed, condition)
    if options.deck == "learning":
        shared |= {"exposure": recipe.exposure, "speed_up": options.speed_up}
        return netlists.learning_deck(network, gates, task, epochs=recipe.epochs, condition=condition, **shared)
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
    return netlists.twin_deck(network, gates, inputs, targets, loss=task.objective, clamp=condition.clamp, **shared)
