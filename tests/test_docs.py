"""Runs the `python` and `sh` blocks of every page in order, in an empty folder. `text` blocks are only shown."""

import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def case(page):
    needs_spice = any(re.search("ngspice|hardware_tier|simulate", code, re.IGNORECASE) for _, code in blocks(page))
    return pytest.param(page, id=page.stem, marks=[pytest.mark.spice] if needs_spice else [])


@pytest.mark.parametrize("page", [case(page) for page in PAGES if blocks(page)])
def test_snippets_run(page, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    namespace = {"__name__": "snippet"}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            finished = subprocess.run(["bash", "-euc", code], capture_output=True, text=True)
            assert finished.returncode == 0, finished.stderr


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())]
    assert links and [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_navigation_lists_every_page():
    listed = re.findall(r"^ +- (\S+\.md)$", (ROOT / "mkdocs.yml").read_text(), re.MULTILINE)
    assert sorted(ROOT / "docs" / name for name in listed) == PAGES[1:]


def test_ci_runs_the_test_command_of_the_readme():
    readme = (ROOT / "README.md").read_text()
    assert re.search(r"^.*bin/pytest.*$", readme, re.MULTILINE)[0] in (ROOT / ".ci" / "run").read_text()
