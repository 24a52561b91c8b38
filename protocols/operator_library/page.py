"""The page on which a reader steps through an episode while the replays compete."""

import jinja2
import numpy as np

from protocols.operator_library.figures import compound_names
from protocols.operator_library.model.episodes import Floats, Indices
from protocols.operator_library.model.world import World, replay

_RIVALS, _COORDINATES = 12, 16


def _strips(states: Floats) -> list:
    """The first entity's coordinates, in hundredths of their usual size."""
    return np.rint(100 * states.shape[-1] ** 0.5 * states[..., 0, :_COORDINATES]).astype(int).tolist()


def render_page(matrices: Floats, rules: Indices, examples: Floats, labels: Indices, errors: Floats) -> str:
    """`matrices` are the learned ones, in the true primitives' order. `errors` is (examples, rules)."""
    apply, names, episodes = World(matrices).apply, compound_names(rules), {}
    for observed, label, scores in zip(examples, labels, errors, strict=True):
        true, rivals = rules[label].tolist(), np.sort(np.argsort(scores)[:_RIVALS])
        replays = np.array([replay(apply, rules[rival].tolist(), observed) for rival in rivals])
        by_frame = np.mean((replays - observed) ** 2, axis=(2, 3), dtype=float)
        running = by_frame.cumsum(axis=1) / np.arange(len(observed)).clip(1)
        episodes[names[label]] = {
            "observed": _strips(observed),
            "stages": [[slot, _strips(apply(true[:done], observed))] for done, slot in enumerate(true, 1)],
            "replays": [
                {"name": names[rival], "states": _strips(states), "errors": error.round(6).tolist()}
                for rival, states, error in zip(rivals, replays, running, strict=True)
            ],
        }
    templates = jinja2.Environment(loader=jinja2.PackageLoader("protocols.operator_library", "."), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template("page.html").render(episodes=episodes, unrelated=2 / examples.shape[-1])
