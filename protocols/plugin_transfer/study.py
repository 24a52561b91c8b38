"""Load, tune, train, compare and report."""

from analysis import Findings
from circuits.checks import require_memory
from protocols.plugin_transfer import gates, report
from protocols.plugin_transfer.data import load_digits, load_table
from protocols.plugin_transfer.endpoints import compare
from protocols.plugin_transfer.gradient_check import check_gradient
from protocols.plugin_transfer.settings import Settings
from protocols.plugin_transfer.training import run_all
from protocols.runner import Runner


def run(settings: Settings, runner: Runner) -> Findings:
    on_digits = settings.data is None
    data = load_digits() if settings.data is None else load_table(settings.data, str(settings.label))
    # A split holds about five copies of the features while it is being made.
    require_memory("Splitting the data", 5 * data.features.nbytes * settings.workers, "Use fewer --threads or rows.")
    runner.folder.pin("data", data.digest())

    runs = run_all(data, settings, runner)
    comparisons = compare(runs)
    checks = [check for backbone in settings.backbones for check in check_gradient(backbone, settings.seed)]
    rows, features = data.features.shape
    described = f"Data: {data.name}, with {rows:,} rows, {features:,} features and {data.classes} classes."
    return Findings(
        title="SDIL as a plug-in for digital local learning",
        tier="kernel",
        runs=runs.drop(columns="curve"),
        results={
            "data": {"name": data.name, "rows": rows, "features": features, "classes": data.classes},
            "comparisons": comparisons,
            "gradient_checks": checks,
        },
        question=report.QUESTION,
        answer=report.answer(comparisons, data.name),
        headlines=[" ".join([described, *data.notes]), *report.warnings(runs)],
        gates=gates.judge(comparisons, on_digits),
        claims=gates.claims(settings.backbones, on_digits),
        sections=report.sections(comparisons, runs, checks, settings, chance=1 / data.classes),
    )
