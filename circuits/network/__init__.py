"""Graphs with terminals, and the lattices that make them."""
