"""Circuits as SPICE decks, and ngspice as a solver."""
