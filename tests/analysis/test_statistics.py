import numpy as np
import pytest
from scipy import stats

from analysis import Bootstrap, Claim, Gate, Series, compare_scaling, fit_slope, is_saturated, student_t
from circuits import InputError

SIZES = np.array([32, 128, 512, 2048])
BOOTSTRAP = Bootstrap(40, 2000)


def test_the_paired_bootstrap_is_scipys_percentile_interval_widened():
    first, second = np.random.default_rng(1).exponential(size=(2, 40))
    theirs = stats.bootstrap((first - second,), np.mean, method="percentile", n_resamples=10_000, rng=0)
    ours = Bootstrap(40, seed=0).difference(first, second)
    widening = np.sqrt(40 / 39) * stats.t.ppf(0.975, 39) / stats.norm.ppf(0.975)
    expected = ours.estimate + widening * (np.array(theirs.confidence_interval) - ours.estimate)
    assert (ours.low, ours.high) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("clusters", [4, 5, 8, 40])
def test_intervals_cover_within_two_points_of_95_percent(clusters):
    bootstrap, samples = Bootstrap(clusters, 2000), np.random.default_rng(2).normal(size=(2000, clusters))
    assert 0.03 < np.mean([bootstrap.mean(sample).excludes_zero for sample in samples]) < 0.07


def test_an_absent_interval_is_never_read_as_no_difference():
    few = Bootstrap(3).mean([1.0, 2.0, 3.0])
    undefined = BOOTSTRAP.interval(np.log, np.linspace(-1, 1.1, 40))
    for interval in (few, undefined):
        assert f"{interval}".endswith("(no interval)")
        assert Gate("A", "").judge(interval.low > 0, "", rests_on=[interval]).outcome == "not_evaluated"
        with pytest.raises(InputError, match="no interval"):
            _ = interval.excludes_zero
    ours, theirs = (Series(name, np.arange(1.0, 13).reshape(4, 3)) for name in "ab")
    assert compare_scaling(SIZES, ours, theirs, Bootstrap(3), "exponent").finding == "no_claim"


def test_students_t_agrees_with_scipy():
    sample = [0.379, 0.317, 0.333]
    ours = student_t(sample)
    assert (ours.low, ours.high) == pytest.approx(tuple(stats.ttest_1samp(sample, 0).confidence_interval()))
    assert not student_t([1.0]).excludes_zero


@pytest.mark.parametrize("sample", [np.ones(39), np.full(40, np.nan)])
def test_unusable_samples_are_refused(sample):
    with pytest.raises(InputError):
        BOOTSTRAP.mean(sample)


def power_law(name, exponent, saturated=False):
    noise = np.random.default_rng(len(name)).lognormal(0, 0.02, (4, 40))
    return Series(name, SIZES[:, None] ** exponent * noise / noise.mean(axis=1, keepdims=True), saturated=saturated)


def test_a_slope_is_recovered():
    assert fit_slope(SIZES, power_law("a", 0.7), BOOTSTRAP).estimate == pytest.approx(0.7)


@pytest.mark.parametrize(("means", "where"), [([0, 0, 0, 0], "every size"), ([0, -0.1, 0.1, 0.2], "2 of 4 sizes")])
def test_a_series_at_its_floor_gets_no_slope_and_no_percentage(means, where):
    floored = Series("sdil", np.outer(means, np.ones(40)), 1 / 320)
    found = compare_scaling(SIZES, floored, power_law("raw", 1), BOOTSTRAP, "growth")
    assert (found.finding, found.slope, found.difference, found.relative_change) == ("at_floor", None, None, None)
    assert found.wording == f"sdil stayed at zero at {where}, so there is no growth to compare."


@pytest.mark.parametrize(
    ("ours", "theirs", "finding", "wording"),
    [
        ((1.0,), (2.0,), "lower", "sdil has a lower exponent than raw, by 50%."),
        ((3.0,), (2.0,), "higher", "sdil has a higher exponent than raw, by 50%."),
        ((1.0,), (1.0,), "unresolved", "No resolved difference in scaling rate between sdil and raw (exponent)."),
        ((1.0,), (0.0,), "higher", "by 1.00 in slope."),
        ((1.0,), (2.0, True), "lower", "by 50%. The gap is a lower bound, since raw is saturated."),
        ((2.0, True), (1.0,), "higher", "by 100%. The gap is a lower bound, since sdil is saturated."),
        ((1.0, True), (2.0,), "no_claim", "sdil has the lower slope but is saturated, which flattens it."),
        ((2.0,), (1.0, True), "no_claim", "raw has the lower slope but is saturated, which flattens it."),
    ],
)
def test_each_wording(ours, theirs, finding, wording):
    comparison = compare_scaling(SIZES, power_law("sdil", *ours), power_law("raw", *theirs), BOOTSTRAP, "exponent")
    assert comparison.finding == finding
    assert comparison.wording.endswith(wording)


def test_saturation_starts_above_its_thresholds():
    assert not is_saturated([0.1, 0.5], [0.4, 0.1])
    assert is_saturated([0.1, 0.51], [0, 0]) and is_saturated([0, 0], [0.41, 0.1])


def test_a_claim_needs_all_its_gates_to_pass():
    verdicts = [Gate("A", "").judge(True, ""), Gate("B", "").judge(False, ""), Gate("C", "").skip("")]
    standings = [Claim("", tuple(gates)).standing(verdicts) for gates in ("A", "ABC", "AC", "")]
    assert standings == ["earned", "not_earned", "not_evaluated", "not_evaluated"]
