import numpy as np
import pytest
from scipy import stats

from analysis import Bootstrap, Claim, Gate, Series, compare_scaling, fit_slope, is_saturated, student_t
from circuits import InputError

SIZES = np.array([32, 128, 512, 2048])
BOOTSTRAP = Bootstrap(40, 2000)


def test_the_paired_bootstrap_agrees_with_scipy():
    first, second = np.random.default_rng(1).exponential(size=(2, 40))
    theirs = stats.bootstrap(
        (first, second),
        lambda a, b, axis: np.mean(a - b, axis),
        paired=True,
        method="percentile",
        n_resamples=10_000,
        rng=0,
    )
    ours = Bootstrap(40, seed=0).difference(first, second)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), abs=1e-12)


def test_clustered_intervals_have_their_nominal_coverage():
    random = np.random.default_rng(2)
    samples = 1 + random.normal(size=(1000, 40, 1)) + 0.3 * random.normal(size=(1000, 40, 3))
    intervals = [BOOTSTRAP.mean(sample.mean(axis=1)) for sample in samples]
    assert 0.92 < np.mean([each.low < 1 < each.high for each in intervals]) < 0.97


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


def test_a_slope_is_recovered_and_a_constant_has_none():
    assert fit_slope(SIZES, power_law("a", 0.7), BOOTSTRAP).estimate == pytest.approx(0.7)
    assert not fit_slope(SIZES, Series("zero", np.zeros((4, 40)), 1 / 320), BOOTSTRAP).excludes_zero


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
    needs = [("A",), ("A", "B"), ("A", "C"), ()]
    assert [Claim("", gates).is_earned(verdicts) for gates in needs] == [True, False, False, False]
