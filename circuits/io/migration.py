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
    return _with_engine_named([_from_format_1(record) for record in records]) if version == 1 else records


def _with_engine_named(records: list[Record]) -> list[Record]:
    """In format 1 only a training named its engine, and it did not say whether ngspice had a user's transistor."""
    if records[-1]["kind"] == "training":
        training = records[-1]["fields"]
        network = records[training["network"]["object"]]["fields"]
        is_resistive = records[network["element"]["object"]]["kind"] == "resistor"
        ours = ("kernel", "ngspice") if is_resistive else ("kernel",)
        network["trained_on"] = " + ".join(name for name in training["engine"].split(" + ") if name not in ours)
    return records


def _from_format_1(record: Record) -> Record:
    kind, fields = _KINDS_OF_FORMAT_1[record["kind"]], dict(record["fields"])
    if kind == "correction":
        fields["rule"] = {"function": fields["rule"]["rule"], "own": fields["rule"]["own"]}
    if kind == "clamp":
        settings = ("strength", "full_scale", "normalised") if fields["kind"] == "overclamp" else ("strength",)
        fields = {"preset": fields["kind"], "settings": [fields[name] for name in settings]}
    return {"kind": kind, "fields": fields}
