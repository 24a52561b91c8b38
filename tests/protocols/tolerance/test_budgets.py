import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import Bootstrap
from protocols.tolerance.budgets import Limit, find_budget, fit_exponent
from protocols.tolerance.imperfections import IMPERFECTIONS
from protocols.tolerance.report import budget_text

LEVELS = [0, 0.001, 0.01, 0.1]
BOOTSTRAP = Bootstrap(40, resamples=400)


def budget(*losses):
    return find_budget(LEVELS, np.tile(np.array(losses, float)[:, None], 40), 0.05, BOOTSTRAP)


@pytest.mark.parametrize(
    ("losses", "kind", "level", "passing", "text"),
    [
        ((0, 0, 0, 0.1), "within", 0.01 * 10**0.5, 3, "3.2"),
        ((0, 0, 0.05, 1), "within", 0.01, 3, "1"),
        ((0, 0, 0.2, 0), "within", 0.001 * 10**0.25, 2, "0.18"),
        ((0, 0, 0, 0.05), "at_least", 0.1, 4, "at least 10"),
        ((0, 0.3, 1, 1), "below", 0.001, 1, "under 0.1"),
        ((0.06, 0, 0, 0), "none", None, 0, "no budget"),
    ],
)
def test_a_budget_is_the_first_crossing_or_a_bound(losses, kind, level, passing, text):
    found = budget(*losses)
    assert (found.estimate.kind, found.passing_levels) == (kind, passing)
    assert found.estimate.level == pytest.approx(level)
    assert budget_text(IMPERFECTIONS["gain"], found).split(" (")[0] == text


def test_a_sweep_that_collapsed_at_once_has_no_budget():
    assert find_budget([0], np.ones((1, 40)), 0.05, BOOTSTRAP).high == Limit("none", None)


def test_an_interval_may_leave_the_range_on_both_sides():
    losses = np.zeros((4, 40))
    losses[:, :2] = 1
    assert budget_text(IMPERFECTIONS["gain"], find_budget(LEVELS, losses, 0.05, BOOTSTRAP)) == "at least 10 (uncertain)"


@given(st.integers(0, 1000))
def test_the_interval_matches_a_plain_bootstrap(seed):
    levels = [0, *np.geomspace(1e-3, 1e3, 13)]
    breaks_at = np.exp(np.random.default_rng(seed).normal(size=40))
    losses = np.greater.outer(levels, breaks_at).astype(float)
    plain = []
    for tasks in np.random.default_rng(0).integers(0, 40, (400, 40)):
        means = losses.mean(axis=1) + 1.045153 * (losses[:, tasks] - losses).mean(axis=1)  # Widened for 40 tasks.
        first = next(index for index, mean in enumerate(means) if mean > 0.05)
        plain.append(np.interp(0.05, means[first - 1 : first + 1], np.log(levels[first - 1 : first + 1])))
    found = find_budget(levels, losses, 0.05, BOOTSTRAP)
    assert [found.low.level, found.high.level] == pytest.approx(np.exp(np.sort(plain)[[9, -10]]), rel=1e-4)


def exponent(budgets):
    levels = np.geomspace(1e-5, 1, 11)
    losses = {side: np.array([0, *(0.05 + 0.01 * np.log(levels / each))]) for side, each in budgets.items()}
    by_side = {side: ([0, *levels], np.tile(each[:, None], 40)) for side, each in losses.items()}
    return fit_exponent(by_side, 0.05, BOOTSTRAP)


def test_the_exponent_of_a_power_law_is_recovered():
    found = exponent({side: (2 * side**2) ** -1.5 for side in (4, 8, 12)})
    assert found.kind == "within"
    assert [found.slope.estimate, found.slope.low, found.slope.high] == pytest.approx([-1.5] * 3)


def test_a_bounded_budget_bounds_the_exponent():
    falling, rising = exponent({4: 50, 8: 0.25}), exponent({4: 0.25, 8: 50})
    assert (falling.kind, falling.slope.estimate, falling.slope.low) == ("below", pytest.approx(-1), -np.inf)
    assert (rising.kind, rising.slope.estimate, rising.slope.high) == ("at_least", pytest.approx(1), np.inf)
    assert exponent({4: 4e-5, 8: 1e-7}).slope.high == pytest.approx(-1)
    assert exponent({4: 50, 8: 50}) is None
    assert exponent({4: 0.1}) is None
