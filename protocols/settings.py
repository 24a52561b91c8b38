"""The options that every study takes, and checks for the values of its own."""

import dataclasses
import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from circuits import machine
from circuits.checks import option
from circuits.exceptions import InputError

# These say where and how a study runs, and never change its numbers.
_PLACEMENT = ("out", "threads", "scheduler")


@dataclass(frozen=True, kw_only=True)
class StudySettings:
    """A study subclasses this in its `settings` module, with the frozen protocol as the defaults."""

    QUICK: ClassVar[Mapping[str, Any]] = {}
    """The defaults that `--quick` replaces."""

    out: Path | None = None
    """The results folder; by default one under ./results. The same command on the same folder resumes."""
    seed: int = 0
    """The root of every random stream."""
    threads: int | None = None
    """How many work units run at once; by default one for each core."""
    scheduler: str | None = None
    """The address of a Dask scheduler that runs the work units."""
    quick: bool = False
    """A small exploratory run of seconds."""

    def __post_init__(self) -> None:
        self.require_range("seed", 0, 2**32 - 1)
        self.require_range("threads", 1, 1024)

    @property
    def study(self) -> str:
        return type(self).__module__.split(".")[-2]

    @property
    def workers(self) -> int:
        return self.threads or machine.cores()

    def protocol(self) -> dict[str, Any]:
        """The settings that decide the numbers."""
        return {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.name not in _PLACEMENT}

    def input_paths(self) -> dict[str, Path]:
        """The files and folders that the study reads, by setting. A Python caller may have given them as text."""
        protocol = self.protocol()
        names = [field.name for field in dataclasses.fields(self) if "Path" in str(field.type)]
        return {name: Path(protocol[name]) for name in names if isinstance(protocol.get(name), str | os.PathLike)}

    def is_frozen(self) -> bool:
        defaults = {field.name: field.default for field in dataclasses.fields(self)}
        return all(value == defaults[name] for name, value in self.protocol().items())

    def require_range(self, name: str, low: float, high: float = math.inf, *, above: bool = False) -> None:
        """Refuse a setting, or a member of one, outside low…high; `above` excludes `low`. None passes."""
        setting = getattr(self, name)
        for value in setting if isinstance(setting, tuple) else [setting]:
            if value is not None and not (low <= value <= high and value != math.inf and not (above and value == low)):
                floor = f"above {low}" if above else f"at least {low}"
                ceiling = "finite" if high == math.inf else f"at most {high}"
                raise InputError(f"{option(name)} is {value}, but must be {floor} and {ceiling}.")

    def require_distinct(self, name: str, choices: Collection[Any] = ()) -> None:
        """Refuse an empty list, one that repeats a value, or one with a value outside any `choices`."""
        values = getattr(self, name)
        if not values or len(set(values)) < len(values):
            raise InputError(f"{option(name)} is {list(values)}, but needs at least one value, and each only once.")
        if choices and (unknown := [value for value in values if value not in choices]):
            raise InputError(f"{option(name)} has {unknown}, but the choices are {', '.join(choices)}.")
