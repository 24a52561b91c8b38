"""Which arms a command runs."""

from dataclasses import replace

from protocols.operator_library.arms import MAIN, Arm
from protocols.operator_library.settings import Settings

STANDARD = "scale_standard"
SCALE_AXES = ("primitives", "entities", "dimensions", "depth")
LONG_TRAINING = 3
"""The arms that train this many times longer tell a slow tier from an impossible one."""


def comparison_arms(settings: Settings) -> list[Arm]:
    size = settings.primitives, settings.entities, settings.dimensions, settings.depth
    main = Arm(MAIN, "Learned", *size, updates=settings.updates)
    arms = [main, replace(main, name="unbalanced", label="No balancing", balanced=False)]
    if "gain" in settings.sections:
        arms += [replace(main, name=f"gain_{gain:g}", label=f"Gain {gain:g}", gain=gain) for gain in (1.5, 6.0)]
    if "nuisance" in settings.sections:
        for arm in (
            replace(main, name="global_rotation", label="One rotation", heads=1),
            replace(main, name="four_heads", label="Four rotations and heads", heads=4),
            replace(main, name="episode_rotation", label="Rotation per episode", heads=1, fresh_rotations=True),
        ):
            label = f"{arm.label}, {LONG_TRAINING}× updates"
            arms += [arm, replace(arm, name=f"{arm.name}_long", label=label, updates=LONG_TRAINING * arm.updates)]
            if arm.heads > 1:
                arms.append(replace(arms[-1], name="four_clustered", label="Four rotations, clustered", clustered=True))
    return arms


def kan_arms(settings: Settings) -> list[Arm]:
    """Plain and spline operators, on the standard world and on one that only splines can express."""
    if "kan" not in settings.sections:
        return []
    plain = Arm("plain", "Plain, usual world", updates=settings.updates, lone_slots=True)
    return [
        plain,
        replace(plain, name="kan", label="Splines, usual world", splines=True),
        replace(plain, name="plain_bent", label="Plain, bent world", bent=True),
        replace(plain, name="kan_bent", label="Splines, bent world", splines=True, bent=True),
    ]


def scale_arms(settings: Settings) -> list[Arm]:
    """The standard world, then worlds that differ from it in one size."""
    if "scale" not in settings.sections:
        return []
    standard = Arm(STANDARD, "Standard", updates=settings.updates)
    arms = [standard]
    sizes = settings.scale_primitives, settings.scale_entities, settings.scale_dimensions, settings.scale_depths
    for axis, values in zip(SCALE_AXES, sizes, strict=True):
        for value in sorted(set(values) - {getattr(standard, axis)}):
            change: dict = {axis: (value,) if axis == "entities" else value}
            arms.append(replace(standard, name=f"scale_{axis}_{value}", label=f"{axis.title()} {value}", **change))
    return arms
