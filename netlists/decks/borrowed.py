"""A designer's definitions in a deck. They may come from a saved file, so they are checked here once more."""

import re

from circuits.exceptions import InputError
from netlists.decks.dialects import compatibility_line, stated_mode
from netlists.decks.text import Deck, comment, number
from netlists.models.library import RESERVED_PREFIX, Library, require_harmless
from netlists.models.numbers import spice_number
from netlists.models.statements import Statement, split
from netlists.models.transistors import card_kind


def _claim(deck: Deck, name: str, value: str) -> bool:
    """Whether this is the first part to define `name`. ngspice would let one of two definitions win in silence."""
    if deck.borrowed.get(name, value).lower().split() != value.lower().split():
        raise InputError(
            f"Two parts of this deck differ in {name}, and a deck has only one. Make them agree, or rename one part."
        )
    is_first, deck.borrowed[name] = name not in deck.borrowed, value
    return is_first


def _unshadowed(statements: list[Statement], library: Library, deck: Deck) -> list[str]:
    """ngspice looks for a parameter in each enclosing subcircuit first, and would find ours of the same name."""
    parameters = {name for each in library.definitions if each.head.keyword == ".param" for name in each.names}
    if not (clashes := "|".join(parameters & deck.parameters)):
        return [statement.text for statement in statements]
    # On a card, a name before an equals sign or a bracket is the simulator's own.
    patterns = {True: rf"(?i)\b({clashes})\b(?!\s*(?:\(|=(?!=)))", False: rf"(?i)\b({clashes})\b"}
    return [re.sub(patterns[each.keyword == ".model"], r"own_\1", each.text) for each in statements]


def checked_lines(lines: str) -> str:
    statements = split(lines, "a part's text")
    for statement in statements:
        require_harmless(statement)
    return "\n".join(statement.text for statement in statements)


def add_definitions(deck: Deck, heading: str, text: str, *, is_edge: bool = False) -> None:
    """What an earlier part has brought, such as the same op-amp, is left out."""
    library, lines, temperature = Library(split(text, "a part's definitions")), [], 27.0
    if (mode := stated_mode(text)) and _claim(deck, "ngspice's mode", mode):
        lines.append(compatibility_line(mode).strip())
    for statement in library.loose:
        if statement.keyword != ".temp":
            raise statement.refusal("which is no definition.")
        temperature = spice_number("".join(statement.arguments))
    if is_edge and text and _claim(deck, "the temperature", number(temperature)) and library.loose:
        lines.append(f".temp {number(temperature)}")
    # Options act on every transistor in the deck. Our own card has nothing that they would change.
    cards = [each for definition in library.definitions for each in definition.statements if card_kind(each)]
    options = " ".join(dict.fromkeys(library.options))
    has_transistors = any(not card.words[1].startswith(RESERVED_PREFIX) for card in cards)
    if (options or has_transistors) and _claim(deck, "their .options", options) and options:
        lines.append(".options " + checked_lines(options))
    # A part may define a name twice, as with a corner's parameter, so all of its definitions of a name count as one.
    fresh = {
        name: _claim(deck, name, "\n".join(each.text for definition in definitions for each in definition.statements))
        for name, definitions in library.named.items()
    }
    new = [definition for definition in library.definitions if any(fresh[name] for name in definition.names)]
    statements = [statement for definition in new for statement in definition.statements]
    for statement in statements:
        require_harmless(statement)
    if lines or statements:
        # The subcircuits that will enclose this part are not all in the deck yet.
        deck.add(lambda: comment(heading) + "\n".join([*lines, *_unshadowed(statements, library, deck)]))
