"""From a vendor's files to one nominal transistor that ngspice accepts."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from circuits.exceptions import InputError
from netlists.models.library import Definition, Library
from netlists.models.placement import Placement
from netlists.models.statements import Files, listed, split
from netlists.models.transistors import Request, Transistor, UndefinedParameterError, choose_transistor, probe
from netlists.ngspice.simulator import SimulationError

_MAX_UNDEFINED = 20
_MAX_NEIGHBOURS, _MAX_NEIGHBOUR_BYTES = 500, 200_000


def _neighbour(files: Files, path: Path, parameter: str) -> Path | None:
    """The file of nothing but parameters beside `path` that defines `parameter`, as kits keep their switches."""
    found = []
    for each in sorted(itertools.islice(path.parent.glob(f"*{path.suffix}"), _MAX_NEIGHBOURS)):
        with suppress(InputError, OSError):
            if each.is_file() and each.stat().st_size < _MAX_NEIGHBOUR_BYTES:
                statements = files.sections(each)[""]
                only_parameters = all(statement.keyword == ".param" for statement in statements)
                found += [each] * (only_parameters and any(parameter in Definition([s]).names for s in statements))
    if len(found) > 1:
        raise InputError(
            f"{path} needs the parameter {parameter}, which several files define: "
            f"{listed([each.name for each in found])}. Give a file that has an .include line for the right one, and "
            "then for this."
        )
    return found[0] if found else None


def _assigned(parameters: Sequence[str], value: float) -> str:
    return "".join(f".param {parameter}={value}\n" for parameter in parameters)


def _matter(placement: Placement, parameters: Sequence[str]) -> bool:
    """Whether the currents change when these parameters, which are 0, are not."""
    changed = placement.definitions
    for value, parameter in enumerate(parameters, 1):
        changed = changed.replace(_assigned([parameter], 0), _assigned([parameter], 1 / (value + 2)))
    with suppress(InputError, SimulationError):
        return not np.array_equal(probe(dataclasses.replace(placement, definitions=changed)), probe(placement))
    return True


def _incomplete(transistor: Transistor, parameters: Sequence[str]) -> InputError:
    return InputError(
        f"{transistor.label} needs parameters that none of its files defines: {listed(parameters, 5)}. Give the "
        "kit's main library with its corner, or a file that includes all that the device needs."
    )


def place_transistor(
    paths: Sequence[Path], name: str | None, corner: str | None, request: Request, note: Callable[[str], object]
) -> tuple[Placement, Transistor, str | None]:
    """Also returns the corner that was used."""
    files, main, extra, undefined = Files(), paths[-1], list[Path](), list[str]()
    if corner is None and (corner := files.default_corner(paths)):
        note(f"No corner was chosen, so the section {corner} of {main.name} is used.")
    statements = files.read(paths, corner)
    while True:
        library = Library([*files.read(extra), *split(_assigned(undefined, 0), "zeros"), *statements])
        transistor = Transistor(library, choose_transistor(library, name, main), main)
        try:
            placement = transistor.place(request)
            break
        except UndefinedParameterError as error:
            parameter = error.args[0]
            if parameter in library.named or len(undefined) == _MAX_UNDEFINED:
                raise _incomplete(transistor, [parameter]) from None
            if neighbour := _neighbour(files, main, parameter):
                extra.append(neighbour)
                note(f"{main.name} needs the parameter {parameter}, so {neighbour.name} beside it is read too.")
            else:
                undefined.append(parameter)
        except InputError:
            if not undefined:
                raise
            raise _incomplete(transistor, undefined) from None
    if undefined:
        if _matter(placement, undefined):
            raise _incomplete(transistor, undefined)
        note(f"No file defines {listed(undefined, 3)}. The steady currents do not depend on that, so 0 is used.")
    if transistor.is_random:
        note(
            f"The random variation in {transistor.name} is set to its mean. "
            "Give mismatch as threshold_sd and device_gain_sd of the parts."
        )
    library.report_loose(note)
    return placement, transistor, corner
