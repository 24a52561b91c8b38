"""The error that commands report in one line, with exit status 2."""


class InputError(ValueError):
    """A setting, file or folder that cannot be used. The message names the value, the cause and the remedy."""
