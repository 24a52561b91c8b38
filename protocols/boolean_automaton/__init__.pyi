from .checkpoints import checkpoint_bytes as checkpoint_bytes
from .checkpoints import read_checkpoint as read_checkpoint
from .justification import justify as justify
from .network import Network as Network
from .settings import Settings as Settings
from .text import read_text as read_text
from .training import Recipe as Recipe
from .training import train as train
