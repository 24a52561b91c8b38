"""The Boolean-automaton study: an epoch against float32 NumPy on one thread, and growth with the text's length."""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Result, Timing, best_times, show, show_row, show_target
from protocols.boolean_automaton import Network, Recipe, read_text, train, work
from protocols.boolean_automaton.analyses import construction, patterns
from protocols.boolean_automaton.model import training
from tests.protocols.boolean_automaton import reference

EPOCH_TARGET = 2.5
ANALYSES_BUDGET = 20.0


def text_of(length: int) -> np.ndarray:
    """Random stretches of the sample, so that a long text is not one short loop."""
    sample = read_text(length=2048)
    starts = np.random.default_rng(0).integers(0, len(sample) - 16, length // 16)
    return sample[(starts[:, None] + np.arange(16)).ravel()]


def analyse_everything(network: Network, text: np.ndarray) -> None:
    work.analyse(network, text, (0, 0))
    patterns.measure(text, np.random.default_rng(0))
    construction.measure_in_sample(text)
    construction.measure_held_out(text)


def peak_bytes(length: int) -> int:
    tracemalloc.start()
    work.analyse(Network.initial(np.random.default_rng(0)), text_of(length), (0, 0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure() -> Iterator[Result | Timing]:
    text = text_of(1024)
    network, _ = train(Network.initial(np.random.default_rng(0)), text, Recipe(epochs=100))
    for optimiser, length in [("sgd", 1024), ("adam", 1024), ("sgd", 65_536)]:
        sample, weights = text_of(length), {name: array.copy() for name, array in network.arrays().items()}
        ours = partial(next, training.epochs(network, sample, Recipe(optimiser, rate=1e-3)))
        plain = partial(reference.epoch, weights, sample, 1e-3, {} if optimiser == "adam" else None)
        times = best_times(ours, plain, rounds=20 if length == 1024 else 2)
        yield Result(f"RNN epoch, {optimiser}, {length // 1024} KiB", *times, "NumPy, float32", EPOCH_TARGET)

    (short,) = best_times(partial(analyse_everything, network, text), rounds=1)
    yield Timing("All analyses of an RNN checkpoint, 1 KiB", short, ANALYSES_BUDGET)
    short, long = best_times(
        *(partial(work.analyse, network, text_of(size), (0, 0)) for size in (1024, 4096)), rounds=1
    )
    yield Result("Analyses of an RNN's states, 4 KiB", long, 4 * short, "4 × the time for 1 KiB")


if __name__ == "__main__":
    show(measure())
    short, long = peak_bytes(1024) / 1e6, peak_bytes(4096) / 1e6
    show_row("Peak memory of those analyses, 4 KiB", f"{long:.0f} MB", "1 KiB", f"{short:.0f} MB")
    show_target("at most 4 times", long <= 4 * short)
