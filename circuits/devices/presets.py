"""The elements that a command line or a table of runs can name."""

from circuits.devices.base import Element
from circuits.devices.resistor import RESISTOR
from circuits.devices.transistor import TRANSISTOR

ELEMENTS: dict[str, Element] = {"resistor": RESISTOR, "mosfet": TRANSISTOR, "transistor": TRANSISTOR}
"""By the names that commands and tables use."""
