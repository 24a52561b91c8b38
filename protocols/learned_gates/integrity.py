"""The checks behind gate S1, apart from the browser's."""

from collections.abc import Mapping

import numpy as np

from analysis import Gate, Seal, Verdict
from numba_kernels.learned_gates.layout import READS, THRESHOLD_LIMIT, Episodes
from protocols.learned_gates.gradient_check import TOLERANCE, gradient_error
from protocols.learned_gates.model.data import VALIDATION
from protocols.learned_gates.model.receiver import Readout, Receiver
from protocols.learned_gates.model.wirings import WIRINGS

_BLIND = Gate("blindness", "Given the same readings, a receiver acts the same whatever the states and questions.")
_CHANNEL = Gate("channel", "Eight reads; gates positive and of unit length; |threshold| ≤ 0.15; binary replies ±1.")
_SEAL = Gate("seal", "The seal holds, and each run's weights give the lowest validation loss of its trace.")
_GRADIENT = Gate("gradient", f"The gradient over a tree of replies is within {TOLERANCE:g} of central differences.")


def is_blind(receiver: Receiver, episodes: Episodes, readout: Readout) -> bool:
    """Replays the readings as pure noise on an empty memory, with other questions."""
    replay = episodes._replace(
        states=np.zeros_like(episodes.states), questions=np.roll(episodes.questions, 1, axis=0), noise=readout.readings
    )
    again = receiver.play(replay)
    return all(
        np.array_equal(getattr(again, key), getattr(readout, key)) for key in ("gates", "thresholds", "estimates")
    )


def obeys_channel(readout: Readout, graded: bool) -> bool:
    return bool(
        readout.gates.shape[1] == READS
        and (readout.gates > 0).all()
        and np.allclose(np.linalg.norm(readout.gates, axis=-1), 1, rtol=1e-12)
        and (abs(readout.thresholds) <= THRESHOLD_LIMIT).all()
        and (graded or (abs(readout.replies) == 1).all())
    )


def check_runs(receivers: Mapping[str, Receiver], seal: Seal) -> list[Verdict]:
    """Every sealed run, on the validation set."""
    episodes = VALIDATION.episodes()
    failures: dict[Gate, list[str]] = {_BLIND: [], _CHANNEL: [], _SEAL: []}
    for name, receiver in receivers.items():
        readout = receiver.play(episodes)
        holds = {
            _BLIND: is_blind(receiver, episodes, readout),
            _CHANNEL: obeys_channel(readout, receiver.wiring.graded),
            _SEAL: np.isclose(readout.losses.mean(), seal.runs[name].trace.min(), rtol=1e-9, atol=0),
        }
        for check, held in holds.items():
            failures[check] += [] if held else [name]
    return [
        check.judge(not names, f"fails for {', '.join(names)}" if names else f"holds for all {len(receivers)} runs")
        for check, names in failures.items()
    ]


def check_gradients(seed: int) -> Verdict:
    worst = np.max([gradient_error(wiring, seed) for wiring in WIRINGS.values()])
    return _GRADIENT.judge(worst <= TOLERANCE, f"largest difference {worst:.1e} over {len(WIRINGS)} models")
