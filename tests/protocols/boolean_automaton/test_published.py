"""The published checkpoint on the first kibibyte of enwik9. CLLN_ENWIK names the folder that holds them."""

import os
from pathlib import Path

import numpy as np
import pytest

from protocols.boolean_automaton import Network, Recipe, justify, read_checkpoint, read_text, train, work
from protocols.boolean_automaton.analyses import construction, patterns

pytestmark = pytest.mark.skipif(not os.environ.get("CLLN_ENWIK"), reason="CLLN_ENWIK is not set")


@pytest.fixture(scope="module")
def enwik():
    return read_text(Path(os.environ["CLLN_ENWIK"], "enwik_1024.bin"))


@pytest.fixture(scope="module")
def published():
    return read_checkpoint(Path(os.environ["CLLN_ENWIK"], "sat_model.bin"))


def as_printed(found, expected):
    """`found`, rounded to the digits of each figure in `expected`."""
    return {name: f"{found[name]:.{len(figure.partition('.')[2])}f}" for name, figure in expected.items()}


def test_the_figures_of_the_checkpoint(published, enwik):
    found = work.analyse(published, enwik, (0, 0))
    found |= {"h20_flips": found["unit_flips"][20], "h8_knockout": found["unit_knockout_cost"][8]}
    found |= {
        f"{field}_ratio": found[f"{field}_leverage"] / found["mantissa_leverage"] for field in ("sign", "exponent")
    }
    reproduced = {
        "trained_bpc": "0.0792",
        "volatile_units": "128",
        "h20_flips": "667",
        "h8_knockout": "0.035",
        "top_20_share": "0.832",
        "top_30_share": "0.921",
        "top_50_share": "0.974",
        "bias_only_bpc": "6.66",
        "probed_peak_offset": "14",
        "probed_skip_gram_offset_share": "0.103",
        "hebbian_bh_r": "0.58",
        "log_ratio_wy_r": "0.54",
        "factor_r2": "0.837",
        "factor_units_explained": "120",
    }
    remeasured = {
        "mean_margin": "1.31",
        "margin_share_above_one": "0.476",
        "sign_dynamics_bpc": "12.84",
        "sign_readout_bpc": "0.129",
        "sensitivity": "2.84",
        "sign_ratio": "1425",
        "exponent_ratio": "238",
        "top_20_bpc": "1.41",
        "threshold_pruned_bpc": "5.71",
        "threshold_redux_bpc": "5.00",
        "hebbian_wh_r": "0.52",
        "hebbian_wh_sign_agreement_large": "0.947",
        "probed_pmi_alignment": "0.92",
    }
    assert as_printed(found, reproduced | remeasured) == reproduced | remeasured


def test_the_published_justification(published, enwik):
    reason = justify(published.run(enwik), 50).reasons[0]
    assert (reason.unit, round(reason.loss_change, 3)) == (99, 2.027)


def test_the_figures_of_the_text(enwik):
    found = patterns.measure(enwik, np.random.default_rng(0))
    assert (found["inventory"][:2], found["inventory"][-1], sum(found["inventory"])) == ([231, 341], 669, 6180)
    assert found["added_offset"][1:] == [1, 8, 20, 3, 27, 2, 12, 7]
    assert [(found["patterns"][count], round(found["bpc"][count], 3)) for count in (0, 1, 4, 8)] == [
        (52, 4.739),
        (231, 2.047),
        (712, 0.069),
        (834, 0.043),
    ]
    assert np.round(found["pattern_boltzmann"][:2], 3).tolist() == [5.261, 3.212]


def test_the_construction(enwik):
    found = construction.measure_in_sample(enwik)
    assert [round(found[f"{stage}_bpc"], 2) for stage in construction.STAGES] == [2.49, 1.45, 0.97, 0.48, 0.37, 0.51]
    assert (found["log_ratio_pseudocount"], found["log_ratio_gain"], found["pseudo_inverse_gain"]) == (2.5, 0.1, 16.5)
    assert round(construction.measure_held_out(enwik)["log_ratio_held_out_bpc"], 2) == 3.29


def test_fifty_epochs_only_reach_the_plateau(enwik):
    network, _ = train(Network.initial(np.random.default_rng(0)), enwik, Recipe(epochs=50))
    assert network.bpc(enwik) == pytest.approx(4.84, abs=0.01)


def test_adam_memorises_the_text(enwik):
    network, _ = train(Network.initial(np.random.default_rng(0)), enwik, Recipe("adam", 600, 0.001))
    assert network.bpc(enwik) < 0.1
