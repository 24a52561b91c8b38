"""All that makes one run, and its form as a row of a study's `runs.csv`. Both directions live here."""

import dataclasses
import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import circuits
from circuits.arrays import Floats
from circuits.checks import require_choice
from circuits.devices.presets import ELEMENTS
from circuits.exceptions import InputError
from circuits.io.tables import Sheet

FORMAT = 1


@dataclass(frozen=True)
class Recipe:
    network: circuits.Network
    task: circuits.Task | None = None
    gates: Floats | None = None
    parts: circuits.Parts | circuits.Chip = circuits.IDEAL_PARTS
    draw: int = 0
    seed: int = 0
    condition: circuits.Condition = circuits.CONDITIONS["cds"]
    exposure: float = 0.01
    epochs: int = 30
    batch: int = 1
    model: str = ""
    """The file name of the transistor card that a study of format 1 ran with, and did not save with its network."""

    def columns(self, network_file: str = "", drawn_gates: bool = True) -> dict[str, Any]:
        """What `read_recipe` needs of a row, beside its `side` and the columns of `Training.endpoints`.

        `network_file` is where the network and any chip are saved, relative to the table. Without one, the network
        is a periodic grid of a named element.
        """
        kinds = (name for name, element in ELEMENTS.items() if isinstance(self.network.element, type(element)))
        sizes = dataclasses.asdict(self.parts) if isinstance(self.parts, circuits.Parts) else {}
        return {
            "element": next(kinds, "own"),
            **({"network_file": network_file} if network_file else {}),
            "seed": self.seed,
            "epochs": self.epochs,
            "batch": self.batch,
            "neutral_every": self.condition.correction.every,
            "initial_gates": "drawn" if drawn_gates else "given",
            **{name: size for name, size in sizes.items() if size is not None},
        }


def ring_task(name: str) -> circuits.Task:
    """By name or index."""
    tasks = circuits.ring_tasks()
    known = {key: task for index, task in enumerate(tasks) for key in (str(index), task.name.lower())}
    if name.lower() not in known:
        raise InputError(
            f"There is no ring task {name!r}. They run from 0, or {tasks[0].name}, to 39, or {tasks[-1].name}."
        )
    return known[name.lower()]


def saved_recipe(path: Path, run: int) -> Recipe:
    """A saved network, or one run of a saved training, with the gates as they were saved."""
    network, gates, chip = circuits.load_network(path, run=run)
    recipe = Recipe(network, gates=gates, parts=chip or circuits.IDEAL_PARTS)
    try:
        training = circuits.load_training(path)
    except InputError:  # The file has just been read, so it merely holds no training.
        return recipe
    chosen, procedure = training.runs[run], training.procedure
    return dataclasses.replace(
        recipe,
        task=chosen.task,
        draw=chosen.draw,
        seed=procedure.seed,
        condition=procedure.condition,
        exposure=float(training.endpoints()["exposure"][run]),
        batch=procedure.batch,
    )


def read_recipe(path: Path, row: int) -> Recipe:
    """A run of a ring study, before training. `row` counts as a spreadsheet does."""
    table = circuits.read_table(path)
    if row not in table.cells.index:
        first, last = table.cells.index[[0, -1]]
        raise InputError(f"--row is {row}, but the runs of {path} are in rows {first} to {last}.")
    if "neutral_every" not in table:
        raise InputError(f"{path} does not list runs of the ring tasks. Export a saved network with --network instead.")
    _check_format(path.with_name("config.json"))
    table = dataclasses.replace(table, cells=table.cells.loc[[row]])

    def text(name: str, choices: Collection[str] = ()) -> str:
        cell = str(table.text(name)[0])
        require_choice(f"The {name} in row {row}", cell, choices or [cell])
        return cell

    def count(name: str) -> int:
        return int(table.numbers(name)[0])

    if text("initial_gates") != "drawn":
        raise InputError(f"The run in row {row} started from recorded gates. Give its settings, and --gates, instead.")
    if "network_file" in table:
        network, _, chip = circuits.load_network(path.parent / text("network_file"))
    else:
        network, chip = circuits.periodic_grid(count("side"), ELEMENTS[text("element", ELEMENTS)]), None
    condition = circuits.CONDITIONS[text("condition", circuits.CONDITIONS)]
    if "nudge" in table and not np.isnan(table.numbers("nudge", allow_empty=True)[0]):
        condition = designs_in(table)[0].condition(condition)
    correction = dataclasses.replace(condition.correction, every=count("neutral_every"))
    # An error that is newer than the table was absent from its runs.
    sizes = (field.name for field in dataclasses.fields(circuits.Parts) if field.name in table)
    return Recipe(
        network,
        ring_task(text("task")),
        parts=chip or circuits.Parts(**{name: float(table.numbers(name)[0]) for name in sizes}),
        draw=count("draw"),
        seed=count("seed"),
        condition=dataclasses.replace(condition, correction=correction),
        exposure=float(table.numbers("exposure")[0]),
        epochs=count("epochs"),
        batch=count("batch"),
        model=text("model") if "model" in table else "",
    )


def designs_in(table: Sheet) -> list[circuits.Design]:
    """Each row's, from the columns of `Design.columns`."""
    clamps = np.asarray(table.text("clamp"))
    table.refuse("clamp", ~np.isin(clamps, ("standard", "centred")), "is neither standard nor centred. Correct it")
    gains, nudges, exposures = (table.numbers(name).tolist() for name in ("front_end_gain", "nudge", "exposure"))
    return list(map(circuits.Design, gains, nudges, (clamps == "centred").tolist(), exposures))


def _check_format(config: Path) -> None:
    """A results folder states its format in config.json. A table that was copied out of one is taken as it is."""
    try:
        version = json.loads(config.read_bytes())["format"] if config.exists() else FORMAT
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"Cannot read the format in {config} ({error}). Restore that file.") from error
    if version != FORMAT:
        raise InputError(f"{config} has format {version}, but this clln-lab reads format {FORMAT}. Upgrade clln-lab.")
