"""The report's words and tables."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from analysis import Figure, Section, Table, Verdict
from protocols.boolean_automaton import figures
from protocols.boolean_automaton.analyses import patterns, routing
from protocols.boolean_automaton.analyses.construction import STAGES
from protocols.boolean_automaton.gates import claims
from protocols.boolean_automaton.model.text import spell
from protocols.boolean_automaton.outcome import Outcome
from protocols.boolean_automaton.settings import Settings

_SCORES = {
    "trained_bpc": "Trained, in sample",
    "doubled_event_bpc": "The same in the doubled-event form",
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
_ROUTING = {
    "hub_share": "Share of steps at which the commonest unit is a source",
    "scrambled_hub_share": "The same with scrambled weights",
    "backbone_share": f"Share of all sources that the {routing.BACKBONE} commonest weights carry",
    "scrambled_backbone_share": "The same with scrambled weights",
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
_HIERARCHY = {
    "level": "Level",
    "positions": "Positions M",
    "contexts": "Contexts",
    "context_entropy": "H of contexts",
    "context_boltzmann": "⟨S⟩ of contexts",
    "patterns": "Patterns",
    "pattern_boltzmann": "⟨S⟩ of patterns",
    "bpc": "bpc",
    "shuffled_bpc": "Shuffled text",
    "held_out_bpc": "Held out, smoothed",
}

_SYMBOLS = (
    "The network's state is h = tanh(z), where z sums the input through the weights Wx, the last state through the "
    "recurrent weights Wh, and the biases bh. Wy reads it out. A margin is |z|, bpc is bits per character, r is a "
    "correlation, and KL is the divergence of the output in bits. The doubled-event form makes each unit a softmax "
    "over on and off, with no negative weight, and so computes the same."
)
QUESTION = "Do only the signs of a trained network's state matter, and can its weights be written down from the text?"


def answer(outcome: Outcome, verdicts: Sequence[Verdict]) -> str:
    def scores(key: str) -> str:
        means = sorted(arm[key].mean() for arm in outcome.arms.values())
        return f"{means[0]:.3g}" + f" to {means[-1]:.3g}" * (len(means) > 1)

    standings = [claim.standing(verdicts) for claim in claims(outcome.runs["condition"].unique())]
    return (
        f"On {outcome.origin}, trained networks cost {scores('trained_bpc')} bits per character, where byte "
        f"frequencies cost {outcome.unigram['bpc']:.3g}. Keeping only signs costs {scores('sign_dynamics_bpc')}, and "
        f"a network written down from the text costs {outcome.construction['log_ratio_bpc']:.3g}. Of "
        f"{len(standings)} claims, the run earns {standings.count('earned')}, fails to earn "
        f"{standings.count('not_earned')} and cannot judge {standings.count('not_evaluated')}."
    )


def explanation(outcome: Outcome) -> list[str]:
    opening, *reasons = outcome.justification.lines()
    return [f"{next(iter(outcome.networks))}: {opening}", *reasons]


def _spread(values: pd.Series) -> str:
    if values.isna().any():
        return "–"
    mean, low, high = (f"{x:,.0f}" if abs(x) >= 1000 else f"{x:.3g}" for x in values.agg(["mean", "min", "max"]))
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


def _roles(outcome: Outcome) -> Table:
    name, first = next(iter(outcome.networks.items()))
    top = first["top_units"]
    columns = {"Unit": top, "Knockout cost, bpc": first["unit_knockout_cost"][top]}
    for role in ("promotes", "demotes"):
        columns[role.title()] = [" ".join(spell(bytes([byte])) for byte in row) for row in first[f"top_unit_{role}"]]
    columns["Share of steps as a source"] = first["unit_source_share"][top]
    return Table(f"The top units of {name}, and the bytes that each favours when it is on.", pd.DataFrame(columns))


def _hierarchy(outcome: Outcome) -> Table:
    caption = (
        "The factoring hierarchy. Each level sorts the positions into finer contexts; the two controls choose their "
        "own offsets. With ⟨S⟩ the mean log class size, H = log₂ M − ⟨S⟩ and bpc = ⟨S⟩ of contexts − ⟨S⟩ of patterns "
        f"hold to {max(outcome.patterns['identity_residual']):.0e} bits."
    )
    frame = pd.DataFrame(patterns.hierarchy(outcome.patterns), columns=list(_HIERARCHY), dtype=object)
    return Table(caption, frame.rename(columns=_HIERARCHY))


def _text_counts(outcome: Outcome) -> Table:
    columns = {}
    for label, prefix in [("The text", ""), ("Shuffled text", "shuffled_")]:
        synergy = outcome.patterns[f"{prefix}synergy"]
        columns[label] = {
            "Distinct patterns of orders 1 to 12": f"{sum(outcome.patterns[f'{prefix}inventory']):,}",
            "Mean synergy of two offsets up to 30, bits": np.mean(synergy),
            "Highest synergy, bits": np.max(synergy),
            "Its offsets": "{} and {}".format(*patterns.OFFSET_PAIRS[np.argmax(synergy)]),
        }
    return Table("The pattern inventory, and synergy.", pd.DataFrame(columns).reset_index(names="Quantity"))


def sections(outcome: Outcome, settings: Settings) -> list[Section]:
    def figure(draw: Callable[..., None], caption: str, height: float = 2.7) -> Figure:
        label = f"{caption} Measured on {outcome.origin}."
        return Figure(draw.__name__, label, partial(draw, outcome), (7.0, height))

    table = partial(_by_arm, outcome)
    sparse = {
        f"{kind}_{epochs}_epochs_bpc": f"From scratch, {label}, {epochs} epochs, bpc"
        for epochs in settings.sparse_epochs
        for kind, label in [("sparse", "redux mask"), ("dense", "dense")]
    }
    curve = (
        []
        if settings.checkpoint
        else [figure(figures.training, "The loss in training. Bands span the seeds, here and below.")]
    )
    return [
        Section("Training", [_SYMBOLS, table("Bits per character", _SCORES), *curve]),
        Section(
            "Is the state Boolean?",
            [
                figure(
                    figures.boolean,
                    "Margins, with a line at 1; the effect of each bit of a state; sign changes of a unit.",
                ),
                table("Saturation", _SATURATION),
            ],
        ),
        Section(
            "What can be removed?",
            [
                figure(figures.removal, "Knockouts and pruning. Upright lines mark where the claims are judged."),
                table("Knockouts and pruning", _REMOVAL | sparse),
            ],
        ),
        Section(
            "How far back does it look?",
            [
                "A changed sign shows that a replaced byte still matters. It may be remembered, or the error may just "
                "have grown; scrambled weights show how far errors travel without learning.",
                figure(figures.depth, "One byte replaced by another of the text."),
                table("Dominant offsets", _DEPTH),
            ],
        ),
        Section(
            "What does each unit do?",
            [
                _roles(outcome),
                "Each step's justification names three sources for each of five units. A hub is a unit that is often "
                "a source, and the backbone is the recurrent weights that are named most often.",
                figure(figures.hubs, "Hubs, and the first network's backbone. Wider arrows are named more often.", 3),
                table("Hubs and the backbone", _ROUTING),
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
                figure(figures.tables, "Skip-grams, the factor map and synergy, with their controls."),
                table("The factor map, and alignment with pointwise mutual information (PMI)", _TABLE_FITS),
                _text_counts(outcome),
                _hierarchy(outcome),
            ],
        ),
        Section(
            "One prediction",
            ["Five units and three sources each are a cut-off; they are not shown to suffice.", *explanation(outcome)],
        ),
    ]
