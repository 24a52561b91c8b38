"""A user's Python function as data, from which its derivatives, lane code, SPICE text and saved form derive."""
