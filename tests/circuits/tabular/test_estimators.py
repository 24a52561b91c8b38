import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.utils.estimator_checks import check_estimator

import circuits
from circuits import CircuitClassifier, CircuitRegressor, FitWarning, InputError

RINGS, SIDES = make_circles(300, noise=0.08, factor=0.5, random_state=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [CircuitClassifier, CircuitRegressor])
def test_scikit_learns_checks(kind):
    check_estimator(kind(epochs=8, signal=0.02, exposure=3e-4, n_jobs=1))


def test_curved_classes_get_diodes_and_survive_imperfect_parts_with_sdil():
    names = np.array(["outer", "inner"])[SIDES]
    fitted = CircuitClassifier(epochs=20, condition="sdil").fit(RINGS[:200] * [1e3, 1e-3] + 7, names[:200])
    assert fitted.best_params_["network"] == "diode" and fitted.validation_errors_["linear"] > 0.25
    unseen = RINGS[200:] * [1e3, 1e-3] + 7
    assert fitted.score(unseen, names[200:]) > 0.95
    outputs = circuits.predict(fitted.network_, fitted.gates_, fitted.source_volts(unseen), chip=fitted.chip_)
    np.testing.assert_array_equal(outputs[:, 0], fitted.decision_function(unseen))


def test_a_curve_gets_diodes_and_a_plane_does_not():
    bowl = CircuitRegressor(epochs=30).fit(RINGS, 500 + (RINGS**2).sum(axis=1))
    assert bowl.best_params_["network"] == "diode" and bowl.score(RINGS, 500 + (RINGS**2).sum(axis=1)) > 0.9
    assert CircuitRegressor(epochs=30).fit(RINGS, RINGS @ [2, -1]).best_params_["network"] == "linear"


@pytest.mark.filterwarnings("ignore::circuits.FitWarning")
@pytest.mark.parametrize("hidden", [[64], [10, 6]])
def test_a_diode_network_starts_with_no_curve_of_its_own(hidden):
    untaught = CircuitClassifier("diode", hidden=hidden, epochs=1, exposure=1e-30, signal=0.01).fit(RINGS, SIDES)
    assert np.abs(untaught.decision_function(RINGS)).max() < 1e-7 < np.ptp(untaught.gates_)


def test_a_fit_worse_than_a_linear_model_warns():
    with pytest.warns(FitWarning, match="worse than a linear model"):
        CircuitRegressor("diode", epochs=1, exposure=1e-9, signal=0.01).fit(RINGS, RINGS[:, 0])


def test_a_rare_category_keeps_its_sources_within_four_volts():
    rows = np.column_stack([RINGS, np.arange(300) == 0, np.ones(300)])
    volts = CircuitClassifier("diode", epochs=5, exposure=3e-5, signal=0.01).fit(rows, SIDES).source_volts(rows)
    assert np.abs(volts).max() == pytest.approx(4) and not volts[:, 6:].any()
    np.testing.assert_array_equal(volts[:, ::2], -volts[:, 1::2])


@pytest.mark.parametrize(
    "wrong",
    [{"network": "deep"}, {"hidden": 64}, {"epochs": 0}, {"signal": 0}, {"condition": "x"}, {"clamp": "overclamp"}],
)
def test_bad_parameters_are_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        CircuitClassifier(**wrong).fit(RINGS, SIDES)
