from .episodes import Episodes as Episodes
from .fitting import fit_library as fit_library
from .library import Decomposition as Decomposition
from .library import Library as Library
from .world import World as World
from .world import compounds as compounds
