"""Networks that learn by themselves: graphs, elements, component errors, tasks, rules and `train`."""

import lazy_loader

# Names load on first use, so that `--help` does not wait for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
