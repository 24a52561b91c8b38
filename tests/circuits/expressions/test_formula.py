import json
import math

import numba
import numpy as np
import pytest
import scipy.special

from circuits import InputError
from circuits.expressions.formula import Formula
from numba_kernels.compilation import OPTIONS
from numba_kernels.formulas import lane_function
from numba_kernels.lanes import LANES, vectors

FUNCTIONS = [
    lambda x, y: (x + 2 * y - 1) * x / (3 + y * y) + (-x) ** 3 + 1 / (y + 3) ** 2,
    lambda x, y: np.minimum(x, y) + np.maximum(abs(x), 0.4) + np.clip(y, -0.2, None) + np.clip(x, -np.inf, 0.1),
    lambda x, y: np.where((x > y) & ~(y < 0) | (x <= -0.5), x, y * y) + (x >= 0) * y + np.sign(x) + (x != y),
    lambda x, y: np.sqrt(np.maximum(x, 0)) + abs(y) ** 1.7 + 2.0**x + (x + 2) ** y,
    lambda x, y: np.exp(x) + np.expm1(y / 20) + np.log(x + 2) + np.log1p(y / 2) + np.tanh(x * y) + np.log10(y + 2),
    lambda x, y: np.sinh(x) + np.cosh(y) + np.arcsinh(x) + np.arctan(y) + np.tan(x) + np.floor(3 * x) * y,
    lambda x, y: np.logaddexp(0, 900 * x) + scipy.special.expit(-900 * y) + np.hypot(x, y) + np.arctanh(x / 2),
    lambda x, y: np.interp(x, [-0.5, 0, 0.7], [1, 3, 2]) + np.polyval([2, 0, -1], y) + np.heaviside(y, 0.5),
    lambda x, y: np.select([x < 0, x < 0.5], [y, x * y], 2) + np.piecewise(x, [x > 0, x > 0.5], [np.exp, 3, np.sin]),
    lambda x, y: np.round(x, 1) + x % 0.3 + y // 0.3 + np.cbrt(y) + np.interp(x, [0, 0.5], [1, 2], left=0, right=5),
    lambda x, y: (x > y).astype(float) * x,
    lambda x, y: np.tanh(np.asarray(x)) + y.clip(0, 0.5) + np.log(1 + np.exp(9 * x)) + np.log1p(np.exp(y)),
]
X, Y = np.random.default_rng(0).uniform(-1, 1, (2, 8 * LANES))


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_formula_and_its_derivatives_match_the_function(function):
    formula = Formula.from_data(json.loads(json.dumps(Formula.trace(function, "xy").to_data(), allow_nan=False)))
    np.testing.assert_allclose(formula(X, Y), function(X, Y), rtol=1e-12)
    for by, (dx, dy) in enumerate(1e-7 * np.eye(2)):
        expected = (function(X + dx, Y + dy) - function(X - dx, Y - dy)) / 2e-7
        np.testing.assert_allclose(formula.derivative(by)(X, Y), expected, rtol=1e-5, atol=1e-5)


def test_lane_code_matches_numpy():
    formula = Formula.trace(lambda x, y: tuple(function(x, y) for function in FUNCTIONS), "xy")
    evaluate = lane_function(formula.program)

    @numba.njit(**OPTIONS)
    def run(constants, x, y, out):
        for index in range(len(x) // LANES):
            results = evaluate(constants, (vectors(x)[index], vectors(y)[index]))
            for row in range(len(results)):
                vectors(out[row])[index] = results[row]

    found = np.zeros((len(FUNCTIONS), len(X)))
    run(formula.constants, X, Y, found)
    np.testing.assert_allclose(found, [function(X, Y) for function in FUNCTIONS], rtol=1e-12)


@pytest.mark.parametrize(
    ("function", "slope"),
    [
        (lambda x: np.maximum(x, 0) + np.minimum(x, 0), 1),
        (lambda x: np.maximum(0, x) + np.minimum(0, x), 1),
        (lambda x: np.maximum(x, 0) + np.log1p(np.exp(-abs(x))), 0.5),
        (lambda x: np.interp(x, [-1, 0, 1], [0, 2, 4]), 2),
        (lambda x: x * np.exp(np.sqrt(abs(x))), 1),
        (lambda x: np.maximum(x, 0) * np.sqrt(np.maximum(x, 0)), 0),
        (lambda x: abs(x) ** (x + 2), 0),
        (abs, 0),
    ],
)
def test_the_slope_at_a_tie(function, slope):
    assert Formula.trace(function, "x").derivative(0)(0.0) == pytest.approx(slope)


def test_an_augmented_assignment_leaves_other_names_alone():
    def function(x):
        y = x
        y *= 3
        y **= 2
        return x + y

    assert Formula.trace(function, "x")(2.0) == function(2.0)


def test_halves_round_as_in_numpy():
    halves = np.arange(-3.5, 4)
    np.testing.assert_array_equal(Formula.trace(np.rint, "x")(halves), np.rint(halves))


def test_constants_are_no_part_of_the_program():
    first, second = (Formula.trace(lambda x, gain=gain: gain * np.tanh(x / 0.1), "x") for gain in (2.0, 3.0))
    assert first != second and first.program == second.program


def test_degrees():
    assert Formula.trace(lambda g, v: np.where(g > 1, v / g, -v) * np.exp(g), "gv").degree(1) == 1
    assert Formula.trace(lambda g, v: v * v, "gv").degree(0) == 0
    assert Formula.trace(lambda g, v: v + np.sign(v), "gv").degree(1) == math.inf


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x if x > 0 else 0, "np.where"),
        (lambda x: max(x, 0), "np.maximum"),
        (lambda x: math.tanh(x), "np.tanh"),
        (lambda x: scipy.special.gamma(x), "calls gamma"),
        (lambda x: x * np.ones(3), "single real number"),
        (lambda x: None, "NoneType"),
        (lambda x: np.maximum(x, 0, out=x), "without out="),
        (lambda x: np.interp(x, [1, 0], [0, 1]), "do not rise"),
        (lambda: 0, r"<lambda>\(x\)"),
    ],
)
def test_what_cannot_be_traced_is_refused_with_its_cause(function, cause):
    with pytest.raises(InputError, match=cause):
        Formula.trace(function, "x")


@pytest.mark.parametrize("step", [["input", 1], ["exp", 0], ["system", 0], ["number"], ["number", "v(1)"]])
def test_malformed_data_is_refused(step):
    with pytest.raises(ValueError):
        Formula.from_data({"inputs": 1, "steps": [step], "outputs": [0]})
