"""How Boolean the state is: margins, sign-only dynamics, the leverage of each bit, and volatility."""

from typing import Any

import numpy as np

from numba_kernels.boolean_automaton.recurrence import SIGN, ZERO_MANTISSA
from protocols.boolean_automaton.model.network import Floats, Trace, divergence, signs

PROBE = 42
MARGIN_EDGES = np.logspace(-3, 3, 49)
# Toggling bit 30 of a state overflows.
BITS = (*range(30), 31)
_MOST_FLIPS = {"frozen": 0, "settled": 5, "active": 50, "volatile": np.inf}


def margins(trace: Trace) -> dict[str, Any]:
    sizes = abs(trace.drives)
    couplings = abs(trace.network.wh)
    rounding = 2.0**-23 * couplings.sum(axis=1).max()
    counts, _ = np.histogram(sizes.clip(MARGIN_EDGES[0], MARGIN_EDGES[-1]), MARGIN_EDGES)
    return {
        "mean_margin": sizes.mean(dtype=float),
        "margin_share_above_one": (sizes > 1).mean(),
        "margin_histogram": counts / sizes.size,
        "mantissa_perturbation": rounding,
        "margin_share_within_perturbation": (sizes <= rounding).mean(),
        "mean_abs_wh": couplings.mean(),
        "max_abs_wh": couplings.max(),
    }


def sign_dynamics(trace: Trace) -> dict[str, Any]:
    network, text = trace.network, trace.text
    automaton = network.run(text, SIGN, start=-1)
    flipped = automaton.states[PROBE] * (1 - 2 * np.eye(network.units, dtype=np.float32))
    changed = signs(network.step(flipped, text[PROBE + 1])) != automaton.states[PROBE + 1]
    return {
        "sign_dynamics_bpc": automaton.bpc(),
        # A start of all −1 can put an oscillating network out of phase.
        "sign_dynamics_from_zero_bpc": network.run(text, SIGN).bpc(),
        "sign_readout_bpc": network.losses(signs(trace.states), text[1:]).mean(),
        "zero_mantissa_bpc": network.run(text, ZERO_MANTISSA).bpc(),
        "sensitivity": changed.sum(axis=1).mean(),
    }


def bit_leverage(trace: Trace) -> dict[str, Any]:
    """The mean output KL from toggling one bit of one unit's state."""
    network, state = trace.network, trace.states[PROBE]
    toggles = np.array(BITS, np.uint32)[:, None, None]
    toggled = (state.view(np.uint32) ^ (np.eye(network.units, dtype=np.uint32) << toggles)).view(np.float32)
    by_bit = divergence(network.log_chances(state.astype(float)), network.log_chances(toggled.astype(float)))
    leverage: Floats = by_bit.mean(axis=1)
    return {
        "leverage_by_bit": leverage,
        "mantissa_leverage": leverage[:23].mean(),
        "exponent_leverage": leverage[23:30].mean(),
        "sign_leverage": leverage[-1],
    }


def volatility(trace: Trace) -> dict[str, Any]:
    """Sign changes among the states that make a prediction."""
    changes = np.diff(trace.states[:-1] >= 0, axis=0)
    flips = changes.sum(axis=0)
    spans = len(changes) - 1 - changes[::-1].argmax(axis=0) - changes.argmax(axis=0)
    gaps = np.maximum(flips - 1, 0).sum()
    kinds = np.bincount(np.searchsorted(list(_MOST_FLIPS.values()), flips), minlength=len(_MOST_FLIPS))
    return {
        "unit_flips": flips,
        "mean_dwell": spans[flips > 0].sum() / gaps if gaps else np.nan,
        **{f"{name}_units": count for name, count in zip(_MOST_FLIPS, kinds, strict=True)},
    }


def measure(trace: Trace) -> dict[str, Any]:
    return margins(trace) | sign_dynamics(trace) | bit_leverage(trace) | volatility(trace)
