"""How good must the parts be? A budget for each component error, by size and correction."""
