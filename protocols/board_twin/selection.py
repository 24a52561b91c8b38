"""Decide which recordings are fitted and which are predicted."""

from collections import Counter
from dataclasses import dataclass

import circuits
from circuits import Recording
from circuits.exceptions import InputError
from protocols.board_twin.settings import Settings
from protocols.board_twin.simulated import simulated_recordings


@dataclass(frozen=True)
class Selection:
    fitted: list[Recording]
    """All of one layout."""
    folds: list[list[Recording]]
    """The parts of `fitted` that are left out in turn; none when other runs of that layout are held out."""
    unseen: list[Recording]
    """Never fitted: the held-out ones, and those of other layouts."""
    left_aside: list[str]
    """A sentence for each file that is not used."""


def select(settings: Settings) -> Selection:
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

    # Checkpoints of alternating tasks are too far apart to show the gates' speed well.
    layout = Counter(each.layout for each in [run for run in given if not run.alternates] or given).most_common(1)[0][0]
    nominal = circuits.Twin.nominal(layout)

    def is_modelled(recording: Recording) -> bool:
        try:
            nominal.network_for(recording.layout)
            nominal.task(recording)
        except circuits.InputError as error:
            notes.append(f"Cannot model {recording.name}: {error}")
            return False
        return True

    given, held_out = list(filter(is_modelled, given)), list(filter(is_modelled, held_out))
    fitted = [each for each in given if each.layout == layout]
    unseen = [*held_out, *(each for each in given if each.layout != layout)]
    if len(fitted) < (1 if held_out else 2):
        raise InputError(
            " ".join(
                [f"Too few recordings to fit ({len(fitted)}). Give two of one layout, or one and --held-out.", *notes]
            )
        )
    if any(each.layout == layout for each in unseen) or len(fitted) == 1:
        return Selection(fitted, [], unseen, notes)
    # Dealt out by clamp, so that each fold has its share of each.
    dealt, count = sorted(fitted, key=lambda each: each.clamp), min(settings.folds, len(fitted))
    return Selection(fitted, [dealt[fold::count] for fold in range(count)], unseen, notes)
