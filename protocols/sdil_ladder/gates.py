"""The ladder's gates and claims, declared before any run."""

from collections.abc import Collection, Sequence

from analysis import Claim, Gate, Verdict
from protocols.ring.runs import TASKS
from protocols.sdil_ladder.ladder import Ladder
from protocols.sdil_ladder.scaling import COMPARED, REFERENCES, Scaling
from protocols.sdil_ladder.settings import Settings

FROZEN = Settings()
_SUFFIXES = {"board": "", "trimmed": "-trimmed"}

G1 = Gate("G1", "Clean learning ends at zero error on at least 95% of tasks on side 4.")
G2 = Gate("G2", "Clean learning ends at zero error on at least 90% of tasks on every side.")
G3 = {
    parts: Gate(
        f"G3{suffix}",
        f"On {parts} parts, pooled over sides, raw is worse than matched noise in final error or curve area.",
    )
    for parts, suffix in _SUFFIXES.items()
}
G4 = {
    parts: Gate(f"G4{suffix}", f"On {parts} parts, SDIL ends with less error than raw on every side.")
    for parts, suffix in _SUFFIXES.items()
}
G5 = Gate("G5", "The scaling statement uses every frozen side, task and run.")
G6 = Gate("G6", "No hardware-realistic claim rests on results from outside the hardware tier.")

MODEL_CLAIMS = (
    Claim("With ideal parts, the ring tasks are learnable at every size.", ("G1", "G2")),
    *(
        Claim(f"In the model, fixed error on {parts} parts does more harm than noise of its size.", ("G2", gate.id))
        for parts, gate in G3.items()
    ),
    *(
        Claim(f"In the model, SDIL lowers the final error on {parts} parts at every size.", ("G1", "G2", gate.id))
        for parts, gate in G4.items()
    ),
    Claim("The scaling statement holds for the model over the whole ladder.", ("G2", "G5", "G6")),
)
HARDWARE_CLAIMS: tuple[Claim, ...] = ()


def judge(ladder: Ladder, scaling: Scaling, tier: str) -> list[Verdict]:
    return [
        _learns_on_board_size(ladder),
        _learns_on_every_side(ladder),
        *(_fixed_error_is_worse(ladder, parts) for parts in G3),
        *(_sdil_helps(ladder, parts) for parts in G4),
        _scaling_is_complete(ladder, scaling),
        judge_tier(HARDWARE_CLAIMS, tier),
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
    evidence = f"Raw minus matched noise: final error {final:.1%}, curve area {area:.1%}."
    if missing := _missing(ladder, sides=FROZEN.sides):
        return G3[parts].skip(f"{missing} {evidence}")
    return G3[parts].judge(final.low > 0 or area.low > 0, evidence)


def _sdil_helps(ladder: Ladder, parts: str) -> Verdict:
    if missing := _missing(ladder, conditions=["raw", "sdil"], parts=[parts]):
        return G4[parts].skip(missing)
    differences = ladder.values(parts, "raw", "final_error") - ladder.values(parts, "sdil", "final_error")
    gaps = [ladder.bootstrap.mean(row) for row in differences]
    listed = "; ".join(f"side {side}: {gap:.1%}" for side, gap in zip(ladder.sides, gaps, strict=True))
    return _on_every_side(G4[parts], ladder, [gap.low > 0 for gap in gaps], f"Raw minus SDIL, {listed}.")


def _scaling_is_complete(ladder: Ladder, scaling: Scaling) -> Verdict:
    compared = ("sdil", *REFERENCES)
    needed = {"sides": FROZEN.sides, "parts": FROZEN.parts, "conditions": ("clean", *compared)}
    if missing := _missing(ladder, **needed):
        return G5.skip(missing)
    if ladder.settings.draws < FROZEN.draws:
        return G5.skip(f"Only {ladder.settings.draws} of the {FROZEN.draws} frozen draws were run.")
    expected = {(task.name, draw) for task in TASKS for draw in range(ladder.settings.draws)}
    frames = [outcome.runs for parts in FROZEN.parts for name in compared for outcome in ladder.by_side(parts, name)]
    absent = sum(len(expected - set(zip(runs["task"], runs["draw"], strict=True))) for runs in frames)
    failed = sum((runs["status"] != "ok").sum() for runs in frames)
    complete = len(scaling.comparisons) == len(FROZEN.parts) * len(REFERENCES) * len(COMPARED)
    return G5.judge(
        complete and not absent,
        f"{len(scaling.comparisons)} comparisons over {sum(map(len, frames)):,} runs, of which {failed} failed "
        f"numerically and still count; {absent} are absent.",
    )


def judge_tier(hardware_claims: Sequence[Claim], tier: str) -> Verdict:
    return G6.judge(
        tier == "hardware" or not hardware_claims,
        f"These results are of the {tier} tier, and {len(hardware_claims)} hardware-realistic claims rest on them.",
    )
