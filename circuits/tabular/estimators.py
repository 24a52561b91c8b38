"""Circuits as scikit-learn estimators."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from operator import call
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from circuits import machine
from circuits.arrays import Floats
from circuits.checks import require_choice, require_count
from circuits.devices.base import Element
from circuits.devices.resistor import RESISTOR
from circuits.exceptions import ConvergenceError, FitWarning, InputError
from circuits.hardware.parts import PARTS, Parts
from circuits.learning.conditions import CONDITIONS
from circuits.network.graph import Network
from circuits.tabular.baseline import fit_linear_model
from circuits.tabular.candidates import Request, candidates, output_names
from circuits.tabular.inputs import Examples
from circuits.tabular.selection import Trials, best, tune, validation_folds

_AS_FLOATS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class _CircuitEstimator(BaseEstimator):
    def __init__(
        self,
        network: str | Network = "auto",
        *,
        hidden: Sequence[int] = (),
        element: Element | None = None,
        condition: str = "clean",
        parts: str | Parts = "board",
        clamp: str | None = None,
        epochs: int | None = None,
        exposure: float | None = None,
        signal: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.network = network
        self.hidden = hidden
        self.element = element
        self.condition = condition
        self.parts = parts
        self.clamp = clamp
        self.epochs = epochs
        self.exposure = exposure
        self.signal = signal
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _request(self) -> Request:
        require_choice("condition", self.condition, CONDITIONS)
        if not isinstance(self.parts, Parts):
            require_choice("parts", self.parts, PARTS)
        state = self.random_state
        return Request(
            **{name: getattr(self, name) for name in ("network", "hidden", "clamp", "epochs", "exposure", "signal")},
            element=self.element or RESISTOR,
            parts=self.parts if isinstance(self.parts, Parts) else PARTS[self.parts],
            seed=int(state if isinstance(state, Integral) else check_random_state(state).randint(2**31)),
        )

    def _run(self, trials: Trials) -> list[Any]:
        require_count("n_jobs", self.n_jobs or 0, -1024, 1024)
        with ThreadPoolExecutor(max(self.n_jobs or 0, 0) or machine.cores()) as pool:
            return list(pool.map(call, trials.values()))

    def _fit(self, examples: Examples, classes: Sequence[str]) -> Self:
        request = self._request()
        features = getattr(self, "feature_names_in_", [f"x{place}" for place in range(self.n_features_in_)])
        tried = candidates(request, examples, features, output_names("y", classes))
        folds = validation_folds(examples, request.seed)
        choices = tune([(each, self.condition) for each in tried], examples, folds, self._run, scored=True)
        choice = best(choices)
        training = choice.candidate.train(examples, None, self.condition, choice.signal, [(0, choice.exposure)])
        if training.status[0] != "ok":
            raise ConvergenceError(f"The training failed ({training.status[0]}). Try a shorter exposure.")
        self.network_, self.gates_, self.chip_ = training.network, training.gates[0], training.chip()
        self._model = choice.candidate.model(self.gates_, self.chip_, examples, choice.signal)
        self.best_params_ = {"network": choice.candidate.name, "signal": choice.signal, "exposure": choice.exposure}
        linear = fit_linear_model(examples, folds).validation_error
        self.validation_errors_ = {each.candidate.name: each.error for each in choices} | {"linear model": linear}
        if choice.error > linear + (0.01 if classes else 0.05 * linear + 1e-6 * examples.labels.var()):
            words = f"The {choice.candidate.name} network fits worse than a linear model"
            warnings.warn(f"{words}: its validation error is {choice.error:.3g}, against {linear:.3g}.", FitWarning, 3)
        return self

    def _features(self, rows: ArrayLike) -> Floats:
        check_is_fitted(self, "gates_")
        return validate_data(self, rows, reset=False, **_AS_FLOATS)

    def _outputs(self, rows: ArrayLike) -> Floats:
        features = self._features(rows)
        return self._model.outputs(features)

    def source_volts(self, X: ArrayLike) -> Floats:
        """What the rows `X`, shape (rows, features), put on the sources of `network_`: V, shape (rows, sources)."""
        features = self._features(X)
        return self._model.volts(features)


class CircuitClassifier(ClassifierMixin, _CircuitEstimator):
    """A circuit that learns classes by its local rule, as a scikit-learn classifier.

    Features are in their own units, and NaN stands for a missing one. `fit` chooses whatever is left as None on
    validation rows, as `python -m protocols.train` does, and then trains on all rows. It gives a `FitWarning` if a
    linear model is better on those rows: by a point of accuracy, or by 5% in squared error.

    Args:
        network: "linear", "diode", or "auto" for the better of the two. Or a `Network` with a source for each feature.
        hidden: The sizes of the hidden layers; by default one of 64 or 128 with diodes, and otherwise none.
        element: What the edges are made of; by default resistors. With another, no diode network is tried.
        condition: A name from `CONDITIONS`. "clean" has no component errors.
        parts: The component errors of the other conditions: `Parts`, or a name such as "board".
        clamp: "standard", "centred", "current" or "gradient"; by default centred with diodes, and otherwise standard.
        epochs: Passes over the rows.
        exposure: The length of a learning window in seconds. In a diode network it falls from there to zero.
        signal: V: the margin between classes, or half the range of a regression's targets.
        random_state: Keys the validation rows, the initial gates, the chip and the order of samples.
        n_jobs: How many trials run at once; by default, or if negative, one for each core.

    Attributes:
        network_: The chosen network.
        gates_: Its trained gates in V, shape (edges,).
        chip_: The chip that it trained on.
        best_params_: The chosen `network` by name, `signal` and `exposure`.
        validation_errors_: For each network tried, and for "linear model": the share of wrong answers, or the mean
            squared error.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the classes `y`, shape (rows,), from the features `X`, shape (rows, features)."""
        features, labels = validate_data(self, X, y, **_AS_FLOATS)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y holds one class, {self.classes_[0]}, but learning needs at least two.")
        return self._fit(Examples(features, codes, len(self.classes_)), [*map(str, self.classes_)])

    def decision_function(self, X: ArrayLike) -> Floats:
        """The outputs for the rows `X` in V, shape (rows, classes). Two classes have one, positive for the second."""
        outputs = self._outputs(X)
        return outputs[:, 0] if len(self.classes_) == 2 else outputs

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row of `X`, which has shape (rows, features)."""
        outputs = self._outputs(X)
        return self.classes_[self._model.answers(outputs)]


class CircuitRegressor(RegressorMixin, _CircuitEstimator):
    """A circuit that learns a quantity. Its arguments and attributes are as in `CircuitClassifier`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the quantities `y`, shape (rows,), from the features `X`, shape (rows, features)."""
        features, labels = validate_data(self, X, y, y_numeric=True, **_AS_FLOATS)
        return self._fit(Examples(features, labels.astype(float), 0), ())

    def predict(self, X: ArrayLike) -> Floats:
        """The quantity for each row of `X`, which has shape (rows, features), in the units of `y`."""
        outputs = self._outputs(X)
        return self._model.answers(outputs)
