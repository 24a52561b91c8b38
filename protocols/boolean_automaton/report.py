"""The report's words and tables."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import pandas as pd

from analysis import Figure, Section, Table, Verdict
from protocols.boolean_automaton import figures
from protocols.boolean_automaton.analyses.construction import STAGES
from protocols.boolean_automaton.outcome import Outcome
from protocols.boolean_automaton.settings import Settings

_SCORES = {
    "trained_bpc": "Trained, in sample",
    "first_half_bpc": "Trained on the first half, in sample",
    "held_out_bpc": "Trained on the first half, held out",
    "early_stopped_held_out_bpc": "Stopped early, held out",
    "early_stopped_epochs": "Epochs before the early stop",
}
_SATURATION = {
    "mean_abs_wh": "Mean |Wh|",
    "mean_margin": "Mean margin",
    "margin_share_above_one": "Share of margins above 1",
    "mantissa_perturbation": "Largest effect of last-bit rounding on z",
    "sign_dynamics_bpc": "Sign-only dynamics, bpc",
    "sign_dynamics_from_zero_bpc": "The same from a zero state",
    "sign_readout_bpc": "Sign-only readout, bpc",
    "zero_mantissa_bpc": "Zero-mantissa dynamics, bpc",
    "sensitivity": "Signs changed by one flip",
    **{f"{field}_leverage": f"KL for one {field} bit" for field in ("sign", "exponent", "mantissa")},
    **{f"{kind}_units": f"{kind.title()} units" for kind in ("frozen", "settled", "active", "volatile")},
    "mean_dwell": "Mean dwell, steps",
}
_REMOVAL = {
    "bias_only_bpc": "No units, bpc",
    "top_20_bpc": "Top 20 units, bpc",
    "random_20_bpc": "20 random units, bpc",
    **{f"top_{count}_share": f"Share of the gain kept by the top {count}" for count in (20, 30, 50)},
    "pruned_bpc": "Largest 36% of Wh, bpc",
    "random_pruned_bpc": "Random 36% of Wh, bpc",
    "redux_bpc": "Largest 36% and top 20 (redux), bpc",
    "threshold_pruned_bpc": "|Wh| ≥ 3, bpc",
    "threshold_redux_bpc": "|Wh| ≥ 3 and top 20, bpc",
    "parameters": "Weights in all",
    "top_20_parameters": "Weights left by the top 20",
    "pruned_parameters": "Weights left by the largest 36%",
    "redux_parameters": "Weights left by redux",
    "threshold_redux_parameters": "Weights left by |Wh| ≥ 3 and the top 20",
}
_DEPTH = {
    "deep_share": "Share of units with a dominant offset above 10",
    "scrambled_deep_share": "The same with scrambled weights",
    "peak_offset": "Commonest dominant offset (0 for none)",
    "probed_peak_offset": "The same by the published probes",
    "skip_gram_offset_share": "Share of sign changes at offsets 1, 3, 8 and 20",
    "probed_skip_gram_offset_share": "The same by the published probes",
}
_HEBBIAN = {
    **{
        f"{control}hebbian_{name.lower()}_r": f"{name}: r{note}"
        for name in ("Wh", "Wx", "Wy", "bh")
        for control, note in [("", ""), ("untrained_", ", untrained network"), ("scrambled_", ", scrambled weights")]
    },
    "log_ratio_wy_r": "Wy: r of the log-ratio estimate",
    "hebbian_wh_sign_agreement": "Wh: signs that agree",
    "hebbian_wh_sign_agreement_large": "The same where |Wh| ≥ 0.5",
    "hebbian_wh_sign_agreement_important": "The same where |Wh| ≥ 3",
    "hebbian_wh_r_important": "Wh: r where |Wh| ≥ 3",
}
_TABLE_FITS = {
    "factor_r2": "Factor map R²",
    "factor_r2_shuffled": "Factor map R², states shuffled in time",
    "factor_r2_held_out": "Factor map R², held out",
    "factor_units_explained": "Units with R² of 0.8 or more",
    "probed_pmi_alignment": "PMI alignment by the published probes",
    "pmi_alignment": "PMI alignment",
    "pmi_alignment_shuffled": "PMI alignment, effects shuffled in time",
    "pmi_alignment_held_out": "PMI alignment, held out",
}
_SKIP_GRAMS = {
    "added_offset": "Offset added",
    "patterns": "Patterns",
    "bpc": "bpc",
    "shuffled_bpc": "Shuffled text",
    "held_out_bpc": "Held out, smoothed",
}
_ENTROPIES = {
    "added_offset": "Offset added",
    "positions": "Positions M",
    "context_boltzmann": "⟨S⟩ of contexts",
    "pattern_boltzmann": "⟨S⟩ of patterns",
    "pattern_entropy": "H of patterns",
    "bpc": "H(Y|C)",
    "identity_residual": "Largest residual",
}


def headlines(outcome: Outcome, verdicts: Sequence[Verdict], explain: bool) -> list[str]:
    scores = ", ".join(f"{name} {arm['trained_bpc'].mean():.4f}" for name, arm in outcome.arms.items())
    lines = [
        f"Bits per character on {outcome.origin}: {scores}; log-ratio construction "
        f"{outcome.construction['log_ratio_bpc']:.3f}; eight-offset patterns {outcome.patterns['bpc'][-1]:.3f}; "
        f"byte frequencies {outcome.unigram['bpc']:.3f}."
    ]
    judged = [verdict.outcome for verdict in verdicts if verdict.outcome != "not_evaluated"]
    if judged:
        lines.append(f"Of the {len(judged)} gates judged, {judged.count('fail')} fail.")
    else:
        lines.append("No gate is judged on fewer than three seeds; the evidence shows what this run measured.")
    return [*lines, *_explanation(outcome)] if explain else lines


def _explanation(outcome: Outcome) -> list[str]:
    opening, *reasons = outcome.justification.lines()
    return [f"{next(iter(outcome.networks))}: {opening}", *reasons]


def _spread(values: pd.Series) -> str:
    if values.isna().any():
        return "–"
    mean, low, high = (f"{x:,.0f}" if abs(x) >= 1000 else f"{x:.4g}" for x in values.agg(["mean", "min", "max"]))
    return mean if low == high else f"{mean} ({low} to {high})"


def _by_arm(outcome: Outcome, caption: str, labels: Mapping[str, str]) -> Table:
    rows = [
        {"Quantity": label} | {name: _spread(pd.Series(arm[key])) for name, arm in outcome.arms.items()}
        for key, label in labels.items()
        if key in outcome.runs
    ]
    note = " Mean over seeds, with their range." if len(outcome.networks) > len(outcome.arms) else ""
    return Table(f"{caption}, on {outcome.origin}.{note}", pd.DataFrame(rows))


def _construction_table(outcome: Outcome) -> Table:
    built = outcome.construction
    rows = [(label, float(built[f"{key}_bpc"]), float(built[f"{key}_held_out_bpc"])) for key, label in STAGES.items()]
    rows.append(("Byte frequencies alone", outcome.unigram["bpc"], outcome.unigram["held_out_bpc"]))
    caption = (
        f"Bits per character of the shift register. In sample, a grid search chose α = "
        f"{built['log_ratio_pseudocount']:g} and γ = {built['log_ratio_gain']:g} for the log-ratio, and γ = "
        f"{built['pseudo_inverse_gain']:g} for the pseudo-inverse, so these are optimised too."
    )
    return Table(caption, pd.DataFrame(rows, columns=["Readout", "In sample", "Held out"]))


def _pattern_table(outcome: Outcome, caption: str, labels: Mapping[str, str]) -> Table:
    frame = pd.DataFrame(outcome.patterns).astype({"added_offset": object}).replace({"added_offset": {0: "none"}})
    return Table(caption, frame[list(labels)].rename(columns=labels))


def sections(outcome: Outcome, settings: Settings) -> list[Section]:
    def figure(draw: Callable[..., None], caption: str, height: float = 2.7) -> Figure:
        label = f"{caption} {', '.join(outcome.arms)} on {outcome.origin}."
        return Figure(draw.__name__, label, partial(draw, outcome), (7.0, height))

    table = partial(_by_arm, outcome)
    sparse = {
        f"{kind}_{epochs}_epochs_bpc": f"From scratch, {label}, {epochs} epochs, bpc"
        for epochs in settings.sparse_epochs
        for kind, label in [("sparse", "redux mask"), ("dense", "dense")]
    }
    curve = [] if settings.checkpoint else [figure(figures.training, "Bands span the seeds, here and below.")]
    return [
        Section("Training", [table("Bits per character", _SCORES), *curve]),
        Section(
            "Is the state Boolean?",
            [figure(figures.boolean, "Margins, bit leverage and volatility."), table("Saturation", _SATURATION)],
        ),
        Section(
            "What can be removed?",
            [
                figure(figures.removal, "Dashed lines keep as many at random. Thin lines mark the gates."),
                table("Knockouts and pruning", _REMOVAL | sparse),
            ],
        ),
        Section(
            "How far back does it look?",
            [
                "A changed sign shows that a replaced byte still matters. It may be remembered, or the error may just "
                "have grown; scrambled weights show how far errors travel without learning.",
                figure(figures.depth, "One byte replaced by another of the text. Dashed lines: scrambled weights."),
                table("Dominant offsets", _DEPTH),
            ],
        ),
        Section(
            "Are the weights Hebbian?",
            [
                "The estimates use states that the weights themselves produce, so some correlation comes free.",
                table("Hebbian estimates against the weights", _HEBBIAN),
                figure(figures.blends, "One array at a time blended with its Hebbian estimate."),
            ],
        ),
        Section(
            "Does construction beat training?",
            [
                "Held-out scores come from the second half of the text, with all fitting and tuning on the first.",
                figure(figures.contest, "Grey bars are constructions, and dots are seeds.", 3.5),
                _construction_table(outcome),
            ],
        ),
        Section(
            "Tables of the text",
            [
                "A table with nearly as many rows as the text has bytes fits anything, as the shuffled scores show.",
                figure(figures.tables, "Skip-grams and the factor map with their controls."),
                table("Factor map and PMI", _TABLE_FITS),
                _pattern_table(outcome, "Skip-grams. The two controls choose their own offsets.", _SKIP_GRAMS),
                _pattern_table(
                    outcome,
                    "The identities H = log₂ M − ⟨S⟩ and H(Y|C) = ⟨S⟩ of contexts − ⟨S⟩ of patterns.",
                    _ENTROPIES,
                ),
            ],
        ),
        Section(
            "One prediction",
            ["Five units and three sources each are a cut-off; they are not shown to suffice.", *_explanation(outcome)],
        ),
    ]
