"""Run a study's independent work units, store each as it ends, and skip the stored ones."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, Future, as_completed
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich import progress
from rich.console import Console

from analysis import ResultsFolder

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Unit:
    """`work` returns named arrays and touches no file, so that it can run on another machine.

    Make it a `functools.partial` of a module-level function. `name` is its file name, unique within the study.
    `cost` is its relative running time, for ordering and progress.
    """

    name: str
    work: Callable[[], Mapping[str, Any]]
    cost: float = 1.0


@dataclass(frozen=True)
class Runner:
    folder: ResultsFolder
    executor: Executor

    def run(self, label: str, units: Sequence[Unit]) -> list[Arrays]:
        """Each unit's arrays, in the order given."""
        if len({unit.name for unit in units}) < len(units):
            raise RuntimeError(f"Two units of {label!r} share a name.")
        done = {unit.name: arrays for unit in units if (arrays := self.folder.load_unit(unit.name)) is not None}
        # The longest go first, so that no worker is left alone with one at the end.
        waiting = sorted((unit for unit in units if unit.name not in done), key=lambda unit: -unit.cost)
        futures = {self.executor.submit(unit.work): unit for unit in waiting}
        if done:
            label += f" ({len(done)} of {len(units)} units already stored)"

        def store(future: Future[Mapping[str, Any]]) -> Unit:
            unit = futures.pop(future)
            done[unit.name] = {name: np.asarray(value) for name, value in future.result().items()}
            self.folder.store_unit(unit.name, done[unit.name])
            return unit

        try:
            with _progress_bar() as bar:
                task = bar.add_task(label, total=sum(unit.cost for unit in units))
                bar.advance(task, sum(unit.cost for unit in units if unit.name in done))
                for future in as_completed(futures):
                    bar.advance(task, store(future).cost)
                bar.update(task, total=1, completed=1)  # Rounding can leave the sum of costs just short.
        except Exception:
            # The process would wait for running units anyway, so one unit's failure need not waste the others.
            for future in [future for future in futures if not future.cancel()]:
                with suppress(Exception):
                    store(future)
            raise
        finally:
            for future in futures:
                future.cancel()
        return [done[unit.name] for unit in units]


def _progress_bar() -> progress.Progress:
    console = Console(stderr=True)
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        transient=console.is_terminal,  # The findings need the screen.
        refresh_per_second=2,
    )
