"""Handwritten 8×8 digits on 1,280 transistors, on ideal parts and on mismatched, noisy chips.

Each digit owns two output nodes, one for each way of writing it, and the highest of the 20 nodes names the digit.
`python examples/digits.py 0 1 2` scores those splits; docs/studies/digits.md has the method and the results.
"""

import sys

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import circuits
import netlists

STYLES = 2
MARGIN = 0.05
TRANSISTOR = circuits.Transistor(
    slope=1.1e-3,
    threshold=0.75,
    body_effect=1.09,
    surface_potential=0.95,
    channel_modulation=0.2,
    body="first",
    gate_range=(0.4, 8.0),
    initial_gate=1.5,
)
PARTS = circuits.Parts(threshold_sd=0.01, device_gain_sd=0.005, read_noise=0.005)
NETWORK = circuits.layered_network(64, 10 * STYLES, differential=False, element=TRANSISTOR)
DIGIT_OF_OUTPUT = np.arange(10 * STYLES) // STYLES


def learn(pixels, digits, condition, runs=8, epochs=20):
    # Two epochs on clusters of each digit give both of its nodes a start. Otherwise one would take every sample.
    styles = STYLES * digits
    for digit in range(10):
        styles[digits == digit] += KMeans(STYLES, n_init=5, random_state=0).fit_predict(pixels[digits == digit])
    started = circuits.train(
        NETWORK,
        circuits.classification_task(pixels, styles, margin=MARGIN),
        epochs=2,
        exposure=6.25e-5,
        clamp=circuits.Clamp.centred(nudge=8),  # A strong nudge in a short window stands clear of the read noise.
        condition=condition,
        parts=PARTS,
        draws=runs,
        shuffle=True,
    )
    either_style = circuits.Task(pixels, MARGIN * (digits[:, None] == DIGIT_OF_OUTPUT), "multiclass")
    return circuits.resume(started, epochs=epochs, tasks=either_style)


def read_digits(training, pixels, run):
    outputs = circuits.read_out(NETWORK, training.gates[run], pixels, chip=training.chip(run), seed=run)
    return DIGIT_OF_OUTPUT[circuits.classify(outputs)]


def check_in_ngspice(training, pixels):
    """How many of the first run's answers ngspice shares, and the largest difference of an output in V."""
    chip, floating = training.chip(0), circuits.Drive({}, {})
    copy = circuits.Copy(NETWORK, 0, chip.threshold_offset[0], chip.device_gain[0])
    with netlists.Ngspice() as ngspice:
        voltages = [ngspice.solve(copy, training.gates[0], row, floating).voltages for row in pixels]
    theirs, ours = NETWORK.read_outputs(np.array(voltages)), training.predict(pixels)
    return (circuits.classify(theirs) == circuits.classify(ours)).sum(), np.abs(theirs - ours).max()


def split_digits(split):
    """Training pixels (0 to 1 V), test pixels, training digits and test digits."""
    pixels, digits = load_digits(return_X_y=True)
    return train_test_split(pixels / 16, digits, test_size=0.2, stratify=digits, random_state=split)


if __name__ == "__main__":
    for split in map(int, sys.argv[1:] or [0]):
        pixels, test_pixels, digits, test_digits = split_digits(split)
        for condition in ("clean", "raw", "sdil"):
            training = learn(pixels, digits, condition)
            scores = [(read_digits(training, test_pixels, run) == test_digits).mean() for run in range(8)]
            print(
                f"Split {split}, {condition}: {np.mean(scores):.2%} of test digits ({min(scores):.2%} to "
                f"{max(scores):.2%} over 8 runs, trained together in {training.wall_time.sum():.1f} s)"
            )
            if split == 0:
                same, difference = check_in_ngspice(training, test_pixels)
                print(f"  ngspice shares {same} of {len(test_pixels)} answers; outputs differ by {difference:.1e} V")
