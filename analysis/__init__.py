"""Paired statistics, scaling fits, gates, the results folder and the report. Knows no study by name."""

import lazy_loader

# Names load on first use, so that `--help` does not wait for pandas and Matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
