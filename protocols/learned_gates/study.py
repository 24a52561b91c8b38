"""Train, seal, evaluate, check and report."""

from analysis import Findings, Seal
from analysis.seal import SEAL_FILE
from protocols.learned_gates import gates, integrity, report
from protocols.learned_gates.browser_check import check_browser
from protocols.learned_gates.evaluation import evaluate, sealed_sources
from protocols.learned_gates.javascript import find_engine
from protocols.learned_gates.model.data import demonstration_sets
from protocols.learned_gates.model.receiver import Receiver
from protocols.learned_gates.model.wirings import MODELS, resources, run_name
from protocols.learned_gates.page import render_page
from protocols.learned_gates.settings import Settings
from protocols.learned_gates.training import train_all
from protocols.runner import Runner


def run(settings: Settings, runner: Runner) -> Findings:
    runner.folder.expect(SEAL_FILE)
    seal = Seal.close(runner.folder, train_all(settings, runner), settings.protocol(), sealed_sources())
    evaluation = evaluate(seal, settings)

    seeds, demonstrations = settings.initialisations, demonstration_sets(settings.quick)
    receivers = {run_name(model, seed): Receiver.from_seal(seal, model, seed) for model in MODELS for seed in seeds}
    checks = [
        *integrity.check_runs(receivers, seal),
        integrity.check_gradients(settings.seed),
        check_browser(find_engine(), receivers, settings.seed, demonstrations),
    ]

    shown = {model: receivers[run_name(model, settings.seed)] for model in MODELS}
    runs = report.runs_frame(seal, evaluation, seeds)
    return Findings(
        title="Learned gates and spike thresholds",
        tier="kernel",
        runs=runs,
        results=report.results(seal, evaluation, runs)
        | {"held_out": not settings.quick, "resources": resources(shown["adaptive"].weights), "integrity": checks},
        question=report.QUESTION,
        answer=report.answer(evaluation),
        headlines=["This quick run was tested on stand-in sets, so it cannot earn a claim."] if settings.quick else [],
        gates=gates.judge(checks, evaluation, settings.quick),
        claims=gates.CLAIMS,
        sections=report.sections(seal, evaluation, runs, checks, render_page(shown, demonstrations)),
    )
