"""A designer's own SPICE models."""
