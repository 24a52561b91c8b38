import json

import numpy as np
import pandas as pd
import pytest

from circuits import InputError
from protocols.command import main
from protocols.operator_library import Episodes, Library, World, compounds, fit_library, scoring
from protocols.operator_library.settings import Settings

WORLD = World.draw(3, primitives=3, dimensions=10)
GOOD = np.random.default_rng(0).normal(size=(6, 5, 2, 10))


def spoiled(index, value):
    states = GOOD.copy()
    states[index] = value
    return states


def command(*arguments):
    main(Settings, [*map(str, arguments), "--threads", "1"])


def test_command_fits_saves_and_decomposes(tmp_path):
    (singles, primitives), (pairs, rules) = WORLD.sample(1, 30, 0, (5,)), WORLD.sample(2, 5, 1, (2,))
    np.savez(tmp_path / "singles.npz", trajectories=np.array(list(singles)), labels=primitives)
    np.savez_compressed(tmp_path / "pairs.npz", np.array(list(pairs)))
    new = ["--decompose", tmp_path / "pairs.npz"]
    command("--data", tmp_path / "singles.npz", "--primitives", 3, "--seeds", 2, *new, "--out", tmp_path / "fit")
    command("--library", tmp_path / "fit/library.npz", *new, "--out", tmp_path / "again")

    names, purity = scoring.match(pd.read_csv(tmp_path / "fit/training_slots.csv")["slot_1"].to_numpy(), primitives, 3)
    found = pd.read_csv(tmp_path / "fit/decomposition.csv")
    assert purity == 1
    assert np.array_equal(names[found[["slot_1", "slot_2"]]], compounds(3, 2)[rules])
    assert found.equals(pd.read_csv(tmp_path / "again/decomposition.csv"))
    assert json.loads((tmp_path / "fit/summary.json").read_text())["frozen"] is False


@pytest.mark.parametrize("latent", [None, 16])
def test_rare_rules_get_slots_of_their_own(latent):
    episodes, rules = World.draw(11).sample(1, 200, 0, (4,))
    kept = np.concatenate([np.flatnonzero(rules == rule)[:count] for rule, count in enumerate([200, 60, 20, 10])])
    states = np.array(list(episodes))[kept]
    slots = fit_library(states, latent=latent).decompose(states, depth=1).best
    assert scoring.match(slots, rules[kept], 4)[1] == 1


def test_ragged_episodes_keep_their_order_in_any_unit_or_layout():
    episodes, rules = WORLD.sample(2, 3, 0, (1, 4))
    ragged = [np.asfortranarray(one[: 5 + place % 3], float) * 1e-60 for place, one in enumerate(episodes)]
    assert np.array_equal(Library(WORLD.matrices).decompose(ragged).best, rules)


def test_library_with_encoders_survives_saving(tmp_path):
    library = fit_library(GOOD, primitives=2, gain=2, latent=4, heads=2, updates=3)
    library.save(tmp_path / "library.npz")
    assert np.array_equal(Library.load(tmp_path / "library.npz").decompose(GOOD).errors, library.decompose(GOOD).errors)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"runs": GOOD[0]}, r"'runs' in .* has shape \(5, 2, 10\), but needs the 4 axes"),
        ({"runs": GOOD[:, :1]}, "at least 2 along its frames axis"),
        ({"runs": GOOD[:0]}, "at least 1 along its episodes axis"),
        ({"runs": spoiled((3, 1, 0, 7), np.nan)}, r"'runs' in .* holds nan at \[3, 1, 0, 7\]"),
        ({"runs": spoiled((0, 4, 1, 2), -np.inf)}, r"holds -inf at \[0, 4, 1, 2\]"),
        ({"runs": spoiled((2, 3, 1), 0)}, r"all zero at \[2, 3, 1\]"),
        ({"runs": GOOD + 1j}, "complex128"),
        ({"runs": GOOD.astype(object)}, "numeric arrays"),
        ({"first": GOOD, "second": GOOD[..., :4]}, "'second' in .* has 4 dimensions, but 'first' in .* has 10"),
        ({}, "holds no arrays"),
    ],
)
def test_bad_arrays_are_refused_by_name(tmp_path, arrays, message):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=message):
        Episodes.read(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_library([GOOD[0], spoiled(1, np.nan)[1]]), r"trajectories\[1\] holds nan"),
        (lambda: fit_library(GOOD, primitives=7), "7 primitives need at least as many episodes"),
        (lambda: fit_library("runs.npz"), "Episodes.read"),
        (lambda: fit_library(GOOD, latent=11), "latent is 11"),
        (lambda: fit_library(GOOD, heads=2), "no encoder"),
        (lambda: fit_library(GOOD, gain=np.nan), "gain holds NaN"),
        (lambda: Library(WORLD.matrices[:, 0]), "matrices has shape"),
        (lambda: Library(WORLD.matrices + 1j), "needs real numbers"),
        (lambda: Library(WORLD.matrices.astype(float) * 1e60), "beyond"),
        (lambda: Library(WORLD.matrices, encoders=[[1]]), "encoders has shape"),
        (lambda: Library(WORLD.matrices * np.inf), "matrices holds NaN or infinity"),
        (lambda: Library(WORLD.matrices).decompose(GOOD[..., :9]), "9 dimensions, but the library takes 10"),
        (lambda: Library(WORLD.matrices).decompose(GOOD, depth=4), "depth is 4"),
        (lambda: compounds(30, 5), "limit of 100,000 compounds"),
    ],
)
def test_bad_arguments_are_refused_by_name(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--data missing.npz", "Cannot read missing.npz"),
        ("--data plain.npy", "numpy.savez"),
        ("--data good.npz --decompose narrow.npz", "have 4 dimensions"),
        ("--data good.npz --dimensions 10", "--dimensions describes the simulated study"),
        ("--decompose good.npz", "Give either --data"),
        ("--library good.npz --decompose good.npz", "Give the library.npz"),
        ("--library other.npz --decompose good.npz", "not a saved library"),
        ("--library later.npz --decompose good.npz", "has format 2"),
        ("--latent 4", "--latent applies only to your own trajectories"),
        ("--primitives 100", "the limit is"),
    ],
)
def test_bad_commands_exit_with_status_2_and_claim_no_folder(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    np.save("plain.npy", GOOD)
    np.savez("good.npz", GOOD)
    np.savez("narrow.npz", GOOD[..., :4])
    np.savez("other.npz", format=1, weights=GOOD)
    np.savez("later.npz", format=2, **Library(WORLD.matrices).arrays())
    with pytest.raises(SystemExit, match="2"):
        command(*arguments.split(), "--out", "out")
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out/config.json").exists()
