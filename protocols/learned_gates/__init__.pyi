from .histories import memory_states as memory_states
from .models import MODELS as MODELS
from .receiver import Readout as Readout
from .receiver import Receiver as Receiver
