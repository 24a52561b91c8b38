"""Fit what the clamp delivers, from the readings of the two copies' outputs."""

from collections.abc import Sequence

import numpy as np

from circuits.arrays import Floats
from circuits.board.calibration.fitting import Misfit, Prior, Values, fit
from circuits.board.calibration.response import Response
from circuits.board.calibration.twin import BoardTwin, Delivery
from circuits.board.recordings.recording import Recording

_NOISE = 2e-3
"""V."""
_READINGS = 100
"""Of one run, at most."""
_PRIORS = {
    "scale": Prior(1.0, 0.1, logarithmic=True),
    "offset": Prior(0.0, 5e-3),
    "resistance": Prior(3.0, 1.5, logarithmic=True),
}


def _readings(twin: BoardTwin, run: Recording) -> Floats:
    """Rows: the nudge, the commanded and the true shift, and the volts lost in each ohm of the clamp."""
    assert run.clamped_outputs is not None
    pushes, read = run.pushes(run.outputs), run.clamped_outputs - run.outputs
    usable = np.argwhere((pushes != 0) & np.isfinite(read))
    at, sample = usable[:: len(usable) // _READINGS + 1].T
    gates, inputs, nudges = run.filled_gates[at], run.inputs[sample], run.checkpoint_nudges[at]
    free, signs = Response(twin, run.layout, 0, gates, inputs), run.output_signs
    nodes, gains, offsets = (
        free.voltages[:, free.network.output_nodes],
        *(each[:, run.output] for each in (twin.read_gain, twin.read_offset)),
    )
    misread = (nodes * (gains[1] - gains[0]) + offsets[1] - offsets[0]) @ signs
    shifts = (read[at, sample] - misread) / gains[1].mean()
    held = Response(twin, run.layout, 1, gates, inputs, nodes + shifts[:, None] * signs / len(signs))
    fed = held.currents @ held.across(np.eye(held.network.node_count)[None])[0]
    return np.array([nudges, nudges * pushes[at, sample], shifts, fed[:, free.network.output_nodes] @ signs])


def _fit_delivery(readings: Floats, has_offset: bool) -> Delivery:
    nudges, commanded, shifts, currents = readings

    def misfit(values: Values) -> list[Misfit]:
        aimed = commanded + nudges * values["offset"]
        residuals = values["scale"] * aimed - values["resistance"] * currents - shifts
        return [Misfit(residuals / _NOISE, lambda: np.transpose([aimed, values["scale"] * nudges, -currents]) / _NOISE)]

    values = fit(misfit, _PRIORS).values
    return Delivery(float(values["scale"]), float(values["offset"]) * has_offset, float(values["resistance"]))


def fit_clamps(twin: BoardTwin, recordings: Sequence[Recording]) -> BoardTwin:
    """For each clamp and loss whose runs have `clamped_outputs`. The twin's voltages must be fitted already."""
    deliveries, read = twin.deliveries.copy(), [run for run in recordings if run.clamped_outputs is not None]
    for kind in {run.kind for run in read}:
        runs = [run for run in read if run.kind == kind]
        if (readings := np.hstack([_readings(twin, run) for run in runs])).size:
            deliveries[kind] = _fit_delivery(readings, runs[0].clamp == "standard")
    return twin.replace(deliveries=deliveries)
