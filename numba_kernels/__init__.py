"""Compiled kernels: arrays in, arrays out. Callers validate and allocate."""
