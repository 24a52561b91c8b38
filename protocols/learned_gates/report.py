"""The study's tables, results and report sections."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from analysis import Figure, Page, Seal, Section, Table, Verdict
from protocols.learned_gates import figures
from protocols.learned_gates.evaluation import Evaluation
from protocols.learned_gates.model.wirings import LABELS, MODELS, run_name

QUESTION = "Does a receiver read a hidden memory better if earlier replies steer its next measurement?"
_MEASURES = {"mse": "errors", "loss": "losses", "displacement": "displacements"}


def runs_frame(seal: Seal, evaluation: Evaluation, seeds: Sequence[int]) -> pd.DataFrame:
    rows = []
    for model in MODELS:
        for index, seed in enumerate(seeds):
            run = seal.runs[run_name(model, seed)]
            row = {"model": model, "seed": seed, "status": "ok", "selected_update": run.selected}
            row["validation_loss"] = run.trace.min()
            for name, by_model in evaluation.scores.items():
                row |= {f"{name}_{key}": getattr(by_model[model], of)[index].mean() for key, of in _MEASURES.items()}
            rows.append(row)
    return pd.DataFrame(rows)


def model_means(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.drop(columns=["seed", "status", "selected_update"]).groupby("model", sort=False).mean()


def results(seal: Seal, evaluation: Evaluation, runs: pd.DataFrame) -> dict[str, Any]:
    return {
        **model_means(runs).to_dict(),
        "zero_predictor_mse": evaluation.zero_mse,
        "comparisons": evaluation.comparisons,
        "ablation_ratios": evaluation.ablation_ratios,
        "validation_steps": next(iter(seal.runs.values())).steps,
        "validation_traces": {name: run.trace for name, run in seal.runs.items()},
    }


def answer(evaluation: Evaluation) -> str:
    def change(name: str, model: str) -> str:
        result = evaluation.comparisons[name][model]
        doubt = "" if result.difference.excludes_zero else ", which the interval does not resolve"
        return f"{abs(result.gain):.1%} {'lower' if result.gain >= 0 else 'higher'}{doubt}"

    return (
        "Against a fixed schedule, the adaptive receiver's mean squared error (MSE) is "
        f"{change('main', 'fixed')}. On a new kind of history it is {change('transfer', 'fixed')}. "
        f"Against a receiver that steers its threshold alone, it is {change('main', 'threshold_only')}."
    )


def _errors(evaluation: Evaluation, runs: pd.DataFrame) -> Section:
    means = model_means(runs)
    columns = {f"{name.capitalize()} MSE": 1e4 * means[f"{name}_mse"] for name in evaluation.scores}
    columns |= {f"{name.capitalize()} loss": means[f"{name}_loss"] for name in ("main", "transfer")}
    columns["Main displacement"] = 1e4 * means["main_displacement"]
    table = pd.DataFrame(columns).rename(index=LABELS).reset_index(names="Model")
    return Section(
        "Errors",
        [
            "A receiver estimates a memory of 12 values from eight noisy yes/no reads. Its gate weighs the values, and "
            "its threshold is what their sum is compared with. Adaptive steers both by earlier replies.",
            "Familiar and main share their histories, with trained and untrained kinds of question. Transfer has an "
            "untrained kind of history. Graded models hear more than a bit a read, and are references only.",
            Table("Mean squared error (×10⁻⁴), averaged over initialisations", table.iloc[:, :4], terminal=True),
            Table(
                "The loss, and the memory's squared displacement, of which only the last is ×10⁻⁴",
                table.drop(columns=table.columns[1:4]),
            ),
            Figure(
                "errors",
                "Error by model. Ticks are single initialisations.",
                partial(figures.draw_errors, evaluation),
                (7.0, 2.8),
            ),
            Figure(
                "differences",
                "The adaptive receiver's advantage, with 95% intervals over histories for these trained receivers.",
                partial(figures.draw_differences, evaluation),
                (7.0, 2.1),
            ),
        ],
    )


def sections(
    seal: Seal, evaluation: Evaluation, runs: pd.DataFrame, checks: Sequence[Verdict], page: str
) -> list[Section]:
    seeds = runs["seed"].unique().tolist()
    training = Figure(
        "training",
        "Validation loss of every run. Dots mark the checkpoints that were sealed.",
        partial(figures.draw_training, seal.runs, seeds),
    )
    integrity = pd.DataFrame(checks).set_axis(["Check", "Passes when", "Outcome", "Evidence"], axis=1)
    return [
        _errors(evaluation, runs),
        Section("Try a receiver", [Page(f"The sealed receivers of initialisation {seeds[0]}.", page, 600)]),
        Section("Training", [training, f"Sealed at {seal.sealed_at} under SHA-256 {seal.sha256}."]),
        Section("Integrity", [Table("The checks behind S1.", integrity)]),
    ]
