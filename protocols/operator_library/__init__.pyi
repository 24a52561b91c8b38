from .model.episodes import Episodes as Episodes
from .model.fitting import fit_library as fit_library
from .model.library import Decomposition as Decomposition
from .model.library import Library as Library
from .model.world import World as World
from .model.world import compounds as compounds
