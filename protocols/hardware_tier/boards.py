"""The circuit of each side: a grid with drawn chips, or a saved network with its own chip."""

import dataclasses
from dataclasses import dataclass

import numpy as np

import circuits
from circuits.exceptions import InputError
from protocols.hardware_tier.settings import Settings

_HOLD_FIELDS = ("hold_gain", "pedestal", "hold_unsettled", "hold_droop", "sampling_noise")


@dataclass(frozen=True)
class Board:
    network: circuits.Network
    parts: circuits.Parts | circuits.Chip
    origin: str = ""
    """For the report: what a saved file supplied."""

    @property
    def parts_by_name(self) -> dict[str, circuits.Parts | circuits.Chip]:
        return {"ideal": self.parts.without_errors(), "hardware": self.parts, "matched": self._matched_parts()}

    def _matched_parts(self) -> circuits.Parts | circuits.Chip:
        """The same errors, with no mismatch between the twins."""
        if isinstance(self.parts, circuits.Parts):
            return dataclasses.replace(self.parts, threshold_sd=0.0, device_gain_sd=0.0)
        threshold_offset, device_gain = self.parts.threshold_offset[[0, 0]], self.parts.device_gain[[0, 0]]
        return dataclasses.replace(self.parts, threshold_offset=threshold_offset, device_gain=device_gain)


def build_board(settings: Settings, side: int) -> Board:
    grid = circuits.periodic_grid(side, settings.choose_element())
    if settings.chip is None:
        return Board(grid, settings.chosen_parts)
    network, _, chip = circuits.load_network(settings.chip)
    if chip is None:
        raise InputError(f"{settings.chip} holds a network without a chip. Save it with save_network(..., chip=chip).")
    if network.edge_count != grid.edge_count:
        raise InputError(
            f"The chip in {settings.chip} has {network.edge_count} edges, but side {side} has {grid.edge_count}. "
            "Give --sides the chip's own side."
        )
    origin = f"Every task runs on the one chip in {settings.chip.name}, with that file's network"
    if isinstance(network.element, type(grid.element)) and not settings.model:
        origin += " and element."
    else:
        gated = network.per_edge(lambda element: element.learns).nonzero()[0]
        network = network.with_element(grid.element, gated).with_engine("kernel")
        origin += f" and {'the' if settings.model else 'our default'} {settings.element_words}."
    if _has_ideal_hold(chip):
        # A board without a sample-and-hold says nothing about one, and a perfect one would flatter CDS.
        drawn = settings.chosen_parts.draw(network.edge_count, settings.seed)
        chip = dataclasses.replace(chip, **{name: getattr(drawn, name) for name in _HOLD_FIELDS})
        origin += " It has no errors for a sample-and-hold, so those are drawn once."
    return Board(network, chip, origin)


def _has_ideal_hold(chip: circuits.Chip) -> bool:
    ideal = circuits.IDEAL_PARTS.draw(chip.edge_count)
    return all(np.array_equal(getattr(chip, name), getattr(ideal, name)) for name in _HOLD_FIELDS)
