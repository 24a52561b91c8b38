"""Networks and their learning circuitry as SPICE text."""
