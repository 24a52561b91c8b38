"""What every package raises."""


class InputError(ValueError):
    """An argument, setting or file that cannot be used. The message names the value, the cause and the remedy."""


class ConvergenceError(RuntimeError):
    """No steady state was found. Training marks the run as failed instead of raising this."""
