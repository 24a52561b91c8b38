"""Layered networks of resistors and diodes, on dense matrices in float32 or float64."""
