"""The designs that a sweep starts from, as the hardware ladder chose them or as a designer wrote them down."""

import dataclasses

import circuits
from circuits.exceptions import InputError
from circuits.io.recipes import designs_in
from protocols.ring.runs import Arm
from protocols.tolerance.settings import Settings

Designs = dict[tuple[str, int], circuits.Design]
"""By condition and side."""


def read_designs(settings: Settings) -> Designs:
    """Empty without `--designs`. The columns `parts` and `nudge_is`, where a table has them, choose among its rows."""
    if settings.designs is None:
        return {}
    table, designs = circuits.read_table(settings.designs), Designs()
    wanted = {name: value for name, value in (("parts", settings.parts), ("nudge_is", "chosen")) if name in table}
    keys = zip(table.text("condition"), table.numbers("side").astype(int).tolist(), strict=True)
    marks = {name: table.text(name) for name in wanted}
    for row, (key, design) in enumerate(zip(keys, designs_in(table), strict=True)):
        if (
            all(marks[name][row] == value for name, value in wanted.items())
            and designs.setdefault(key, design) != design
        ):
            raise InputError(f"{settings.designs} has two designs of {key[0]} for side {key[1]}. Keep one.")
    if not designs and "parts" in wanted:
        grades = " or ".join(dict.fromkeys(marks["parts"]))
        raise InputError(f"{settings.designs} has no design for these parts. Give --parts {grades}.")
    for side in settings.sides:
        if missing := [name for name in ("clean", *settings.conditions) if (name, side) not in designs]:
            raise InputError(
                f"{settings.designs} has no design of {missing[0]} for side {side}. Add one, or change --sides or "
                "--conditions."
            )
    return designs


def designed(arm: Arm, condition: str, design: circuits.Design) -> Arm:
    assert isinstance(arm.parts, circuits.Parts)
    return dataclasses.replace(
        arm,
        condition=design.condition(circuits.CONDITIONS[condition]),
        parts=design.parts(arm.parts),
        exposure=design.exposure,
        columns={**arm.columns, **design.columns},
    )
