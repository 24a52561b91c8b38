"""Fit a library to a user's trajectories, and decompose new ones."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from analysis import Figure, Findings, Section, Table, files
from circuits.io.files import npz_bytes
from protocols.operator_library import figures
from protocols.operator_library.model.episodes import Episodes
from protocols.operator_library.model.fitting import fit_library
from protocols.operator_library.model.library import Decomposition, Library, check_decomposable
from protocols.operator_library.model.streams import Streams
from protocols.operator_library.settings import Settings
from protocols.runner import Runner, Unit


def _fit(episodes: Episodes, settings: Settings, start: int) -> dict[str, Any]:
    options = {name: getattr(settings, name) for name in ("primitives", "gain", "latent", "heads", "updates")}
    library = fit_library(episodes, seed=Streams(settings.seed, start), **options)
    return library.arrays() | vars(library.decompose(episodes, depth=1))


def _decompose(library: Library, episodes: Episodes, settings: Settings) -> dict[str, Any]:
    options = {"depth": settings.depth, "free_replay": settings.free_replay, "threads": settings.workers}
    return vars(library.decompose(episodes, **options))  # type: ignore[arg-type]


def _summary(found: Decomposition, library: Library) -> dict[str, Any]:
    # Two unrelated unit vectors differ by 2 in squared length.
    return {
        "episodes": len(found.errors),
        "error": float(found.errors.min(axis=1).mean()),
        "chance_error": 2 / library.matrices.shape[-1],
    }


def _usage(caption: str, found: Decomposition) -> Table:
    frame = pd.DataFrame({"Slots": figures.compound_names(found.slots), "error": found.errors.min(axis=1)})
    usage = frame.groupby("Slots")["error"].agg(Episodes="size", **{"Mean error": "mean"})
    return Table(caption, usage.sort_values("Episodes", ascending=False, kind="stable").head(24).reset_index(), True)


def _fit_best(episodes: Episodes, settings: Settings, runner: Runner) -> tuple[Library, Decomposition, pd.DataFrame]:
    units = [Unit(f"fit-{start}", partial(_fit, episodes, settings, start)) for start in range(settings.seeds)]
    fits = runner.run("Fitting", units)
    errors = np.array([fit["errors"].min(axis=1).mean() for fit in fits])
    best = fits[errors.argmin()]
    runs = pd.DataFrame({"run": [unit.name for unit in units], "status": "ok", "error": errors})
    return Library.from_arrays(best), Decomposition(best["compounds"], best["errors"]), runs


def run(settings: Settings, runner: Runner) -> Findings:
    # Everything is read and checked before any work, so that a bad second file costs no fit and claims no folder.
    training, new = (None if path is None else Episodes.read(path) for path in (settings.data, settings.decompose))
    library = None if settings.library is None else Library.load(settings.library)
    if training is not None and new is not None:
        check_decomposable(new, training.dimensions, settings.primitives, settings.depth)
    if training is not None:
        runner.folder.expect("library.npz", "training_slots.csv")
    if new is not None:
        runner.folder.expect("decomposition.csv")

    results, runs, sections = {}, [], []
    if training is not None:
        library, found, fits = _fit_best(training, settings, runner)
        runner.folder.write("library.npz", npz_bytes(library.arrays()))
        runner.folder.write("training_slots.csv", files.csv_bytes(found.to_frame()))
        results["fit"] = _summary(found, library)
        runs.append(fits)
        starts = Table("Each start's mean one-step error. The lowest is kept in library.npz.", fits[["run", "error"]])
        sections.append(Section("Fit", [_usage("Training episodes by slot (training_slots.csv)", found), starts]))
    if new is not None and library is not None:
        unit = Unit("decomposition", partial(_decompose, library, new, settings))
        found = Decomposition(**runner.run("Decomposing", [unit])[0])
        runner.folder.write("decomposition.csv", files.csv_bytes(found.to_frame()))
        results["decomposition"] = _summary(found, library)
        runs.append(pd.DataFrame([{"run": unit.name, "status": "ok", "error": results["decomposition"]["error"]}]))
        draw = partial(figures.replay_errors, found.compounds, found.errors[0], None)
        first = Figure("replay_errors", "The replay errors of the first episode, lowest first.", draw)
        sections.append(Section("Decomposition", [_usage("The commonest compounds (decomposition.csv)", found), first]))
    errors = " and ".join(
        f"{of['error']:.3g} in the {name} of {of['episodes']} episodes" for name, of in results.items()
    )
    chance = next(iter(results.values()))["chance_error"]
    return Findings(
        title="An operator library on your trajectories",
        tier="kernel",
        runs=pd.concat(runs),
        results=results,
        question="How well do a few learned operators describe these trajectories?",
        answer=f"The mean squared error is {errors}. Unrelated states would give {chance:.3g}. "
        "An error near that means that the operators do not describe the data.",
        sections=sections,
    )
