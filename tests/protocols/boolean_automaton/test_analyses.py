from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from protocols.boolean_automaton import justify, read_text
from protocols.boolean_automaton.analyses import (
    ablation,
    construction,
    doubled_events,
    factors,
    hebbian,
    offsets,
    patterns,
    routing,
    saturation,
)
from protocols.boolean_automaton.model.text import as_text, held_out
from tests.protocols.boolean_automaton import reference


@pytest.fixture(scope="module")
def register(text):
    return construction.log_ratio_readout(construction.shift_register(text).run(text))[0]


def test_sign_and_mantissa_dynamics_match_the_reference(trace, weights, text):
    activations = {
        "sign_dynamics_bpc": (lambda z: np.where(z >= 0, 1.0, -1.0), -np.ones(128)),
        "zero_mantissa_bpc": (lambda z: np.sign(z) * 2 ** np.floor(np.log2(abs(np.tanh(z)))), None),
    }
    found = saturation.sign_dynamics(trace)
    for name, (activation, start) in activations.items():
        states = reference.run(weights, text, activation, start)
        assert found[name] == pytest.approx(reference.losses(weights, text, states).mean(), rel=1e-4)


def test_volatility_counts_flips_and_their_gaps(trace):
    changes = [np.flatnonzero(np.diff(unit[:-1] >= 0)) for unit in trace.states.T]
    found = saturation.volatility(trace)
    assert found["unit_flips"].tolist() == [len(steps) for steps in changes]
    assert found["volatile_units"] == sum(len(steps) > 50 for steps in changes)
    assert found["mean_dwell"] == pytest.approx(np.concatenate([np.diff(steps) for steps in changes]).mean())


def test_a_true_automaton_is_recognised(register, text):
    found = saturation.measure(register.run(text))
    assert found["margin_share_above_one"] > 0.95
    assert found["sensitivity"] == 120 / 128  # The last group feeds nothing.
    assert found["sign_dynamics_bpc"] == pytest.approx(register.run(text, start=-1).bpc(), abs=1e-3)


def test_a_readout_of_twenty_units_survives_the_top_twenty(register, text, rng):
    trace = register.replace(wy=register.wy * (np.arange(128) < 20)).run(text)
    found = ablation.measure(trace, rng)
    assert found["top_20_bpc"] == found["threshold_redux_bpc"] == trace.bpc() < found["random_20_bpc"]
    assert found["threshold_redux_parameters"] == 128 * 256 + 120 + 128 + 20 * 256 + 256


def test_shared_replays_match_one_replay_for_each_change(network, weights, rng):
    text = read_text(length=400)
    trace, replacements = network.run(text), offsets.other_bytes(text, rng)
    assert (replacements != text).all() and set(replacements) <= set(text)
    probes = np.arange(30, 399, 23)
    response = offsets.respond(trace, replacements, probes)
    for depth in (0, 1, 7, 30):
        replays = [np.r_[replacements[t - depth], text[t - depth + 1 : t + 1]] for t in probes]
        starts = trace.previous[probes - depth]
        states = np.array([reference.run(weights, x, state=h)[-1] for x, h in zip(replays, starts, strict=True)])
        before, after = reference.chances(weights, trace.states[probes]), reference.chances(weights, states)
        ratios = np.log2(before / after)
        assert_allclose(response.flips[depth], (states * trace.states[probes] < 0).mean(axis=0))
        assert_allclose(response.kl[depth], (before * ratios).sum(axis=1).mean(), atol=1e-5)
        assert_allclose(response.loss_change[depth], abs(ratios[np.arange(len(probes)), text[probes + 1]]), atol=1e-4)


def test_dominant_offsets_find_the_delays_of_a_shift_register(register, text, rng):
    found = offsets.measure(register.run(text), [register.scrambled(rng)], rng)
    assert found["unit_dominant_offset"].tolist() == [unit // 8 for unit in range(128)]
    assert found["deep_share"] == 5 / 16


def test_pmi_picks_out_the_pairs_that_were_counted():
    counted, text = as_text(b"ab" * 50), as_text(b"ab" * 15 + b"b")
    aligned = offsets.associated(counted, text, np.array([28, 29]))
    assert aligned[:, 0].all() and not aligned[:, 1].any()


def test_the_factor_map_explains_only_what_two_bytes_decide(register, text, rng):
    found = factors.measure(register.run(text), rng)
    for unit, score in enumerate(found["unit_factor_r2"]):
        assert (score > 1 - 1e-6) == (unit // 8 in factors.OFFSETS)
    assert found["factor_r2_shuffled"] < found["factor_r2"]


def test_held_out_factors_match_a_plain_table(trace, text):
    labels, values = patterns.classes(text, (1, 2), 2), trace.states[2:].astype(float)
    rows = [values[:90][labels[:90] == label] for label in labels[90:]]
    predicted = np.array([(seen if len(seen) else values[:90]).mean(axis=0) for seen in rows])
    expected = 1 - ((values[90:] - predicted) ** 2).mean(axis=0) / values[90:].var(axis=0)
    assert_allclose(factors.best_pairs([labels], values, slice(90), slice(90, None))[0], expected, atol=1e-12)


def test_hebbian_estimates_are_least_squares_and_find_a_shift_register(register, text):
    predicted = hebbian.predictions(register.run(text))
    assert predicted["wh"][8:].argmax(axis=1).tolist() == list(range(120))
    for name in ("wx", "wh", "wy"):
        assert np.sum(predicted[name] * (register.arrays()[name] - predicted[name])) == pytest.approx(0, abs=1e-6)


def test_a_justification_follows_the_register(register, text):
    trace = register.run(text)
    for reason in justify(trace, 100).reasons:
        negated = register.wy * np.where(np.arange(128) == reason.unit, -1, 1)
        change = register.replace(wy=negated).run(text).losses()[100] - trace.losses()[100]
        assert reason.loss_change == pytest.approx(change, abs=1e-5)
        assert [source.unit for source in reason.sources] == ([reason.unit - 8] if reason.unit >= 8 else [])
        assert (reason.origin and reason.origin.unit) == (reason.unit - 16 if reason.unit >= 16 else None)
        assert reason.drive == pytest.approx(reason.input_term + sum(source.term for source in reason.sources))
    assert not any(reason.sources for reason in justify(trace, 0).reasons)


def test_the_register_holds_the_hashes_of_the_last_sixteen_bytes(text):
    hashes = construction.hash_signs(8)
    assert hashes[:, 97].tolist() == [-1, -1, -1, -1, 1, -1, -1, 1]
    assert [len(np.unique(construction.hash_signs(bits), axis=1).T) for bits in (8, 16)] == [170, 253]
    state = construction.shift_register(text).run(text).states[40]
    assert_allclose(state.reshape(16, 8), hashes[:, text[40:24:-1]].T, atol=1e-3)


def test_descent_matches_plain_gradient_steps(register, text):
    trace, weights = register.run(text), {"wy": register.wy.astype(float), "by": register.by.astype(float)}
    states, targets = trace.states[16:-2], np.eye(256)[text[17:-1]]
    for rate in (0.5, 0.5, 0.15):
        errors = (reference.chances(weights, states) - targets) / len(states)
        weights = {"wy": weights["wy"] - rate * errors.T @ states, "by": weights["by"] - rate * errors.sum(axis=0)}
    found = construction.descend(register, trace, 3, 0.5, (1,))
    assert_allclose(found.wy, weights["wy"], atol=1e-6)
    assert_allclose(found.by, weights["by"], atol=1e-5)


@given(st.binary(min_size=40, max_size=200), st.lists(st.integers(1, 30), max_size=4, unique=True))
def test_tables_match_plain_counts_and_obey_the_entropy_identity(content, chosen):
    steps = range(max(chosen, default=0), len(content))
    contexts = [tuple(content[t - offset] for offset in chosen) for t in steps]
    seen, pairs = Counter(contexts), Counter(zip(contexts, content[steps.start :], strict=True))
    found = patterns.describe_table(as_text(content), chosen)
    assert found["patterns"] == len(pairs)
    assert found["bpc"] == pytest.approx(sum(n * np.log2(seen[c] / n) for (c, _), n in pairs.items()) / len(steps))
    assert found["identity_residual"] < 1e-12


def test_only_the_held_out_score_tells_memorised_noise_from_structure(rng):
    noise = rng.integers(0, 16, 600, dtype=np.uint8)
    found = patterns.measure(noise, rng)
    assert found["bpc"][-1] < 0.05 and found["held_out_bpc"][-1] > 4
    periodic = patterns.measure(np.tile(noise[:20], 30), rng)
    assert periodic["bpc"][1] == 0 and periodic["held_out_bpc"][-1] < 0.01


@pytest.mark.parametrize("length", [10, 11])
def test_held_out_predictions_start_in_the_second_half(length):
    assert held_out(np.arange(length - 1.0)) == np.mean(range(length // 2, length - 1))


def test_the_doubled_event_form_has_no_negative_strength_and_follows_the_network(network, trace, text):
    events, chances = doubled_events.EventModel.of(network), np.full(256, 0.5)
    assert min(strengths.min() for strengths in vars(events).values()) >= 0
    for symbol in text[:20]:
        chances = events.step(chances, symbol)
    assert_allclose(chances[:128] - chances[128:], trace.states[19], atol=1e-5)
    assert list(doubled_events.measure(network, text).values()) == pytest.approx([trace.bpc()] * 2, abs=1e-5)


def test_routing_finds_a_planted_hub_and_the_bytes_that_it_favours(network, text):
    wh, wy = 0 * network.wh, network.wy.copy()
    wh[:, 8], wy[[ord("w"), ord("<"), 255], 8] = 0.5, [5, -5, 9]
    planted = network.replace(wh=wh, wy=wy).run(text)
    found = routing.measure(planted, network.run(text), np.eye(128)[8])
    assert found["unit_source_share"] == pytest.approx(np.eye(128)[8] * 198 / 199)
    assert set(found["backbone_entries"][:, 1]) == {8} and found["scrambled_hub_share"] < 0.5
    assert (found["top_unit_promotes"][0, 0], found["top_unit_demotes"][0, 0]) == (ord("w"), ord("<"))


def test_synergy_is_one_bit_for_parity_and_minus_one_for_copies():
    bits = [1, *[0] * 9]
    for _ in range(1023 + 20):
        bits.append(bits[-7] ^ bits[-10])
    parity = dict(zip(patterns.OFFSET_PAIRS, patterns.synergies(as_text(bytes(bits))), strict=True))
    assert (parity[7, 10], parity[1, 2]) == pytest.approx((1, 0), abs=0.01)
    assert patterns.synergies(as_text(b"ab" * 100)) == pytest.approx([-1] * 435)


def test_the_inventory_and_hierarchy_count_what_the_text_holds(text, rng):
    content, found = text.tobytes(), patterns.measure(text, rng)
    assert found["inventory"] == [len({content[t - k : t + 1] for t in range(k, 200)}) for k in range(1, 13)]
    levels = patterns.hierarchy(found)
    assert [(level["contexts"], level["bpc"]) for level in (levels[0], levels[-1])] == [(1, 8), (200, 0)]
    assert levels[2]["contexts"] == len(set(content[: -found["added_offset"][1]]))
    for level in levels:
        assert level["context_entropy"] + level["context_boltzmann"] == pytest.approx(np.log2(level["positions"]))
