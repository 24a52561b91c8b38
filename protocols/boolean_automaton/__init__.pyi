from .model.checkpoints import checkpoint_bytes as checkpoint_bytes
from .model.checkpoints import read_checkpoint as read_checkpoint
from .model.justification import justify as justify
from .model.network import Network as Network
from .model.text import read_text as read_text
from .model.training import Recipe as Recipe
from .model.training import train as train
from .settings import Settings as Settings
