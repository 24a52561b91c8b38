"""Errors of the sealed receivers on the test sets, and the paired comparisons between models."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np

from analysis import Bootstrap, Interval, Seal
from numba_kernels.learned_gates.layout import Array, Episodes
from protocols.learned_gates.model.data import evaluation_sets
from protocols.learned_gates.model.receiver import Receiver
from protocols.learned_gates.model.wirings import ABLATIONS, MODELS, run_name
from protocols.learned_gates.settings import Settings

_RESAMPLES = 2048
_SEALED_PACKAGES = (
    "analysis",
    "numba_kernels",
    "numba_kernels.learned_gates",
    "protocols",
    "protocols.learned_gates",
    "protocols.learned_gates.model",
)


def sealed_sources() -> dict[str, Path]:
    return {
        f"{package.replace('.', '/')}/{path.name}": path
        for package in _SEALED_PACKAGES
        for path in sorted(Path(str(resources.files(package))).iterdir())
        if path.suffix in (".py", ".js")
    }


@dataclass(frozen=True)
class Scores:
    """One model on one set. Each array has a row an initialisation and a column a history."""

    errors: Array
    losses: Array
    displacements: Array


@dataclass(frozen=True)
class Comparison:
    """A baseline against `adaptive`. `difference` is the baseline's MSE minus adaptive's, and `gain` its share."""

    difference: Interval
    gain: float
    wins: int
    initialisations: int
    baseline_loss: float
    adaptive_loss: float


@dataclass(frozen=True)
class Evaluation:
    """Each mapping is keyed by set first. `ablation_ratios` are adaptive's MSE over the zero predictor's."""

    scores: Mapping[str, Mapping[str, Scores]]
    zero_mse: Mapping[str, float]
    comparisons: Mapping[str, Mapping[str, Comparison]]
    ablation_ratios: Mapping[str, Mapping[str, float]]


def _score(receivers: list[Receiver], episodes: Episodes) -> Scores:
    readouts = (receiver.play(episodes) for receiver in receivers)
    values = np.array([(readout.errors, readout.losses, readout.displacements) for readout in readouts])
    return Scores(*values.reshape(len(receivers), 3, len(episodes.states), -1).mean(axis=-1).swapaxes(0, 1))


def compare(baseline: Scores, adaptive: Scores, bootstrap: Bootstrap) -> Comparison:
    difference = bootstrap.difference(baseline.errors.mean(axis=0), adaptive.errors.mean(axis=0))
    return Comparison(
        difference,
        gain=float(difference.estimate / baseline.errors.mean()),
        wins=int(np.sum(adaptive.errors.mean(axis=1) < baseline.errors.mean(axis=1))),
        initialisations=len(adaptive.errors),
        baseline_loss=float(baseline.losses.mean()),
        adaptive_loss=float(adaptive.losses.mean()),
    )


def evaluate(seal: Seal, settings: Settings) -> Evaluation:
    """The only code that draws held-out data, and only once the seal admits it."""
    seeds = settings.initialisations
    seal.admit([run_name(model, seed) for model in MODELS for seed in seeds], settings.protocol(), sealed_sources())
    receivers = {model: [Receiver.from_seal(seal, model, seed) for seed in seeds] for model in MODELS}
    scores, zero_mse, comparisons, ratios = {}, {}, {}, {}
    for name, data in evaluation_sets(settings.quick).items():
        episodes, bootstrap = data.episodes(), Bootstrap(data.count, _RESAMPLES, settings.seed)
        scores[name] = by_model = {model: _score(receivers[model], episodes) for model in MODELS}
        zero_mse[name] = float(np.mean((episodes.questions @ episodes.states[..., None]) ** 2))
        comparisons[name] = {model: compare(by_model[model], by_model["adaptive"], bootstrap) for model in MODELS[1:]}
        if name != "familiar":
            ablated = {kind: [receiver.ablated(kind) for receiver in receivers["adaptive"]] for kind in ABLATIONS}
            ratios[name] = {kind: _score(ablated[kind], episodes).errors.mean() / zero_mse[name] for kind in ablated}
    return Evaluation(scores, zero_mse, comparisons, ratios)
