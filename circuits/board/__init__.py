"""Recordings of a real board, and the model that is fitted to them."""
