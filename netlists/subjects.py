"""The run that a deck is about: a new one, one of a saved file, or a row of a study's `runs.csv`."""

import dataclasses
import json
import math
from dataclasses import dataclass
from pathlib import Path

import circuits
from circuits.errors import InputError, require_choice
from circuits.parts import Floats

ELEMENTS = {"resistor": circuits.RESISTOR, "mosfet": circuits.TRANSISTOR}


@dataclass(frozen=True)
class Subject:
    network: circuits.Network
    task: circuits.Task | None = None
    gates: Floats | None = None
    parts: circuits.Parts | circuits.Chip = circuits.IDEAL_PARTS
    draw: int = 0
    seed: int = 0
    condition: "circuits.Condition | str" = "cds"
    exposure: float = 0.01
    epochs: int = 30
    batch: int = 1


def ring_task(name: str) -> circuits.Task:
    tasks = circuits.ring_tasks()
    known = {key: task for index, task in enumerate(tasks) for key in (str(index), task.name.lower())}
    if name.lower() not in known:
        raise InputError(
            f"There is no ring task {name!r}. They run from 0, or {tasks[0].name}, to 39, or {tasks[-1].name}."
        )
    return known[name.lower()]


def saved_subject(path: Path, run: int) -> Subject:
    network, gates, chip = circuits.load_network(path, run=run)
    subject = Subject(network, gates=gates, parts=chip or circuits.IDEAL_PARTS)
    try:
        training = circuits.load_training(path)
    except InputError:  # The file has just been read, so it merely holds no training.
        return subject
    chosen, procedure = training.runs[run], training.procedure
    return dataclasses.replace(
        subject,
        task=chosen.task,
        draw=chosen.draw,
        seed=procedure.seed,
        condition=procedure.condition,
        exposure=chosen.exposure or subject.exposure,
        batch=procedure.batch,
    )


def row_subject(path: Path, row: int) -> Subject:
    """A run of a ring study, before training. Its folder's config.json gives the seed and the sizes of the errors."""
    table = circuits.read_table(path)
    if row not in table.cells.index:
        first, last = table.cells.index[[0, -1]]
        raise InputError(f"--row is {row}, but the runs of {path} are in rows {first} to {last}.")
    table = dataclasses.replace(table, cells=table.cells.loc[[row]])
    settings, named_parts = _read_config(path.with_name("config.json"))
    cells = {name: str(table.text(name)[0]) for name in ("task", "condition", "parts", "element") if name in table}
    if not {"task", "condition", "parts"} <= set(cells) or "edges" not in table:
        raise InputError(f"{path} does not list runs of the ring tasks. Export a saved network with --network instead.")
    require_choice(f"The condition in row {row}", cells["condition"], circuits.CONDITIONS)
    require_choice(f"The element in row {row}", cells.setdefault("element", "resistor"), ELEMENTS)
    side = math.isqrt(max(int(table.numbers("edges")[0]), 0) // 2)

    saved = path.parent / "networks" / f"side{side}-{cells['parts']}.npz"
    network, chip = circuits.periodic_grid(side, ELEMENTS[cells["element"]]), None
    if saved.exists() or "element" in table:
        network, _, chip = circuits.load_network(saved)
    if chip is None and cells["parts"] not in named_parts:
        raise InputError(f"The config.json beside {path} does not give the sizes of the parts {cells['parts']!r}.")
    return Subject(
        network,
        task=ring_task(cells["task"]),
        parts=chip or named_parts[cells["parts"]],
        draw=int(table.numbers("draw")[0]),
        condition=cells["condition"],
        exposure=float(table.numbers("exposure")[0]),
        **settings,
    )


def _read_config(path: Path) -> tuple[dict, dict[str, circuits.Parts]]:
    try:
        config = json.loads(path.read_bytes())
        if config["format"] != 1:
            raise InputError(f"its format is {config['format']}, and this clln-lab reads format 1")
        settings = {
            name: config["settings"][name] for name in ("seed", "epochs", "batch") if name in config["settings"]
        }
        parts = {name: circuits.Parts(**sizes) for name, sizes in config["inputs"].get("parts", {}).items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"Cannot read {path} ({error}). Keep runs.csv in its study's results folder.") from error
    return settings, {"ideal": circuits.IDEAL_PARTS, **parts}
