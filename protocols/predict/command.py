"""The options of `python -m protocols.predict`."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from circuits.exceptions import as_note
from protocols.command import exit_status


@dataclass(frozen=True, kw_only=True)
class Options:
    """Answer each row of a table with a trained circuit. Columns are matched by name, and others are ignored."""

    model: Path
    """A results folder of `python -m protocols.train`."""
    data: Path
    """The new rows, in any form that `protocols.train` reads. The label is not needed."""
    out: Path = Path("answers.csv")
    """The CSV file to write: each row's number in --data, and its answer under the label's name."""
    condition: str | None = None
    """Whose network answers, such as sdil; by default the first that was trained."""
    keep: tuple[str, ...] = ()
    """Columns of --data to copy beside the answers, such as an identifier."""
    overwrite: bool = False
    """Replace --out if it holds something else."""


def main(arguments: Sequence[str] | None = None) -> None:
    warnings.formatwarning = as_note
    with exit_status():
        config = (tyro.conf.FlagCreatePairsOff,)
        options = tyro.cli(Options, args=arguments, prog="python -m protocols.predict", config=config)
        from protocols.predict.answers import write_answers  # So that `--help` does not wait for Numba.

        print(write_answers(options))
