"""Do gates and thresholds steered by earlier replies read a memory better than a fixed schedule?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
