"""Numbers as SPICE writes them."""

import re

from circuits.exceptions import InputError

_POWERS = {"t": 12, "g": 9, "meg": 6, "k": 3, "m": -3, "u": -6, "µ": -6, "μ": -6, "n": -9, "p": -12, "f": -15, "": 0}
_NUMBER = re.compile(rf"([+-]?(?:\d+\.?\d*|\.\d+))(?:e([+-]?\d{{1,3}}))?\s*({'|'.join(_POWERS)})m?")
_RANDOM = re.compile(r"\b(a?gauss|a?unif|limit)\s*\(", re.IGNORECASE)


def spice_number(text: str | float) -> float:
    """Such as 138u, 0.5um or 2e-5. As in SPICE, a lone m is milli."""
    if not isinstance(text, str):
        return text
    if not (found := _NUMBER.fullmatch(text.strip().lower())):
        raise InputError(f"{text!r} is not a number. Write it as 138u or 1.38e-4.")
    return float(f"{found[1]}e{int(found[2] or 0) + _POWERS[found[3]]}")


def nominal(text: str) -> str:
    """With no spread in any random draw. A table is of one device, so every edge must be that device."""
    for call in reversed(list(_RANDOM.finditer(text))):
        depth, ends = 1, []
        for mark in re.compile(r"[(),]").finditer(text, call.end()):
            depth += {"(": 1, ")": -1, ",": 0}[mark[0]]
            if depth == 0 or (depth == 1 and mark[0] == ","):
                ends.append(mark.start())
            if depth == 0:
                break
        # With three arguments, limit is PSpice's, and clips.
        if depth == 0 and len(ends) > 1 and (call[1].lower() != "limit" or len(ends) == 2):
            text = f"{text[: ends[0]]},0{text[ends[1] :]}"
    return text
