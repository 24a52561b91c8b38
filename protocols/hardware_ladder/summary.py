"""The ladder's answer in words, and its results as stored in `summary.json`."""

from collections.abc import Sequence
from typing import Any

from protocols.hardware_ladder.cases import Case, Track
from protocols.hardware_ladder.ladder import GOOD_YIELD, Ladder
from protocols.hardware_ladder.settings import CALIBRATIONS, CIRCUITS, SUBTRACTIONS
from protocols.ring.condition_styles import condition_phrase, listed_by_condition

OUTCOMES = ("ends_at_zero", "final_error", "curve_area", "epochs_to_stable_zero")
COSTS = {
    "training_time": ("Training time", "s"),
    "training_energy": ("Training energy", "J"),
    "mesh_energy": ("Of it in the mesh", "J"),
    "inference_time": ("Inference time", "s"),
    "inference_energy": ("Inference energy", "J"),
}


def question(ladder: Ladder) -> str:
    edges = 2 * ladder.sides[-1] ** 2
    return f"Which circuit of parts that can be bought still learns at {edges:,} edges, and what does it cost?"


def _best_yields(ladder: Ladder, track: Track, drift: float, *kinds: Sequence[str]) -> str:
    """Of each kind of circuit, the one that yields most."""
    shares = {
        case.condition: ladder.mean(case, drift=drift).estimate
        for case, each in ladder.outcomes
        if (case.track, case.side, each) == (track, ladder.sides[-1], drift)
    }
    best = [max(run, key=shares.__getitem__) for kind in kinds if (run := [name for name in kind if name in shares])]
    return listed_by_condition({name: f"{shares[name]:.0%}" for name in best}) if best else ""


def answer(ladder: Ladder) -> str:
    track, side = ladder.main_track, ladder.sides[-1]
    good, built = ladder.good_circuits(track, side), [name for name in ladder.tracks[track] if name in CIRCUITS]
    first = (
        f"On {track.grade} parts at {2 * side**2:,} edges, {len(good)} of {len(built)} circuits yield at least "
        f"{GOOD_YIELD:.0%} in our model"
    )
    if good:
        time, energy = (ladder.cost(good[0], name).estimate for name in ("training_time", "training_energy"))
        first += f", and the cheapest, {condition_phrase(good[0].condition)}, trains in {time:.2g} s for {energy:.2g} J"
    # A tie among subtractions goes to the one that was named.
    kinds = ("raw",), CALIBRATIONS, sorted(SUBTRACTIONS, key=lambda name: name != ladder.named)
    strongest = ladder.drifts[-1]
    chosen, gentle = (_best_yields(ladder, each, 1, *kinds) for each in (track, track._replace(gentle=True)))
    drifting = _best_yields(ladder, track, strongest, *kinds) * (strongest > 1)
    sentences = [
        first,
        f"At best, yield (the share of runs that end at zero error) is {chosen}" * bool(chosen)
        + f"; with a gentle clamp (nudge {ladder.settings.gentle_nudge:g}) it is {gentle}" * bool(gentle),
        f"At {strongest:g} times the drift, the chosen designs yield at best {drifting}" * bool(drifting),
    ]
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def results(ladder: Ladder) -> dict[str, Any]:
    def of_case(case: Case, drift: float) -> dict[str, Any]:
        endpoints = {name: ladder.mean(case, name, drift) for name in OUTCOMES}
        costs = {name: ladder.cost(case, name) for name in COSTS if drift == 1}
        return case.columns | {"drift": drift} | ladder.choices[case].design.columns | endpoints | costs

    return {
        "named_circuit": ladder.named,
        "cheapest": [
            good[0].columns
            for track in ladder.tracks
            for side in ladder.sides
            if (good := ladder.good_circuits(track, side))
        ],
        "cases": [of_case(*each) for each in ladder.outcomes],
        "crossovers": [
            {"gentle": track.gentle, "subtraction": subtraction, "calibration": calibration, "drift": drift}
            for track in ladder.swept
            for (subtraction, calibration), drift in ladder.crossovers(track).items()
        ],
        "ngspice": ladder.agreement and ladder.agreement._asdict(),
    }
