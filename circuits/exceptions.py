"""What every package raises, or warns of."""

import warnings


class InputError(ValueError):
    """An argument, setting or file that cannot be used. The message names the value, the cause and the remedy."""


class InputWarning(UserWarning):
    """A note on how a file was read: what was left out, recoded or assumed."""


class FitWarning(UserWarning):
    """A trained circuit fits worse than a linear model."""


def warn(note: str) -> None:
    """Where a reader's notes go, unless its caller takes them."""
    warnings.warn(note, InputWarning, stacklevel=3)


def as_note(message: object, *where: object, **more: object) -> str:
    """A warning as a command prints it, without the line of ours that it came from."""
    return f"note: {message}\n"


class ConvergenceError(RuntimeError):
    """No steady state was found. Training marks the run as failed instead of raising this."""
