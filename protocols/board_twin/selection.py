"""Decide which recordings are fitted and which are predicted."""

from dataclasses import dataclass

import circuits
from circuits import Recording
from circuits.board.recordings.experiment import Layout
from circuits.exceptions import InputError
from protocols.board_twin.settings import Settings
from protocols.board_twin.simulated import simulated_recordings


@dataclass(frozen=True)
class SetUp:
    """One layout of terminals, which gets a twin of its own."""

    fitted: list[Recording]
    folds: list[list[Recording]]
    """The parts of `fitted` that are left out in turn; none when there are held-out runs."""
    unseen: list[Recording]
    """Never fitted. The first set-up also predicts the runs whose layout has no twin."""


@dataclass(frozen=True)
class ChosenRuns:
    set_ups: list[SetUp]
    """The first is the one that is judged, saved and forecast."""
    left_aside: list[str]
    """A sentence for each file that is not used."""


def select(settings: Settings) -> ChosenRuns:
    notes: list[str] = []
    skip = notes.append if settings.skip_unreadable else None
    given = (
        circuits.read_recordings(settings.recordings, skip=skip, note=notes.append)
        if settings.recordings
        else simulated_recordings(settings.seed)
    )
    held_out = circuits.read_recordings(settings.held_out, skip=skip, note=notes.append) if settings.held_out else []
    digests = {each.digest for each in given}
    notes += [
        f"{each.name} is also in --recordings, so it is not held out." for each in held_out if each.digest in digests
    ]
    held_out = [each for each in held_out if each.digest not in digests]
    if settings.held_out and not held_out:
        raise InputError("Every recording of --held-out is also in --recordings. Give runs that the twin does not fit.")

    def rank(layout: Layout) -> tuple[int, ...]:
        own = [run for run in given if run.layout == layout]
        return sum(run.layout == layout for run in held_out), sum(not run.alternates for run in own), len(own)

    layouts = sorted(dict.fromkeys(run.layout for run in given), key=rank, reverse=True)
    layouts.sort(key=lambda layout: rank(layout)[2] < 2 and not rank(layout)[0])
    nominal = circuits.BoardTwin.nominal(layouts[0])

    def is_modelled(recording: Recording) -> bool:
        try:
            nominal.network_for(recording.layout)
            nominal.task(recording)
        except circuits.InputError as error:
            notes.append(f"Cannot model {recording.name}: {error}")
            return False
        return True

    given, held_out = list(filter(is_modelled, given)), list(filter(is_modelled, held_out))
    if (count := rank(layouts[0])[2]) < (1 if held_out else 2):
        advice = f"Too few recordings to fit ({count}). Give two of one layout, or one and --held-out."
        raise InputError(" ".join([advice, *notes]))
    layouts[1:] = [layout for layout in layouts[1:] if rank(layout)[2] >= 2]
    set_ups = []
    for index, layout in enumerate(layouts):
        fitted, unseen = ([run for run in runs if run.layout == layout] for runs in (given, held_out))
        folds = settings.folds if index == 0 and not unseen else 0
        if index > 0 and not held_out:
            # A layout that is not judged gets one fit, and not the four of a cross-validation.
            unseen = _deal(fitted, 3)[0]
            fitted = [run for run in fitted if run not in unseen]
        unseen += [run for run in (*held_out, *given) if index == 0 and run.layout not in layouts]
        set_ups.append(SetUp(fitted, _deal(fitted, folds), unseen))
    return ChosenRuns(set_ups, notes)


def _deal(runs: list[Recording], folds: int) -> list[list[Recording]]:
    """So that each fold has its share of each clamp and loss."""
    dealt, count = sorted(runs, key=lambda run: (run.clamp, run.loss)), min(folds, len(runs)) * (len(runs) > 1)
    return [dealt[fold::count] for fold in range(count)]
