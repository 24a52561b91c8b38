"""The options of `python -m netlists`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from netlists.choices import ConditionName, DeviceOptions, PartOptions, PartsName


@dataclass(frozen=True, kw_only=True)
class Options(PartOptions, DeviceOptions):
    """Write a network as a SPICE deck. An option that you give overrides what --network or --runs supplies."""

    deck: Literal["op", "twin", "learning"] = "op"
    """The free network; both copies with each edge's measurement; or the closed loop that learns."""
    out: Path | None = None
    """The deck's file. By default it is printed."""
    dialect: Literal["ngspice", "ltspice", "xyce"] = "ngspice"
    """The simulator to write for."""
    spice_options: tuple[str, ...] = ()
    """The simulator's options, which override ours, such as reltol=1e-4 method=gear. gmin=default restores its own."""
    compatibility: str | None = None
    """The mode in which ngspice is to read the deck: hs for HSPICE, ps for PSpice, lt for LTspice."""
    title: str = ""
    """For the deck's first line."""

    side: int | None = None
    """The side of a periodic grid, a multiple of 4; by default 4."""
    network: Path | None = None
    """A saved network or training, in place of the grid. It brings its gates and chip, and a training its task."""
    run: int = 0
    """Which run of a saved training, counted from 0."""
    runs: Path | None = None
    """The runs.csv of a ring study. --row then gives the network, task, chip, condition, exposure and epochs."""
    row: int | None = None
    """The row of --runs as a spreadsheet numbers it: the first run is row 2."""

    gates: Path | None = None
    """A table with a `gate` column, in V, in edge order. By default the task's initial gates, or 2.33 V."""
    trained: bool = False
    """First train the gates with the kernel, for --epochs."""
    parts: PartsName | None = None
    """The sizes of the errors from which the chip is drawn; by default ideal."""
    chip: Path | None = None
    """A saved network or training whose chip is used, in place of a drawn one."""
    draw: int | None = None
    """Which of the task's chips; by default 0."""
    seed: int | None = None
    """The root of the drawn gates and chips, as in `train`; by default 0."""

    task: str | None = None
    """A ring task, by name (ring-417mV-0) or by index (0 to 39); by default the first."""
    sample: int = 0
    """The task's sample that an op or twin deck shows."""
    inputs: tuple[float, ...] | None = None
    """The varying sources in V, in place of that sample. A twin deck then has its instruction off.

    A saved network that fits no ring task has them at half of full scale by default.
    """
    condition: Annotated[ConditionName | None, tyro.conf.arg(aliases=["--correction"])] = None
    """The clamp and correction; by default cds. A twin deck shows the reading before any correction."""
    exposure: float | None = None
    """The length of a learning window in seconds; by default 0.01."""
    epochs: int | None = None
    """Passes over the samples; by default 30."""
    speed_up: float = 100
    """Divides the gate capacitance and all times of a learning deck."""

    multiplier: Path | None = None
    """A file with your multiplier: a subcircuit with the pins free, clamped and out."""
    cds: Path | None = None
    """A file with your CDS stage: a subcircuit with the pins in, out and sample."""
