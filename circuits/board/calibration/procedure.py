"""The whole calibration, and what it leaves open."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circuits.board.calibration import dynamics, statics
from circuits.board.calibration.fitting import Values
from circuits.board.calibration.twin import Twin
from circuits.board.recordings.recording import Recording
from circuits.exceptions import InputError

NEVER_FITTED = {
    "slope": "Voltages show only its product with the source resistances.",
    "surface_potential": "Over so small a range of voltage it trades against the body effect.",
    "gain, common to both sides": "It trades against the learning rate.",
    "input offset, common to both sides": "It barely changes a difference of squares.",
    "sample-and-hold errors": "The board has no such stage.",
}
"""What keeps its nominal value in every calibration, and why."""


class Calibration(NamedTuple):
    twin: Twin
    doubt: Values
    """For each fitted parameter, the share of its prior's spread that the recordings leave."""

    @property
    def undetermined(self) -> dict[str, list[int]]:
        """For each parameter that has any, the entries whose prior spread the recordings do not even halve."""
        entries = {name: np.flatnonzero(doubt > 0.5).tolist() for name, doubt in self.doubt.items()}
        return {name: indices for name, indices in entries.items() if indices}


def calibrate(recordings: Sequence[Recording]) -> Calibration:
    """Fit a twin to recordings of one board with one layout of terminals."""
    if not recordings:
        raise InputError("There are no recordings to calibrate on.")
    first = recordings[0]
    if other := next((each for each in recordings if each.layout != first.layout), None):
        raise InputError(f"{first.name} and {other.name} differ in their edges or terminals. Calibrate on one layout.")
    commands = np.vstack([inputs for each in recordings for inputs in (each.inputs, each.probe_inputs)])
    steady = np.ptp(commands, axis=0) == 0
    twin = Twin.nominal(first.layout).replace(
        jumpers=statics.find_jumpers(recordings),
        constants=tuple(zip(first.sources[steady].tolist(), commands[0, steady].tolist(), strict=True)),
    )
    twin, doubt = dynamics.measure_gates(dynamics.measure_controller(twin, recordings), recordings)
    for copy, fit_copy in (("free", statics.fit_free_copy), ("clamped", statics.fit_clamped_copy)):
        if probes := statics.choose_probes(recordings, copy):
            twin, copy_doubt = fit_copy(twin, probes)
            doubt |= copy_doubt
    twin, learning_doubt = dynamics.fit_learning(twin, recordings)
    return Calibration(twin, doubt | learning_doubt)
