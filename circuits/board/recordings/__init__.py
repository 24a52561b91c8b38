"""Recordings of a real board: what was set, what was measured, and the files that hold them."""
