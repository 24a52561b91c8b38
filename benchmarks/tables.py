"""`protocols.train` with no options, beside a 64-unit perceptron and a linear model, on tables it was not tuned on.

Each table takes up to a minute. Name some to run only those.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from protocols.command import run_study
from protocols.predict.answers import write_answers
from protocols.predict.command import Options
from protocols.train.problem import pose
from protocols.train.settings import Settings

ROWS = 2000


def _shells():
    random = np.random.default_rng(1)
    directions, shell = random.normal(size=(ROWS, 4)), random.integers(0, 3, ROWS)
    radii = 1 + shell + random.normal(0, 0.2, ROWS)
    return directions * (radii / np.linalg.norm(directions, axis=1))[:, None], shell


def _chequers():
    points = np.random.default_rng(1).uniform(0, 3, (ROWS, 2))
    return points, points.astype(int).sum(axis=1) % 2


def _arm():
    """How far an arm of three links reaches."""
    random = np.random.default_rng(1)
    lengths, angles = random.uniform(0.5, 1, (ROWS, 3)), random.uniform(-2, 2, (ROWS, 3))
    reach = abs((lengths * np.exp(1j * angles.cumsum(axis=1))).sum(axis=1))
    return np.hstack([lengths, angles]), reach + random.normal(0, 0.05, ROWS)


TABLES = {
    "Two moons": lambda: datasets.make_moons(ROWS, noise=0.2, random_state=1),
    "Three shells": _shells,
    "Chequerboard": _chequers,
    "Breast cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
    "Wine": lambda: datasets.load_wine(return_X_y=True),
    "Friedman 2": lambda: datasets.make_friedman2(ROWS, noise=50, random_state=1),
    "Friedman 3": lambda: datasets.make_friedman3(ROWS, noise=0.05, random_state=1),
    "Robot arm": _arm,
    "Diabetes": lambda: datasets.load_diabetes(return_X_y=True),
}


def _perceptron(problem, seed):
    """Its score, once its training loss has stopped falling."""
    options = {"hidden_layer_sizes": [64], "max_iter": 3000, "tol": 1e-5, "n_iter_no_change": 20, "random_state": seed}
    if problem.data.classes:
        network = MLPClassifier(**options)
    else:
        network = TransformedTargetRegressor(MLPRegressor(**options), transformer=StandardScaler())
    model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), network)
    with warnings.catch_warnings(action="ignore"):
        model.fit(problem.training.features, problem.training.labels)
    return problem.score(model.predict(problem.test.features))


def compare(name, path, label="y"):
    settings = Settings(data=path, label=label, out=path.with_suffix(""), threads=1)
    started = time.process_time()
    results = run_study(settings).results
    trained = time.process_time()
    write_answers(Options(model=settings.out, data=path, out=settings.out / "answers.csv"))
    print(f"{name}: answered in {time.process_time() - trained:.2f} s", file=sys.stderr)
    problem = pose(settings)
    perceptron = np.mean([_perceptron(problem, seed) for seed in range(3)])
    scores = [results["linear_model"], perceptron, *results[problem.metric].values()]
    shown = [f"{score:.1%}" if problem.data.classes else f"{float(f'{score:.3g}'):,g}" for score in scores]
    rows = f"{len(problem.data.labels):,}"
    print("|", " | ".join([name, rows, *shown, results["network"], f"{trained - started:.0f} s"]), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or TABLES:
            features, labels = TABLES[name]()
            path = Path(folder, f"{name}.csv")
            pd.DataFrame(features).add_prefix("x").assign(y=labels).to_csv(path, index=False)
            compare(name, path)
