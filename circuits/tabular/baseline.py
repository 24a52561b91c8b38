"""The linear model that a circuit is held against."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from circuits.arrays import Floats
from circuits.tabular.inputs import Examples, InputMap
from circuits.tabular.selection import Folds

_PENALTIES = (0.03, 1.0, 30.0)


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Logistic or ridge regression on standardised features. Its penalty is chosen as a circuit's settings are."""

    inputs: InputMap
    estimator: Any
    validation_error: float

    def answers(self, features: Floats) -> NDArray[Any]:
        return self.estimator.predict(self.inputs.volts(features))


def fit_linear_model(examples: Examples, folds: Folds) -> LinearModel:
    inputs = InputMap.standardised(examples, [1.0])
    scaled = Examples(inputs.volts(examples.features), examples.labels, examples.classes)

    def fitted(rows: Examples, penalty: float) -> Any:
        if not rows.classes:
            return Ridge(penalty).fit(rows.features, rows.labels)
        estimator = LogisticRegression(C=1 / penalty, max_iter=300)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return estimator.fit(rows.features, rows.labels)

    def error(penalty: float) -> float:
        answers = [fitted(scaled[taught], penalty).predict(scaled.features[rows]) for taught, rows in folds]
        return float(scaled[np.concatenate([rows for _, rows in folds])].error(np.concatenate(answers)))

    least, penalty = min((error(each), each) for each in _PENALTIES)
    return LinearModel(inputs, fitted(scaled, penalty), least)
