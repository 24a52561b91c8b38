"""Is a trained recurrent network a Boolean automaton whose weights can be written down from the text?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
