"""Train or load the networks, analyse each, and judge the gates."""

import hashlib
from functools import partial
from typing import Any

from analysis import Findings
from protocols.boolean_automaton import gates, report, work
from protocols.boolean_automaton.analyses import construction, patterns
from protocols.boolean_automaton.model.checkpoints import checkpoint_bytes, read_checkpoint
from protocols.boolean_automaton.model.justification import justify
from protocols.boolean_automaton.model.network import Network
from protocols.boolean_automaton.model.text import Text, read_text, unigram_scores
from protocols.boolean_automaton.model.training import Recipe
from protocols.boolean_automaton.outcome import Outcome
from protocols.boolean_automaton.settings import Settings
from protocols.runner import Runner, Unit

Records = dict[str, dict[str, Any]]

_PUBLISHED_POSITION = 50
# About how many training epochs these take, for the progress bar.
_ANALYSIS_COST, _CONSTRUCTION_COST = 200, 400


def _recipe(settings: Settings, condition: str) -> Recipe:
    return Recipe("sgd" if condition == "sgd" else "adam", settings.epochs, getattr(settings, f"{condition}_rate"))


def _train(settings: Settings, runner: Runner, text: Text) -> tuple[dict[str, Network], Records]:
    plan = {f"{arm}-{seed}": (arm, seed) for arm in settings.conditions for seed in range(settings.seeds)}
    runner.folder.expect(*(f"checkpoints/{name}.npz" for name in plan))
    units = [
        Unit(f"{kind}-{name}", partial(job, text, _recipe(settings, condition), (settings.seed, seed)), cost)
        for name, (condition, seed) in plan.items()
        for kind, job, cost in [("train", work.train_on_text, 1.0), ("split", work.train_on_first_half, 1.2)]
    ]
    done = runner.run("Training", units)
    networks, records = {}, {}
    for (name, (condition, seed)), trained, split in zip(plan.items(), done[::2], done[1::2], strict=True):
        networks[name] = Network.from_arrays(trained)
        records[name] = {"condition": condition, "seed": seed, "training_curve": trained["training_curve"], **split}
        runner.folder.write(f"checkpoints/{name}.npz", checkpoint_bytes(networks[name]))
    return networks, records


def _analyse(settings: Settings, runner: Runner, text: Text, networks: dict[str, Network], records: Records) -> Records:
    """`records` with each network's analyses added, and those of the text under "patterns" and "construction"."""
    shuffling = work.Stream.SHUFFLED_TEXT.of((settings.seed, 0))
    jobs = [
        ("patterns", Unit("patterns", partial(patterns.measure, text, shuffling))),
        ("construction", Unit("construction", partial(construction.measure_in_sample, text), _CONSTRUCTION_COST)),
        ("construction", Unit("split-construction", partial(construction.measure_held_out, text), _ANALYSIS_COST)),
    ]
    for name, network in networks.items():
        key = settings.seed, records[name]["seed"]
        jobs.append((name, Unit(f"analyse-{name}", partial(work.analyse, network, text, key), _ANALYSIS_COST)))
        if settings.checkpoint is None:
            recipe = _recipe(settings, records[name]["condition"])
            job = partial(work.train_sparse, network, text, recipe, settings.sparse_epochs, key)
            jobs.append((name, Unit(f"sparse-{name}", job, 2 * sum(settings.sparse_epochs))))
    merged = dict(records)
    for (name, _), arrays in zip(jobs, runner.run("Analyses and controls", [unit for _, unit in jobs]), strict=True):
        merged[name] = merged.get(name, {}) | arrays
    return merged


def _origin(settings: Settings) -> str:
    source = "the bundled wiki-style sample (not enwik)" if settings.text is None else ascii(settings.text.name)
    return f"the first {settings.length:,} bytes of {source}"


def run(settings: Settings, runner: Runner) -> Findings:
    text = read_text(settings.text, settings.length)
    runner.folder.pin("text", hashlib.sha256(text.tobytes()).hexdigest())
    if settings.checkpoint is None:
        networks, records = _train(settings, runner, text)
    else:
        given = read_checkpoint(settings.checkpoint)
        networks, records = {"checkpoint": given}, {"checkpoint": {"condition": "checkpoint", "seed": 0}}
    records = _analyse(settings, runner, text, networks, records)

    position = _PUBLISHED_POSITION if settings.explain is None else settings.explain
    outcome = Outcome(
        origin=_origin(settings),
        networks={name: records[name] for name in networks},
        unigram=unigram_scores(text),
        construction=records["construction"],
        patterns=records["patterns"],
        justification=justify(next(iter(networks.values())).run(text), position),
    )
    means = outcome.runs.groupby("condition", sort=False)[["trained_bpc", "doubled_event_bpc"]].mean()
    verdicts = gates.judge(outcome.runs)
    return Findings(
        title="Is a trained RNN a Boolean automaton?",
        tier="kernel",
        runs=outcome.runs,
        results={
            "text": outcome.origin,
            **means.iloc[0].to_dict(),
            "trained_bpc_by_condition": means["trained_bpc"].to_dict(),
            "unigram": outcome.unigram,
            "construction": outcome.construction,
            "patterns": outcome.patterns,
            "pattern_inventory": int(sum(outcome.patterns["inventory"])),
            "factoring_hierarchy": patterns.hierarchy(outcome.patterns),
            "justification": outcome.justification,
            "networks": outcome.networks,
        },
        question=report.QUESTION,
        answer=report.answer(outcome, verdicts),
        headlines=[] if settings.explain is None else report.explanation(outcome),
        gates=verdicts,
        claims=gates.claims(list(means.index)),
        sections=report.sections(outcome, settings),
    )
