"""Handwritten 8×8 digits on a diode network, on ideal parts and on mismatched, noisy chips.

Each hidden node sees a square of 5×5 pixels. docs/studies/digits.md has the method and the results.
"""

import dataclasses

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import circuits

HIDDEN, SIDE, EPOCHS = 256, 5, 40
AMPLITUDE, MARGIN, SHIFT = 4.0, 0.06, 2.0
PARTS = circuits.Parts(threshold_sd=0.01, device_gain_sd=0.005, read_noise=0.005)

corners = np.divmod(np.arange(HIDDEN) % (HIDDEN // 2) * (9 - SIDE) ** 2 // (HIDDEN // 2), 9 - SIDE)
offsets = np.indices((8, 8)).reshape(2, 64, 1) - np.array(corners)[:, None]
NETWORK = circuits.diode_network(
    128,
    10,
    hidden=[HIDDEN],
    joined=((offsets >= 0) & (offsets < SIDE)).all(axis=0).repeat(2, axis=0),
    bias=0.6,
    element=[circuits.SYNAPSE, dataclasses.replace(circuits.SYNAPSE, slope=5e-6)],
)


def score(condition, runs=8):
    """Each run's accuracy on the test rows."""
    pixels, digits = load_digits(return_X_y=True)
    *rows, taught, unseen = train_test_split(pixels / 16, digits, test_size=0.2, stratify=digits, random_state=0)
    volts, test_volts = (circuits.mirrored(AMPLITUDE * (each - rows[0].mean(axis=0))) for each in rows)
    training = circuits.train(
        NETWORK,
        [
            circuits.Task(volts, MARGIN * np.eye(10)[taught], "one_against_rest", name=f"run {run}")
            for run in range(runs)
        ],
        epochs=EPOCHS,
        exposure=3e-5 * (1 - (np.arange(EPOCHS) + 0.5) / EPOCHS),
        clamp=circuits.Clamp.full_shift(SHIFT, MARGIN),
        condition=condition,
        parts=PARTS,
        batch=8,
        shuffle=True,
    )
    chips = ((training.gates[run], training.chip(run), run) for run in range(runs))
    outputs = [circuits.read_out(NETWORK, gates, test_volts, chip=chip, seed=run) for gates, chip, run in chips]
    return (circuits.classify(outputs) == unseen).mean(axis=1)


if __name__ == "__main__":
    print(f"{NETWORK.plastic.sum():,} adjustable resistors and {HIDDEN} diodes")
    for condition in ("clean", "raw", "sdil"):
        scores = score(condition)
        print(f"{condition}: {scores.mean():.2%} of test digits ({scores.min():.2%} to {scores.max():.2%} over 8 runs)")
