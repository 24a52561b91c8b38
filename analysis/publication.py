"""Write a study's findings to its folder: the runs, the summary, the figures and the report."""

import base64
from dataclasses import asdict

import jinja2

from analysis import files
from analysis.figures import render_all
from analysis.findings import Figure, Findings
from analysis.folder import ResultsFolder
from circuits.exceptions import InputError, warn

_RUNS, _SUMMARY, _REPORT = "runs.csv", "summary.json", "report.html"


def expect_findings(folder: ResultsFolder) -> None:
    """Refuse, ahead of the work, a folder in which `publish` would find its files taken."""
    folder.expect(_RUNS, _SUMMARY, _REPORT)


def _write_figure(folder: ResultsFolder, name: str, content: bytes) -> None:
    """Figures' names are known only after the work, and the report holds each figure, so a taken name stops nothing."""
    try:
        folder.expect(name)
    except InputError as error:
        warn(f"{error} The new figure is only in {_REPORT}.")
    else:
        folder.write(name, content)


def publish(findings: Findings, folder: ResultsFolder, processes: int = 1) -> None:
    """Write `findings` to `folder`, as `runs.csv`, `summary.json`, the figures and `report.html`.

    Up to so many `processes` draw the figures.
    """
    claims = [
        asdict(claim) | {"earned": claim.is_earned(findings.gates), "standing": claim.standing(findings.gates)}
        for claim in findings.claims
    ]
    summary = {
        "format": files.FORMAT,
        "study": folder.config["study"],
        "frozen": folder.config["frozen"],
        "tier": findings.tier,
        "gates": findings.gates,
        "claims": claims,
        "results": findings.results,
    }
    folder.write(_RUNS, files.csv_bytes(findings.runs))
    folder.write(_SUMMARY, files.json_bytes(summary))

    images, figures = {}, findings.blocks(Figure)
    for figure, rendered in zip(figures, render_all(figures, processes), strict=True):
        for suffix, content in rendered.items():
            _write_figure(folder, f"figures/{figure.name}.{suffix}", content)
        images[figure.name] = base64.b64encode(rendered["png"]).decode()

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    report = templates.get_template("report.html").render(
        findings=findings, claims=claims, images=images, config=folder.config
    )
    folder.write(_REPORT, report.encode(errors="backslashreplace"))
