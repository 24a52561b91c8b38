"""What every ring study's report says of its parts and its intervals."""

import dataclasses
from collections.abc import Mapping

import pandas as pd

import circuits
from analysis import Table
from netlists.choices import PART_DESCRIPTIONS

INTERVALS = (
    "Draws are averaged within a task. Intervals are 95% intervals from 10,000 resamples of the tasks, the same for "
    "every condition and side. A run that fails numerically counts as error 1 and as never reaching zero."
)
TO_A_DECK = (
    "To open any run in a circuit simulator: python -m netlists --runs runs.csv --row 2 --deck learning --epochs 3 "
    "--out run.cir, with the row as a spreadsheet numbers it."
)
_ORIGIN = (
    "The default errors of the amplifiers and the multiplier are fitted to recordings of the board of Dillavou, "
    "Guzman, Liu and Durian (arXiv:2505.22887), and none is quoted from that paper. All other defaults are our choice."
)
_OUR_CHOICE = "The default sizes are our choice: the orders of magnitude of parts on sale, and no one datasheet."


def chips(count: int) -> str:
    return "one chip" if count == 1 else f"{count} chips"


def describe_parts(sets: Mapping[str, circuits.Parts | circuits.Chip], fitted: bool = True) -> list[str | Table]:
    """The sizes that are not ideal, with a column for each set. A `Chip` has only those that all edges share.

    `fitted` says that the study's defaults come from the board.
    """
    rows = [
        [name.replace("_sd", " spread").replace("_", " ").capitalize(), *sizes, PART_DESCRIPTIONS.get(name)]
        for name, ideal in dataclasses.asdict(circuits.IDEAL_PARTS).items()
        for sizes in [[getattr(parts, name, ideal) for parts in sets.values()]]
        if any(size != ideal for size in sizes)
    ]
    frame = pd.DataFrame(rows, columns=["Error", *(name.capitalize() for name in sets), "Unit and meaning"])
    return [Table("Component errors", frame), _ORIGIN if fitted else _OUR_CHOICE] if rows else []
