"""The whole calibration, and what it leaves open."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circuits.board.calibration import measures, statics
from circuits.board.calibration.clamping import fit_clamps
from circuits.board.calibration.fitting import Fit, Values
from circuits.board.calibration.intervals import find_intervals, fit_intervals
from circuits.board.calibration.trajectories import fit_trajectories
from circuits.board.calibration.twin import BoardTwin
from circuits.board.calibration.unknowns import SCATTERED, Unknowns
from circuits.board.recordings.recording import Recording
from circuits.exceptions import InputError

NEVER_FITTED = {
    "slope": "Voltages show only its product with the source resistances.",
    "surface_potential": "Over so small a range of voltage it trades against the body effect.",
    "sample-and-hold errors": "Only runs with CDS show any, and of those only the pedestal is fitted.",
}
"""What keeps its nominal value in every calibration, and why."""
_ALTERNATIVES = 6
_CLEARLY_LESS = 0.95


class Calibration(NamedTuple):
    """What `calibrate` returns.

    Attributes:
        twin: The best fit.
        doubt: For each fitted parameter, the share of its prior's spread that the recordings leave.
        alternatives: Twins that the recordings allow as well, drawn from the doubt in the parameters of learning.
    """

    twin: BoardTwin
    doubt: Values
    alternatives: tuple[BoardTwin, ...] = ()

    @property
    def undetermined(self) -> dict[str, list[int]]:
        """For each parameter that has any, the entries whose prior spread the recordings do not even halve."""
        entries = {name: np.flatnonzero(doubt > 0.5).tolist() for name, doubt in self.doubt.items()}
        return {name: indices for name, indices in entries.items() if indices}


def calibrate(recordings: Sequence[Recording]) -> Calibration:
    """Fit a twin, which is a model of one real board.

    Args:
        recordings: Runs with one layout of terminals, from any number of days. They may alternate tasks.
    """
    if not recordings:
        raise InputError("There are no recordings to calibrate on.")
    first = recordings[0]
    if other := next((each for each in recordings if each.layout != first.layout), None):
        raise InputError(f"{first.name} and {other.name} differ in their edges or terminals. Calibrate on one layout.")
    commands = np.vstack([inputs for each in recordings for inputs in (each.inputs, each.probe_inputs)])
    steady = np.ptp(commands, axis=0) == 0
    twin = BoardTwin.nominal(first.layout).replace(
        jumpers=statics.find_jumpers(recordings),
        constants=tuple(zip(first.sources[steady].tolist(), commands[0, steady].tolist(), strict=True)),
        days=measures.find_days(recordings),
    )
    pace = measures.measure_pace(recordings)
    twin, doubt = measures.measure_gates(measures.measure_windows(twin, recordings), recordings)
    for copy, fit_copy in (("free", statics.fit_free_copy), ("clamped", statics.fit_clamped_copy)):
        if probes := statics.choose_probes(recordings, copy):
            twin, copy_doubt = fit_copy(twin, probes)
            doubt |= copy_doubt
        elif copy == "free":
            raise InputError(
                "No node was read at a checkpoint whose gates are known, so the voltages cannot be fitted."
            )
    unknowns, found = _fit_learning(fit_clamps(twin, recordings), recordings, pace)
    alternatives = tuple(map(unknowns.build, found.draw(_ALTERNATIVES)))
    return Calibration(unknowns.build(found.values), doubt | found.doubt, alternatives)


def _fit_learning(twin: BoardTwin, recordings: Sequence[Recording], pace: float) -> tuple[Unknowns, Fit]:
    """Each stage replays further than the last, and starts from its result."""
    intervals = [each for run in recordings if (each := find_intervals(run, pace))]

    def first_fit(saturates: bool) -> tuple[Unknowns, Fit]:
        # The weights depend on the learning rate, so a rough fit comes first.
        unknowns = Unknowns(twin, recordings, pace, saturates)
        rough = fit_intervals(unknowns, intervals, np.zeros(unknowns.size), trials=3)
        return unknowns, fit_intervals(unknowns, intervals, rough.point, trials=3)

    plain, saturating = first_fit(False), first_fit(True)
    # A slew limit that the board does not have would mimic its diodes a little, and spoil the rest.
    unknowns, found = saturating if saturating[1].cost < _CLEARLY_LESS * plain[1].cost else plain
    for _ in range(2):
        unknowns.priors, point = found.learn_spreads(SCATTERED)
        found = fit_intervals(unknowns, intervals, point, trials=3)
    alternates = any(run.alternates for run in recordings)
    found = fit_trajectories(unknowns, recordings, intervals, found.point, whole=False, trials=2 if alternates else 3)
    if alternates:
        found = fit_trajectories(unknowns, recordings, intervals, found.point, whole=True, trials=3)
    return unknowns, found
