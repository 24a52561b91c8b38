"""Turn the records of earlier formats into those of `schema.py`. Only stored data is touched, never our classes."""

from typing import Any

Record = dict[str, Any]

# Format 1 named each record after the class that it had then.
_KINDS_OF_FORMAT_1 = {
    "SavedNetwork": "saved_network",
    "Network": "network",
    "Difference": "difference",
    "Resistor": "resistor",
    "Transistor": "transistor",
    "Parts": "parts",
    "Chip": "chip",
    "Task": "task",
    "Condition": "condition",
    "Clamp": "clamp",
    "Correction": "correction",
    "Run": "run",
    "Procedure": "procedure",
    "State": "state",
    "Training": "training",
}


def migrate(records: list[Record], version: int) -> list[Record]:
    return [_from_format_1(record) for record in records] if version == 1 else records


def _from_format_1(record: Record) -> Record:
    kind, fields = _KINDS_OF_FORMAT_1[record["kind"]], dict(record["fields"])
    if kind == "correction":
        fields["rule"] = {"function": fields["rule"]["rule"], "own": fields["rule"]["own"]}
    if kind == "clamp":
        settings = ("strength", "full_scale", "normalised") if fields["kind"] == "overclamp" else ("strength",)
        fields = {"preset": fields["kind"], "settings": [fields[name] for name in settings]}
    return {"kind": kind, "fields": fields}
