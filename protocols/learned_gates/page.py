"""Receivers and episodes as JavaScript sees them, and the page that steps through their reads."""

from collections.abc import Mapping
from typing import Any

import jinja2

from analysis import files
from numba_kernels.learned_gates.layout import CONTEXT, RANDOM, SCHEDULE, ZERO
from protocols.learned_gates.model.data import DataSet
from protocols.learned_gates.model.receiver import Receiver
from protocols.learned_gates.model.wirings import named_parameters

_SOURCES = {CONTEXT: "context", SCHEDULE: "schedule", RANDOM: "random", ZERO: "zero"}


def export_receiver(receiver: Receiver) -> dict[str, Any]:
    wiring = receiver.wiring
    sources = {"gate": _SOURCES[wiring.gate], "threshold": _SOURCES[wiring.threshold]}
    return files.plain({"weights": named_parameters(receiver.weights), "wiring": wiring._asdict() | sources})


def export_episodes(data: DataSet) -> list[dict[str, Any]]:
    """Each history of a set that has one trajectory a history."""
    keys = ("history", "state", "questions", "noise", "random_logits")
    rows = zip(data.histories(), *data.episodes(), strict=True)
    return [files.plain(dict(zip(keys, row, strict=True))) for row in rows]


def render_page(receivers: Mapping[str, Receiver], sets: Mapping[str, DataSet]) -> str:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("protocols.learned_gates", "."), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template("page.html").render(
        receivers={name: export_receiver(receiver) for name, receiver in receivers.items()},
        episodes={
            f"{family} {number}": episode
            for family, data in sets.items()
            for number, episode in enumerate(export_episodes(data), start=1)
        },
    )
