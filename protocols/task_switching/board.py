"""The cycles of a board's recordings, as measured and as its twin replays them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

import circuits
from circuits import Recording
from circuits.board.recordings.cycles import Cycle, measure_cycle
from circuits.exceptions import InputError
from protocols.runner import Arrays, Runner, Unit
from protocols.task_switching.pairs import PAIRS
from protocols.task_switching.settings import Settings

TWIN_COLUMNS = [f"twin_{name}" for name in Cycle._fields]


def measure_recordings(settings: Settings, runner: Runner, notes: list[str]) -> pd.DataFrame:
    """Each alternating run goes beside the pair of tasks that has its loss."""
    pair_of, rows = {pair.loss: pair.name for pair in PAIRS}, []
    if settings.recordings:
        skip = notes.append if settings.skip_unreadable else None
        given = circuits.read_recordings(settings.recordings, skip=skip, note=notes.append)
        if not (runs := [run for run in given if run.alternates]):
            raise InputError(f"None of the {len(given)} recordings in {settings.recordings} alternates tasks.")
        runner.folder.pin("alternating", [[run.name, run.digest[:16]] for run in runs])
        set_ups = [
            [run for run in runs if run.layout == layout] for layout in dict.fromkeys(run.layout for run in runs)
        ]
        units = [Unit(f"twin-{index}", partial(_replay_on_twin, own), len(own)) for index, own in enumerate(set_ups)]
        for own, found in zip(set_ups, runner.run("Calibrating a twin of the board", units), strict=True):
            notes += found["notes"].tolist()
            rows += [
                (run.name, pair_of[run.loss], run.period, *measure_cycle(run, run.gates, run.outputs), *replayed)
                for run, replayed in zip(own, found["cycles"], strict=True)
            ]
    measured = pd.DataFrame(rows, columns=["recording", "pair", "period", *Cycle._fields, *TWIN_COLUMNS])
    unsettled = measured.recording[measured.span.isna()]
    notes += [f"{name} has no late turn with a checkpoint at both of its ends." for name in unsettled]
    return measured.dropna(subset="span").sort_values(["pair", "period"])


def _replay_on_twin(runs: Sequence[Recording]) -> Arrays:
    """The measured points are worth drawing even where no twin can be fitted."""
    try:
        replays = circuits.replay(circuits.calibrate(runs).twin, runs, [run.filled_gates[0] for run in runs], threads=1)
    except InputError as error:
        unknown = np.full((len(runs), len(Cycle._fields)), np.nan)
        return {"cycles": unknown, "notes": np.array([f"There is no twin of the set-up of {runs[0].name}. {error}"])}
    cycles = [measure_cycle(run, *replay) for run, replay in zip(runs, replays, strict=True)]
    return {"cycles": np.array(cycles), "notes": np.array([], str)}
