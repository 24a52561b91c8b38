"""Bad input, and the checks that find it before compiled code runs."""


class InputError(ValueError):
    """An argument or file that cannot be used. The message names the value, the cause and the remedy."""
