"""The parameters of learning: their priors, their place in a twin, and the speeds' derivatives by them."""

from collections.abc import Sequence

import numpy as np

from circuits.arrays import Floats
from circuits.board.calibration.fitting import Prior, Values
from circuits.board.calibration.speeds import Speeds
from circuits.board.calibration.twin import BoardTwin
from circuits.board.recordings.experiment import LOSSES, Experiment

SCATTERED = (
    "shared_gain",
    "gain_mismatch",
    "shared_input_offset",
    "input_offset_mismatch",
    "overclamp_offset",
    "clamped_threshold_offset",
    "clamped_device_gain",
)
"""Errors of single edges, whose spread is learnt from the board. Too wide a prior lets them pose as one another."""
_SIDES = np.array([[0.5], [-0.5]])
_TYPICAL_CONTRAST = 8e-4
"""V²: it turns the gates' pace into a first guess of γ."""


class Unknowns:
    """For a `twin` whose voltages are fitted, and whose gates move at about `pace` V/s in `runs`.

    If the gates' driver `saturates`, it has a slew limit.
    """

    def __init__(self, twin: BoardTwin, runs: Sequence[Experiment], pace: float, saturates: bool) -> None:
        assert twin.gate_limits is not None
        self.twin, self.pace, edges, chip = twin, pace, len(twin.layout.edges), twin.chip
        self.priors = {
            "learning_rate": Prior(pace / _TYPICAL_CONTRAST, 1.5, logarithmic=True),
            "slew_rates": Prior(np.full(2, 2 * pace), 1.0, logarithmic=True),
            "slew_rails": Prior(np.add(twin.element.gate_range, [-0.2, 0.2]), 0.3),
            "limit_stiffness": Prior(10 * pace, 0.1, logarithmic=True),
            "clamp_offset": Prior(twin.deliveries[0, :, 1], 3e-3),
            "direct_odds": Prior(0.3, 1.0, logarithmic=True),
            "overclamp_gain": Prior(1.0, 0.7, logarithmic=True),
            "overclamp_slew": Prior(1.0, 0.3, logarithmic=True),
            "overclamp_offset": Prior(np.zeros(edges), 0.7 * pace),
            "idle_error": Prior(2e-3, 0.5, logarithmic=True),
            "floor_gain": Prior(1.0, 0.5),
            "multiplier_offset": Prior(np.zeros(edges), pace),
            "pedestal": Prior(np.zeros(edges), 0.1 * pace),
            "shared_gain": Prior(np.ones(edges), 0.02, logarithmic=True),
            "gain_mismatch": Prior(np.zeros(edges), 0.03),
            "shared_input_offset": Prior(np.zeros(edges), 3e-3),
            "input_offset_mismatch": Prior(np.zeros(edges), 5e-3),
            "lowest_gate": Prior(twin.gate_limits[0] + 0.1, 0.1),
            "highest_gate": Prior(twin.gate_limits[1] - 0.2, 0.2),
            "clamped_threshold_offset": Prior(chip.threshold_offset[1], 0.005),
            "clamped_device_gain": Prior(chip.device_gain[1], 0.01, logarithmic=True),
            "day_offsets": Prior(np.zeros((len(twin.days), edges)), 0.03 * pace),
        }
        corrections = {run.correction for run in runs}
        overclamps = any(run.clamp != "standard" for run in runs)
        unseen = {
            "idle_error": not any(map(twin.replace(idle_error=1.0).idle_error_in, runs)),
            **dict.fromkeys(("slew_rates", "slew_rails", "direct_odds"), not saturates),
            **dict.fromkeys(("overclamp_gain", "overclamp_slew", "overclamp_offset"), not (saturates and overclamps)),
            "floor_gain": not any(map(twin.floor_change, runs)),
            "multiplier_offset": "none" not in corrections,
            "pedestal": "cds" not in corrections,
            "day_offsets": not twin.days,
        }
        self._kept = {name: self.priors.pop(name).centre for name, is_unseen in unseen.items() if is_unseen}
        self.size = sum(np.size(prior.centre) for prior in self.priors.values())

    def build(self, fitted: Values) -> BoardTwin:
        values, chip = {name: np.asarray(each) for name, each in self._kept.items()} | fitted, self.twin.chip
        saturates, deliveries = "slew_rates" in fitted, self.twin.deliveries.copy()
        deliveries[0, :, 1] = values["clamp_offset"]
        odds = float(fitted.get("direct_odds", 0.0))
        numbers = ("learning_rate", "limit_stiffness", "floor_gain", "overclamp_gain", "overclamp_slew")
        return self.twin.replace(
            **{name: float(values[name]) for name in numbers},
            **{name: values[name] for name in ("multiplier_offset", "pedestal", "overclamp_offset")},
            deliveries=deliveries,
            direct_share=odds / (1 + odds),
            # A plain slew limit can stand in only for a driver that mostly saturates.
            slew_limit=float(values["slew_rates"].mean()) if saturates and odds < 1 / 3 else None,
            slew=np.array([values["slew_rates"], values["slew_rails"]]) if saturates else None,
            idle_error=float(fitted.get("idle_error", 0.0)),
            gain=values["shared_gain"] + _SIDES * values["gain_mismatch"],
            input_offset=values["shared_input_offset"] + _SIDES * values["input_offset_mismatch"],
            gate_limits=np.array([values["lowest_gate"], values["highest_gate"]]),
            threshold_offset=np.array([chip.threshold_offset[0], values["clamped_threshold_offset"]]),
            device_gain=np.array([chip.device_gain[0], values["clamped_device_gain"]]),
            day_offsets=values["day_offsets"] if self.twin.days else None,
        )

    def slopes(self, speeds: Speeds, run: Experiment) -> Floats:
        """Shape (moments, edges, entries of all priors)."""
        found, day = speeds.slopes, self.twin.day_of(run)
        each_edge = np.eye(speeds.speed.shape[1])
        slopes = found | {
            "clamp_offset": found["clamp_offset"] * (np.array(LOSSES) == run.loss),
            "floor_gain": found["lowest_gate"][..., None] * self.twin.floor_change(run),
            "shared_gain": found["free_gain"] + found["clamped_gain"],
            "gain_mismatch": (found["free_gain"] - found["clamped_gain"]) / 2,
            "shared_input_offset": found["free_offset"] + found["clamped_offset"],
            "input_offset_mismatch": (found["free_offset"] - found["clamped_offset"]) / 2,
            "day_offsets": found["multiplier_offset"][..., None]
            * np.kron(np.arange(len(self.twin.days)) == day, each_edge),
        }
        columns = [
            slopes[name] if slopes[name].ndim == 3 else slopes[name][..., None] * each_edge for name in self.priors
        ]
        return np.concatenate(columns, axis=2)
