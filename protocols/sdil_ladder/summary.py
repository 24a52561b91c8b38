"""The ladder's answer in words, and its results as stored in `summary.json`."""

from typing import Any

from protocols.ring.condition_styles import condition_phrase, listed_by_condition
from protocols.ring.exposure import control_name
from protocols.ring.runs import failure_warnings
from protocols.sdil_ladder.ladder import Ladder
from protocols.sdil_ladder.scaling import CLAIMED, Scaling


def answer(scaling: Scaling, rival: Scaling | None) -> str:
    """`rival` is the primary comparison again, under the other rule for choosing exposures."""
    ladder, parts = scaling.ladder, scaling.ladder.settings.parts[0]
    shown = [name for name in ("sdil", "raw", "constant_calibration") if name in ladder.arms] or ladder.arms
    errors = {name: f"{ladder.intervals[parts, name, 'final_error'][-1].estimate:.1%}" for name in shown}
    return (
        f"At {ladder.edges[-1]:,} edges on {parts} parts, the final error is {listed_by_condition(errors)}. "
        "These are training errors, and SDIL's subtraction is ideal, so it cancels a fixed offset by construction. "
        + _growth(scaling, rival)
    )


def _growth(scaling: Scaling, rival: Scaling | None) -> str:
    rules = [scaling, rival] if rival else [scaling]
    found = [
        [rule.comparisons.get((parts, "raw", CLAIMED)) for rule in rules] for parts in scaling.ladder.settings.parts
    ]
    if None in found[0]:
        return "There is no scaling statement, which needs SDIL and uncorrected runs on two or more sides."
    slopes = " or ".join(f"{each.slope.estimate:.2f}" for each in found[0] if each and each.slope)
    growth = f"The updates that SDIL needs to stay at zero error grow as edges to the power {slopes}"
    if not rival:
        return f"{growth} at this one exposure, which is too little for a claim."
    slower = [
        parts
        for parts, both in zip(scaling.ladder.settings.parts, found, strict=True)
        if all(each and each.finding == "lower" for each in both)
    ]
    verdict = f"which on {' and '.join(slower)} parts is" if slower else "which is not shown to be"
    return f"{growth} under two rules for the exposure, {verdict} slower growth than uncorrected."


def warnings(ladder: Ladder) -> list[str]:
    lucky = dict.fromkeys(condition_phrase(name) for (_, name, _), each in ladder.outcomes.items() if each.is_lucky)
    luck = f"Some runs touch zero error by luck and end above it: {', '.join(lucky)}."
    return [luck] * bool(lucky) + failure_warnings(ladder.runs())


def _nested(flat: dict[tuple[str, str, str], Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for (first, second, third), value in flat.items():
        tree.setdefault(first, {}).setdefault(second, {})[third] = value
    return tree


def _fits(scaling: Scaling) -> dict[str, Any]:
    ladder = scaling.ladder
    exposures = {
        control_name(name): {
            side: ladder.outcomes[ladder.settings.parts[0], name, side].arm.exposure for side in ladder.sides
        }
        for name in ladder.settings.conditions
    }
    return {
        "exposure": exposures.get("clean", next(iter(exposures.values()))),
        "exposure_by_control": exposures,
        "slopes": _nested(scaling.slopes),
        "sdil_against": _nested(scaling.comparisons),
    }


def results(scaling: Scaling, rival: Scaling | None) -> dict[str, Any]:
    ladder = scaling.ladder
    by_side = {key: dict(zip(ladder.sides, intervals, strict=True)) for key, intervals in ladder.intervals.items()}
    return _fits(scaling) | {
        "endpoints": _nested(by_side),
        "lucky": _nested(
            {(parts, name, str(side)): each.is_lucky for (parts, name, side), each in ladder.outcomes.items()}
        ),
        "scaling_statement": [f"{key[0]}: {each.wording}" for key, each in scaling.comparisons.items()],
        "fastest_exposure": rival and _fits(rival),
    }
