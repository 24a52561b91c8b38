"""From a correction's rule to the compiled function that kernels call."""

import inspect
import re
import threading
from functools import partial
from typing import Any

from circuits.exceptions import InputError
from circuits.expressions.formula import name_of
from circuits.learning.corrections import CompiledRule, plain_function
from circuits.learning.snapshot import Snapshot
from numba_kernels.corrections import EXTRA_FIELDS, Rule, compile_rule, guard
from numba_kernels.corrections import Edge as Edge

# Threads that start together would otherwise each compile the rule.
_COMPILING = threading.Lock()
_COMPILED: dict[str, CompiledRule] = {}


def compile_now(rule: Rule) -> CompiledRule:
    name, snapshot = name_of(rule), Snapshot(_of_the_edge_alone(rule))
    if snapshot.unchecked_names:
        raise InputError(
            f"The rule {name} uses {snapshot.unchecked_names[0]}, which could reach outside its memory. "
            "Index edge.memory directly."
        )
    with _COMPILING:
        if snapshot.digest not in _COMPILED:
            _COMPILED[snapshot.digest] = _compile(name, snapshot)
        return _COMPILED[snapshot.digest]


def _of_the_edge_alone(rule: Any) -> Any:
    """A plain function that does what `rule` does, since Numba cannot call a `partial`."""
    if not isinstance(rule, partial):
        return plain_function(rule)
    function, before = plain_function(rule.func), rule.args
    try:
        call = inspect.signature(function).bind(*before, None, **rule.keywords)
    except TypeError as error:
        raise InputError(f"The rule {name_of(rule)} must leave one argument for the Edge: {error}.") from error
    call.apply_defaults()
    after = tuple(call.arguments.values())[len(before) + 1 :]
    return lambda edge: function(*before, edge, *after)


def _compile(name: str, snapshot: Snapshot) -> CompiledRule:
    for function in snapshot.functions:
        guard(function)
    needs_extras = not EXTRA_FIELDS.isdisjoint(snapshot.names)
    try:
        return CompiledRule(compile_rule(snapshot.function, needs_extras, snapshot.digest), needs_extras, snapshot)
    except Exception as error:  # Numba raises many kinds for code that it does not understand.
        advice = (
            "It takes one Edge and returns a number, from numbers, tuples, existing arrays and functions of those. "
            "It cannot use lists, dicts, new arrays or recursion."
        )
        if snapshot.meets_random:
            advice += " For random numbers that the run's seed repeats, use edge.random, not random or np.random."
        # Numba wraps the cause in a report on each function that leads to it.
        innermost = re.split(r"nopython frontend\)|specific error:", str(error))[-1]
        cause = re.split("raised from|During:", innermost)[0]
        raise InputError(f"Numba cannot compile the rule {name}. {advice}\n\n{cause.strip()[:600]}") from error
