"""From a command line to a results folder.

A study is a subpackage with three modules: `settings` (a light `StudySettings` subclass, all that `--help` loads),
`study` (with `run(settings, runner) -> Findings`) and `__main__` (which calls `main`).
"""

from __future__ import annotations

import atexit
import dataclasses
import gc
import hashlib
import importlib
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import tyro

import analysis
import circuits
from circuits.exceptions import as_note
from netlists.choices import DeviceOptions
from protocols.settings import StudySettings

Settings = TypeVar("Settings", bound=StudySettings)


def parse(kind: type[Settings], arguments: Sequence[str] | None = None) -> Settings:
    """Settings from a command line. `--quick` changes defaults only, so explicit options still count.

    An error's size, such as `--gain-sd`, may also be spelled `--parts.gain-sd`.
    """
    arguments = [re.sub(r"^--parts\.", "--", each) for each in (sys.argv[1:] if arguments is None else arguments)]
    options: dict[str, Any] = {"args": arguments, "config": (tyro.conf.FlagCreatePairsOff,)}
    options["prog"] = f"python -m {kind.__module__.rpartition('.')[0]}"
    settings = tyro.cli(kind, **options)
    if settings.quick:
        # A flag that is already on would be offered only as --no-flag.
        flags: dict[str, Any] = {field.name: False for field in dataclasses.fields(kind) if field.default is False}
        settings = tyro.cli(kind, default=dataclasses.replace(settings, **{**flags, **kind.QUICK}), **options)
    return settings


def results_path(settings: StudySettings) -> Path:
    """`--out`, or a folder under ./results that only these settings share."""
    if settings.out is not None:
        return Path(settings.out)
    protocol = settings.protocol() | {name: os.path.realpath(path) for name, path in settings.input_paths().items()}
    is_plain = settings.is_frozen() and not settings.input_paths()
    suffix = "" if is_plain else "-" + hashlib.sha256(repr(protocol).encode()).hexdigest()[:6]
    return Path("results", settings.study + suffix)


def _device_identity(settings: StudySettings) -> dict[str, Any]:
    """A model's own file is not all of it, since that may include others."""
    device = settings.device if isinstance(settings, DeviceOptions) else None
    return {"device": hashlib.sha256(device.definitions.encode()).hexdigest()} if device else {}


def run_study(settings: StudySettings) -> analysis.Findings:
    """Run or resume a study, and write its results folder."""
    # Imported here so that `--help` and refused settings answer at once.
    from threadpoolctl import threadpool_limits

    from protocols.runner import Runner, provenance
    from protocols.runner.executors import open_executor

    identity = {
        "study": settings.study,
        "settings": settings.protocol() | settings.input_paths(),
        "files": {name: provenance.input_fingerprint(path) for name, path in settings.input_paths().items()},
        **_device_identity(settings),
        "source": provenance.source_fingerprint(),
        "versions": provenance.versions(),
    }
    notes = {"frozen": settings.is_frozen(), "threads": settings.workers, "scheduler": settings.scheduler}
    with analysis.ResultsFolder(results_path(settings), identity, notes) as folder:
        analysis.expect_findings(folder)
        study = importlib.import_module(f"protocols.{settings.study}.study")
        # Units are the parallel work; BLAS threads would fight them and make rounding depend on the core count.
        with threadpool_limits(1), open_executor(settings) as executor:
            findings = study.run(settings, Runner(folder, executor))
        analysis.publish(findings, folder, settings.workers)
    return findings


@contextmanager
def exit_status() -> Iterator[None]:
    """Turn bad input (status 2), or a lost cluster or lack of memory (1), into one message. Ctrl-C exits at once."""
    try:
        yield
    except circuits.InputError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
    except BrokenExecutor as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(1) from None
    except MemoryError:
        print("error: Memory ran out. Finished work is stored; fewer --threads may let it resume.", file=sys.stderr)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        print("Interrupted. Finished work is stored, and the same command resumes.", file=sys.stderr, flush=True)
        os._exit(130)  # A normal exit would wait for the running units, whose results have nowhere to go.


def main(kind: type[StudySettings], arguments: Sequence[str] | None = None) -> None:
    # Imports and figures make many long-lived objects, which the collector would scan again and again.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = as_note
    with exit_status():
        settings = parse(kind, arguments)
        analysis.print_findings(run_study(settings))
        print(f"Report: {results_path(settings) / 'report.html'}")
