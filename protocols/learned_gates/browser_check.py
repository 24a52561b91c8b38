"""Hold the page's JavaScript forward pass against the Python one."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from analysis import Gate, Verdict
from protocols.learned_gates.javascript import JavaScriptError, evaluate
from protocols.learned_gates.model.data import DataSet
from protocols.learned_gates.model.receiver import Receiver
from protocols.learned_gates.model.wirings import ABLATIONS, WIRINGS, initial_weights
from protocols.learned_gates.page import export_episodes, export_receiver

CHECK = Gate("browser", "JavaScript reproduces Python, refuses a ninth read, and is unchanged by questions.")
_TRAINED_TOLERANCES, _UNTRAINED_TOLERANCES = (1e-9, 1e-11), (1e-10, 1e-12)


@dataclass(frozen=True)
class _Case:
    name: str
    receiver: Receiver
    family: str
    tolerances: tuple[float, float]


def _cases(trained: Mapping[str, Receiver], seed: int, families: list[str]) -> Iterator[_Case]:
    for family in families:
        for name, receiver in trained.items():
            yield _Case(name, receiver, family, _TRAINED_TOLERANCES)
    for model, wiring in WIRINGS.items():
        untrained = Receiver(initial_weights(seed), wiring)
        yield _Case(f"untrained {model}", untrained, families[0], _UNTRAINED_TOLERANCES)
        for ablation in ABLATIONS:
            yield _Case(f"{ablation} {model}", untrained.ablated(ablation), families[0], _UNTRAINED_TOLERANCES)


def _disagreements(case: _Case, data: DataSet, result: Mapping[str, Any]) -> list[str]:
    episodes = data.episodes()
    readout = case.receiver.play(episodes)
    expected = {key: getattr(readout, key)[0] for key in ("gates", "thresholds", "replies", "estimates", "memory")}
    expected["answers"] = readout.ask(episodes.questions[0])[0]
    holds = {key: result[key] for key in ("refuses_extra_read", "unchanged")}
    for key, values in expected.items():
        found = np.array(result[key], float)
        holds[key] = found.shape == values.shape and np.allclose(found, values, *case.tolerances)
    return [f"{key} of {case.name}" for key, held in holds.items() if not held]


def check_browser(
    engine: Path | None, trained: Mapping[str, Receiver], seed: int, sets: Mapping[str, DataSet]
) -> Verdict:
    """Trained receivers on each set's first history, and untrained ones with and without each ablation."""
    if engine is None:
        return CHECK.skip("neither node nor chromium is on the PATH; install one and run the same command again")
    cases = list(_cases(trained, seed, list(sets)))
    episodes = {family: export_episodes(data)[0] for family, data in sets.items()}
    inputs = [export_receiver(case.receiver) | {"episode": episodes[case.family]} for case in cases]
    source = resources.files("protocols.learned_gates").joinpath("receiver.js").read_text(encoding="utf-8")
    try:
        results = evaluate(engine, source, f"{json.dumps(inputs)}.map((c) => replay(c.weights, c.wiring, c.episode))")
    except JavaScriptError as error:
        return CHECK.judge(False, str(error))
    faults = [
        fault
        for case, result in zip(cases, results, strict=True)
        for fault in _disagreements(case, sets[case.family], result)
    ]
    if faults:
        return CHECK.judge(False, f"{len(faults)} disagreements in {engine.name}: {', '.join(faults[:3])}")
    return CHECK.judge(True, f"{len(cases)} cases agree in {engine.name}")
