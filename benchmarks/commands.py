"""Each study as a user runs it: `--help`, `--quick` with and without compiled kernels, and the whole default run."""

import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import protocols
from benchmarks.timing import duration

# Kept, since the default runs are the ones whose results the docs quote.
_RESULTS = Path("results", "benchmarks").absolute()
_IN_UNITS = "seconds in work units:"


def _arguments(study: str, folder: Path) -> list[str] | None:
    """What a study cannot run without; None if that is not to be had."""
    if study == "train":
        from sklearn.datasets import load_digits

        load_digits(as_frame=True).frame.to_csv(folder / "digits.csv", index=False)
        return ["--data", str(folder / "digits.csv"), "--label", "target"]
    if study == "predict":  # No study: `benchmarks.tables` times it.
        return None
    if study == "board_twin":
        recordings = os.environ.get("CLLN_RECORDINGS")
        return ["--recordings", f"{recordings}/ring"] if recordings else None
    return []


def _run(arguments: list[str], **environment: str) -> tuple[float, float, str]:
    """Seconds, the peak memory of the largest process in bytes, and the output."""
    started = time.perf_counter()
    command = [sys.executable, "-m", *arguments]
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(output)
    return time.perf_counter() - started, 1024 * usage.ru_maxrss, output


def _row(study: str, folder: Path) -> str | None:
    if (needed := _arguments(study, folder)) is None:
        return None
    module, cache = f"protocols.{study}", {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    helping = min(_run([module, "--help"])[0] for _ in range(3))
    cold, warm = (
        _run([module, *needed, "--quick", "--out", str(folder / name)], **cache)[0] for name in ("cold", "warm")
    )
    whole, memory, output = _run(
        ["benchmarks.commands", "--timed", module, *needed, "--out", str(folder / "default")], **cache
    )
    outside = 1 - float(output.rpartition(_IN_UNITS)[2]) / whole
    times = " | ".join(map(duration, (helping, cold, warm, whole)))
    return f"| `{study}` | {times} | {outside:.0%} | {memory / 1e6:.0f} MB |"


def _run_timed(module: str) -> None:
    from protocols.runner import Runner

    untimed, spent = Runner.run, []

    def run(*arguments):
        started = time.perf_counter()
        arrays = untimed(*arguments)
        spent.append(time.perf_counter() - started)
        return arrays

    Runner.run = run
    runpy.run_module(module, run_name="__main__")
    print(_IN_UNITS, sum(spent))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--timed"]:
        module, sys.argv[1:] = sys.argv[2], sys.argv[3:]
        _run_timed(module)
    else:
        _RESULTS.mkdir(parents=True, exist_ok=True)
        commands = sorted(Path(protocols.__file__).parent.glob("*/__main__.py"))
        for study in sys.argv[1:] or [each.parent.name for each in commands]:
            if row := _row(study, Path(tempfile.mkdtemp(prefix=f"{study}-", dir=_RESULTS))):
                print(row, flush=True)
