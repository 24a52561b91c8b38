from .model.histories import memory_states as memory_states
from .model.receiver import Readout as Readout
from .model.receiver import Receiver as Receiver
from .model.wirings import MODELS as MODELS
