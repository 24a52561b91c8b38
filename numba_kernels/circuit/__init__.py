"""Solving and training circuits. Each lane holds one run; all lanes share one topology."""
