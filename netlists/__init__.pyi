from .closed_loop import learning_deck as learning_deck
from .decks import op_deck as op_deck
from .decks import twin_deck as twin_deck
from .engine import Ngspice as Ngspice
from .own_parts import OwnParts as OwnParts
from .simulator import SimulationError as SimulationError
from .simulator import ngspice_version as ngspice_version
from .simulator import simulate as simulate
