"""What the results folder holds besides the report: the test rows' answers, and all that `protocols.predict` reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from circuits import Dataset
from circuits.tabular.candidates import Candidate, output_names
from protocols.train.outcome import Comparison, Outcome
from protocols.train.problem import Problem


def predictions(problem: Problem, outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """The first seed's answer to each test row."""
    columns = {"label": problem.test.labels} | {outcome.condition: outcome.answers[0] for outcome in outcomes}
    if classes := problem.data.classes:
        columns = {name: np.array(classes, object)[codes] for name, codes in columns.items()}
    return pd.DataFrame({"row": problem.test_rows, **columns})


def inputs(data: Dataset, chosen: Candidate) -> pd.DataFrame:
    """For each source, how a new row sets its voltage."""
    network, numbers = chosen.network, dict(vars(chosen.inputs.suited_to(chosen.network)))
    features = numbers.pop("feature")
    return pd.DataFrame(
        {
            "feature": [data.feature_names[each] for each in features],
            "node": [network.label(node) for node in network.sources],
            **numbers,
            "column": [data.origins[each][0] for each in features],
            "category": [data.origins[each][1] for each in features],
        }
    )


def description(data: Dataset, comparison: Comparison) -> dict[str, Any]:
    """The results that say what the network's terminals stand for."""
    results = {
        "classes": data.classes,
        "features": data.feature_names,
        "origins": data.origins,
        "columns": data.columns,
        "label": data.label_name,
        "outputs": output_names(data.label_name, data.classes),
    }
    scales = {each.condition: comparison.chosen.label_scale(each.signal)._asdict() for each in comparison.outcomes}
    return results if data.classes else results | {"label_from_volts": scales}
