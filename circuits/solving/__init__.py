"""Steady states, from the built-in solvers or from an engine."""
