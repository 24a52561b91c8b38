import numpy as np
import pytest

from analysis import Interval, paired_ratio, student_t


def test_at_each_bound_the_paired_difference_just_touches_zero():
    below, noise = np.random.default_rng(0).normal([[2], [0]], 1, (2, 10))
    above = 0.8 * below + 0.5 + 0.3 * noise
    ratio = paired_ratio(above, below)
    assert ratio.estimate == pytest.approx(above.mean() / below.mean())
    assert student_t(above - ratio.low * below).low == pytest.approx(0, abs=1e-12)
    assert student_t(above - ratio.high * below).high == pytest.approx(0, abs=1e-12)


def test_an_unresolved_denominator_leaves_it_unbounded_and_exact_proportion_leaves_no_doubt():
    assert paired_ratio([1, 2, 3], [-1, 0, 4]) == Interval(2, -np.inf, np.inf)
    assert paired_ratio([20, 22, 24], [10, 11, 12]) == Interval(2, 2, 2)
