"""Networks and their learning circuitry as SPICE text."""

import warnings

# Two of PySpice's docstrings warn whenever they are compiled, which an installer such as uv leaves to the first run.
warnings.filterwarnings("ignore", category=SyntaxWarning, module=".*PySpice")
