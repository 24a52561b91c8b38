"""What the calibrated board would do on its recorded tasks if each edge had a correction."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import circuits
from analysis import Bootstrap, Interval, student_t
from circuits import BoardTwin, Calibration, Experiment, Recording
from circuits.arrays import Floats
from protocols.board_twin.settings import Settings
from protocols.runner import Arrays, Runner, Unit

VARIANTS = {
    "raw": "No correction",
    "sdil": "SDIL, ideal subtraction",
    "cds": "CDS, real sample-and-hold",
    "sdil_matched": "SDIL, were the copies matched",
    "sdil_aimed": "SDIL, were the clamp free of offset",
    "clean": "No component error at all",
}
_IMAGINED = ("sdil_matched", "sdil_aimed", "clean")
"""Boards other than the recorded one, which get no doubt from its calibration."""
_HOLD = ("hold_gain", "pedestal", "hold_unsettled", "hold_droop", "sampling_noise")
_NUDGE = 128 / 129
_ENOUGH = 150_000.0
"""1/V: γ times the seconds of the longest default forecast."""


class Forecast(NamedTuple):
    seconds: Floats
    loss: str
    errors: dict[str, Floats]
    """For each variant, shape (the twin and then its alternatives, tasks, checkpoints). NaN for a run that failed."""

    def results(self, seed: int) -> dict[str, Any]:
        """Mean final errors, over the tasks that every variant and alternative finished."""
        finals = np.array([errors[..., -1] for errors in self.errors.values()])
        finished = np.isfinite(finals).all(axis=(0, 1))
        results: dict[str, Any] = {"seconds": self.seconds[-1], "tasks": finished.sum(), "failed": (~finished).sum()}
        if finished.any():
            by_name, most = (
                dict(zip(self.errors, finals[..., finished], strict=True)),
                1 if self.loss == "hinge" else np.inf,
            )
            results["final_error"] = {name: _interval(each, seed).clipped(0, most) for name, each in by_name.items()}
            results["gain_over_raw"] = {name: _interval(by_name["raw"] - each, seed) for name, each in by_name.items()}
        return results


def _interval(values: Floats, seed: int) -> Interval:
    """The twin's mean over tasks. The margins from the alternatives and from the tasks add as independent errors."""
    over_tasks, alternatives = Bootstrap(values.shape[1], seed=seed).mean(values[0]), values[1:].mean(axis=1)
    if (values == values[0]).all():
        return over_tasks
    estimate, of_mean = over_tasks.estimate, student_t(alternatives)
    # The board is one more draw, and the alternatives need not be centred on the twin.
    doubt = np.hypot((of_mean.high - of_mean.estimate) * np.sqrt(len(alternatives) + 1), of_mean.estimate - estimate)
    below, above = np.hypot(np.nan_to_num([estimate - over_tasks.low, over_tasks.high - estimate]), doubt).tolist()
    return Interval(estimate, estimate - below, estimate + above)


def run_forecast(settings: Settings, runner: Runner, calibration: Calibration, fitted: Sequence[Recording]) -> Forecast:
    """Each distinct task once, from its recorded initial gates, under standard clamping."""
    model = min(fitted, key=lambda run: (run.alternates, run.clamp != "standard"))
    tasks = {run.task_key: run for run in fitted if run.loss == model.loss}.values()
    typical = float(np.median([run.steps[-1] * run.window for run in fitted]))
    horizon = settings.forecast_seconds or min(typical, _ENOUGH / calibration.twin.element.learning_rate)
    steps = np.unique(np.r_[0, np.geomspace(horizon / 3000, horizon, 36) / model.window].round())
    nudge = model.nudge if model.clamp == "standard" else _NUDGE
    changes = {"clamp": "standard", "nudge": nudge, "label": 0.0, "repeats": 1, "window": model.window, "steps": steps}
    experiments, starts = [run.varied(**changes) for run in tasks], [run.filled_gates[0] for run in tasks]
    has_hold = any(run.correction == "cds" for run in fitted)
    units = [
        Unit(f"forecast-{name}", partial(_train, name, calibration, experiments, starts, has_hold, settings.seed))
        for name in VARIANTS
    ]
    errors = [unit["errors"] for unit in runner.run("Forecasting", units)]
    return Forecast(
        steps * calibration.twin.exposure(experiments[0]), model.loss, dict(zip(VARIANTS, errors, strict=True))
    )


def _changed(name: str, twin: BoardTwin, has_hold: bool, seed: int) -> BoardTwin:
    chip = twin.chip
    if name == "cds" and not has_hold:
        # The board has no hold yet, so that stage alone comes from the hardware tier's parts.
        hold = circuits.HARDWARE_PARTS.draw(chip.edge_count, seed)
        return twin.replace(**{key: getattr(hold, key) for key in _HOLD})
    if name in ("sdil_matched", "clean"):
        twin = twin.replace(source_resistance=twin.source_resistance[[0, 0]])
    if name == "sdil_matched":
        return twin.replace(threshold_offset=chip.threshold_offset[[0, 0]], device_gain=chip.device_gain[[0, 0]])
    if name == "clean":
        twin = twin.replace(chip=circuits.IDEAL_PARTS.draw(chip.edge_count), day_offsets=None)
    return twin.replace(deliveries=twin.deliveries * [1, 0, 1]) if name in ("sdil_aimed", "clean") else twin


def _train(
    name: str,
    calibration: Calibration,
    experiments: Sequence[Experiment],
    starts: Sequence[Floats],
    has_hold: bool,
    seed: int,
) -> Arrays:
    twins, errors = [calibration.twin, *calibration.alternatives], []
    correction = circuits.CONDITIONS[name.partition("_")[0]].correction
    for twin in twins[:1] if name in _IMAGINED else twins:
        board = _changed(name, twin, has_hold, seed)
        replays = circuits.replay(board, experiments, starts, correction=correction, seed=seed, threads=1)
        errors.append([each.error(run.outputs) for each, run in zip(experiments, replays, strict=True)])
    return {"errors": np.array(errors * (len(twins) // len(errors)))}
