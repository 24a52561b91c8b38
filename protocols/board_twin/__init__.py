"""Calibrate a twin of a real board on its recordings, judge it on runs it did not fit, and forecast SDIL."""
