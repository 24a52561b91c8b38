"""The ladder's gates and claims."""

from collections.abc import Collection, Sequence

from analysis import Claim, Gate, Verdict
from protocols.ring.runs import TASKS
from protocols.sdil_ladder.ladder import Ladder
from protocols.sdil_ladder.scaling import CLAIMED, REFERENCES, Scaling
from protocols.sdil_ladder.settings import Settings

FROZEN = Settings()
_SUFFIXES = {"board": "", "trimmed": "-trimmed"}

G1 = Gate("G1", "On ideal parts, at least 95% of tasks end at zero error on side 4.")
G2 = Gate("G2", "On ideal parts, at least 90% of tasks end at zero error on every side.")
G3, G4, G7 = (
    {parts: Gate(name + suffix, f"On {parts} parts, {statement}") for parts, suffix in _SUFFIXES.items()}
    for name, statement in {
        "G3": "pooled over sides, uncorrected learning is worse than matched noise in final or mean error.",
        "G4": "SDIL ends with less error than uncorrected learning on every side.",
        "G7": "SDIL's updates to stable zero grow more slowly than uncorrected learning's, under both exposure rules.",
    }.items()
)
G5 = Gate("G5", "The scaling fits use every frozen side, task and draw, and none of their runs failed numerically.")

CLAIMS = (
    Claim("With ideal parts, the ring tasks are learnable at every size.", ("G1", "G2")),
    *(
        Claim(f"In the model, fixed error on {parts} parts does more harm than noise of its size.", ("G2", gate.id))
        for parts, gate in G3.items()
    ),
    *(
        Claim(
            f"With an ideal subtraction, SDIL lowers the training error on {parts} parts at every size.",
            ("G1", "G2", gate.id),
        )
        for parts, gate in G4.items()
    ),
    *(
        Claim(
            f"With an ideal subtraction, SDIL slows the growth of updates with size on {parts} parts.",
            ("G2", "G5", gate.id),
        )
        for parts, gate in G7.items()
    ),
)


def judge(scaling: Scaling, rival: Scaling | None) -> list[Verdict]:
    """`rival` is the primary comparison again, under the other rule for choosing exposures."""
    ladder = scaling.ladder
    return [
        _learns_on_board_size(ladder),
        _learns_on_every_side(ladder),
        *(_fixed_error_is_worse(ladder, parts) for parts in G3),
        *(_sdil_helps(ladder, parts) for parts in G4),
        _scaling_is_complete(scaling, rival),
        *(_sdil_scales_better(scaling, rival, parts) for parts in G7),
    ]


def _missing(ladder: Ladder, **needed: Collection[object]) -> str:
    """What a gate needs and this run left out; empty if nothing."""
    absent = {
        name: [str(each) for each in values if each not in getattr(ladder.settings, name)]
        for name, values in needed.items()
    }
    listed = "; ".join(f"{name} {', '.join(values)}" for name, values in absent.items() if values)
    return listed and f"Not run: {listed}."


def _on_every_side(gate: Gate, ladder: Ladder, holds: Sequence[bool], evidence: str) -> Verdict:
    """One side can fail the gate, but only all frozen sides can pass it."""
    if all(holds) and (missing := _missing(ladder, sides=FROZEN.sides)):
        return gate.skip(f"{missing} It holds so far. {evidence}")
    return gate.judge(all(holds), evidence)


def _tasks_solved(ladder: Ladder) -> dict[int, int]:
    outcomes = ladder.by_side(ladder.settings.parts[0], "clean")
    return {side: int(outcome.solved.sum()) for side, outcome in zip(ladder.sides, outcomes, strict=True)}


def _learns_on_board_size(ladder: Ladder) -> Verdict:
    if missing := _missing(ladder, conditions=["clean"], sides=[4]):
        return G1.skip(missing)
    solved = _tasks_solved(ladder)[4]
    return G1.judge(solved >= 0.95 * len(TASKS), f"{solved} of {len(TASKS)} tasks.")


def _learns_on_every_side(ladder: Ladder) -> Verdict:
    if missing := _missing(ladder, conditions=["clean"]):
        return G2.skip(missing)
    solved = _tasks_solved(ladder)
    evidence = f"Tasks solved, of {len(TASKS)}: " + ", ".join(f"{n} on side {side}" for side, n in solved.items()) + "."
    return _on_every_side(G2, ladder, [count >= 0.9 * len(TASKS) for count in solved.values()], evidence)


def _fixed_error_is_worse(ladder: Ladder, parts: str) -> Verdict:
    if missing := _missing(ladder, conditions=["raw", "matched_noise"], parts=[parts]):
        return G3[parts].skip(missing)
    final, area = (
        ladder.bootstrap.difference(
            *(ladder.values(parts, name, endpoint).mean(axis=0) for name in ("raw", "matched_noise"))
        )
        for endpoint in ("final_error", "curve_area")
    )
    evidence = f"Uncorrected minus matched noise: final error {final:.1%}, mean error {area:.1%}."
    if missing := _missing(ladder, sides=FROZEN.sides):
        return G3[parts].skip(f"{missing} {evidence}")
    return G3[parts].judge(final.low > 0 or area.low > 0, evidence)


def _sdil_helps(ladder: Ladder, parts: str) -> Verdict:
    if missing := _missing(ladder, conditions=["raw", "sdil"], parts=[parts]):
        return G4[parts].skip(missing)
    differences = ladder.values(parts, "raw", "final_error") - ladder.values(parts, "sdil", "final_error")
    gaps = [ladder.bootstrap.mean(row) for row in differences]
    listed = "; ".join(f"side {side}: {gap:.1%}" for side, gap in zip(ladder.sides, gaps, strict=True))
    return _on_every_side(G4[parts], ladder, [gap.low > 0 for gap in gaps], f"Uncorrected minus SDIL, {listed}.")


def _scaling_is_complete(scaling: Scaling, rival: Scaling | None) -> Verdict:
    ladder = scaling.ladder
    statuses = [status for each in (scaling, rival) if each for status in each.ladder.runs()["status"]]
    failed = len(statuses) - statuses.count("ok")
    evidence = f"{failed:,} of {len(statuses):,} runs failed numerically."
    missing = _missing(ladder, sides=FROZEN.sides, parts=FROZEN.parts, conditions=("clean", "sdil", *REFERENCES))
    if ladder.settings.draws < FROZEN.draws:
        missing += f" Only {ladder.settings.draws} of the {FROZEN.draws} frozen draws were run."
    return G5.skip(f"{missing.strip()} {evidence}") if missing and not failed else G5.judge(not failed, evidence)


def _sdil_scales_better(scaling: Scaling, rival: Scaling | None, parts: str) -> Verdict:
    if missing := _missing(scaling.ladder, conditions=["raw", "sdil"], parts=[parts], sides=FROZEN.sides):
        return G7[parts].skip(missing)
    if rival is None:
        return G7[parts].skip("The exposure was given, so neither rule chose it.")
    shortest, fastest = (each.comparisons[parts, "raw", CLAIMED] for each in (scaling, rival))
    evidence = f"Shortest exposure: {shortest.wording} Fastest exposure: {fastest.wording}"
    return G7[parts].judge(shortest.finding == fastest.finding == "lower", evidence)
