"""What the calibrated board would do on its recorded tasks if each edge had a correction."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import circuits
from analysis import Bootstrap
from circuits import Experiment, Recording, Twin
from circuits.arrays import Floats
from protocols.board_twin.settings import Settings
from protocols.runner import Arrays, Runner, Unit

VARIANTS = {
    "raw": "The board as it is",
    "sdil": "SDIL, ideal subtraction",
    "cds": "CDS, real sample-and-hold",
    "sdil_matched": "SDIL, were the two copies matched",
    "clean": "No component error at all",
}


class Forecast(NamedTuple):
    seconds: Floats
    loss: str
    errors: dict[str, Floats]
    """For each variant, shape (tasks, checkpoints). NaN for a run that failed."""

    def results(self, seed: int) -> dict[str, Any]:
        """Mean final errors, with intervals over the tasks that every variant finished."""
        final = np.array([errors[:, -1] for errors in self.errors.values()])
        finished = np.isfinite(final).all(axis=0)
        results: dict[str, Any] = {"seconds": self.seconds[-1], "tasks": finished.sum(), "failed": (~finished).sum()}
        if finished.any():
            bootstrap, by_name = (
                Bootstrap(int(finished.sum()), seed=seed),
                dict(zip(self.errors, final[:, finished], strict=True)),
            )
            results["final_error"] = {name: bootstrap.mean(each) for name, each in by_name.items()}
            results["gain_over_raw"] = {
                name: bootstrap.difference(by_name["raw"], each) for name, each in by_name.items()
            }
        return results


def run_forecast(settings: Settings, runner: Runner, twin: Twin, fitted: Sequence[Recording]) -> Forecast:
    """Each distinct task once, from its recorded initial gates, under standard clamping."""
    model = min(fitted, key=lambda run: (run.alternates, run.clamp != "standard"))
    tasks = {(run.inputs.tobytes(), run.targets.tobytes()): run for run in fitted if run.loss == model.loss}.values()
    horizon = settings.forecast_seconds or max(run.steps[-1] * run.window for run in fitted)
    steps = np.unique(np.r_[0, np.geomspace(horizon / 3000, horizon, 36) / model.window].round())
    nudge = model.nudge if model.clamp == "standard" else 128 / 129
    changes = {"clamp": "standard", "nudge": nudge, "label": 0.0, "repeats": 1, "window": model.window, "steps": steps}
    experiments, starts = [run.varied(**changes) for run in tasks], [run.gates[0] for run in tasks]
    units = [
        Unit(
            f"forecast-{name}",
            partial(_train, *_variant(name, twin, settings.seed), experiments, starts, settings.seed),
        )
        for name in VARIANTS
    ]
    errors = [unit["errors"] for unit in runner.run("Forecasting", units)]
    return Forecast(steps * twin.exposure(experiments[0]), model.loss, dict(zip(VARIANTS, errors, strict=True)))


def _variant(name: str, twin: Twin, seed: int) -> tuple[Twin, circuits.Correction]:
    chip, edges = twin.chip, twin.chip.edge_count
    if name == "cds":
        # The board has no hold yet, so that stage alone comes from the hardware tier's parts.
        fitted = ("gain", "input_offset", "multiplier_offset", "threshold_offset", "device_gain")
        chip = dataclasses.replace(
            circuits.HARDWARE_PARTS.draw(edges, seed), **{key: getattr(chip, key) for key in fitted}
        )
    elif name == "sdil_matched":
        chip = dataclasses.replace(
            chip, threshold_offset=chip.threshold_offset[[0, 0]], device_gain=chip.device_gain[[0, 0]]
        )
    elif name == "clean":
        chip = circuits.IDEAL_PARTS.draw(edges)
    return twin.replace(chip=chip), circuits.CONDITIONS[name.removesuffix("_matched")].correction


def _train(
    twin: Twin, correction: circuits.Correction, experiments: Sequence[Experiment], starts: Sequence[Floats], seed: int
) -> Arrays:
    replays = circuits.replay(twin, experiments, starts, correction=correction, seed=seed, threads=1)
    return {"errors": np.array([each.error(run.outputs) for each, run in zip(experiments, replays, strict=True)])}
