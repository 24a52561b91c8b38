"""Why one prediction was made: the units that decide it, and what drove each of them."""

from dataclasses import dataclass

import numpy as np

from circuits.exceptions import InputError
from protocols.boolean_automaton.model.network import Floats, Trace
from protocols.boolean_automaton.model.text import spell

_UNITS_SHOWN, _SOURCES_SHOWN, _CONTEXT_SHOWN = 5, 3, 30


@dataclass(frozen=True)
class Source:
    """One term Wh[j, unit]·h[unit] of unit j's drive."""

    unit: int
    term: float

    def __str__(self) -> str:
        return f"h{self.unit} {self.term:+.3f}"


@dataclass(frozen=True)
class Reason:
    """`loss_change` is the cost in bits of negating the unit in the readout. `origin` drove its largest source."""

    unit: int
    loss_change: float
    drive: float
    bias: float
    input_term: float
    sources: list[Source]
    origin: Source | None

    def __str__(self) -> str:
        chain = f"; h{self.sources[0].unit} was driven by {self.origin}" if self.origin else ""
        return (
            f"h{self.unit}: negating it changes the cost by {self.loss_change:+.3f} bits. z = {self.drive:+.3f}, with "
            f"bias {self.bias:+.3f}, input {self.input_term:+.3f}"
            f"{''.join(f', {source}' for source in self.sources)}{chain}."
        )


@dataclass(frozen=True)
class Justification:
    """Bytes are spelled out in quotes, and `loss` is in bits."""

    position: int
    context: str
    target: str
    predicted: str
    loss: float
    reasons: list[Reason]

    def lines(self) -> list[str]:
        opening = (
            f"At position {self.position}, after {self.context}, the likeliest byte is {self.predicted}. "
            f"The text goes on with {self.target}, which costs {self.loss:.3f} bits."
        )
        return [opening, *map(str, self.reasons)]

    def __str__(self) -> str:
        return "\n".join(self.lines())


def _strongest(values: Floats, count: int) -> list[int]:
    return np.argsort(-abs(values), kind="stable")[:count].tolist()


def _sources(trace: Trace, step: int, unit: int) -> list[Source]:
    terms = trace.network.wh[unit] * trace.previous[step]
    return [Source(source, float(terms[source])) for source in _strongest(terms, _SOURCES_SHOWN) if terms[source]]


def justify(trace: Trace, position: int) -> Justification:
    """Explain the prediction that `trace`, from `Network.run`, made after the byte at `position`, counted from 0."""
    network, text = trace.network, trace.text
    if not 0 <= position < len(text) - 1:
        raise InputError(f"Position {position} makes no prediction. Choose one from 0 to {len(text) - 2}.")
    state, target = trace.states[position], text[position + 1 : position + 2]
    loss = float(network.losses(state[None], target)[0])
    changes = network.losses(state * (1 - 2 * np.eye(network.units)), target.repeat(network.units)) - loss
    reasons = []
    for unit in _strongest(changes, _UNITS_SHOWN):
        sources = _sources(trace, position, unit)
        origins = _sources(trace, position - 1, sources[0].unit) if sources and position else []
        terms = changes[unit], trace.drives[position, unit], network.bh[unit], network.wx[unit, text[position]]
        change, drive, bias, input_term = map(float, terms)
        reasons.append(Reason(unit, change, drive, bias, input_term, sources, next(iter(origins), None)))
    context = spell(text[: position + 1][-_CONTEXT_SHOWN:].tobytes())
    predicted = spell(bytes([network.log_chances(state).argmax()]))
    return Justification(position, context, spell(target.tobytes()), predicted, loss, reasons)
