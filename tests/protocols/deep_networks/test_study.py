import dataclasses

import numpy as np
import pandas as pd
import pytest

from circuits import InputError
from protocols.command import parse, results_path, run_study
from protocols.deep_networks import gates, images, study
from protocols.deep_networks.recipe import ImageRecipe
from protocols.deep_networks.settings import Settings


def small(out, *arguments):
    return parse(
        Settings, ["--quick", "--out", str(out), "--threads", "1", "--images", "900", "--epochs", "8", *arguments]
    )


def outcomes(verdicts):
    return {verdict.id: verdict.outcome for verdict in verdicts}


def test_a_quick_run_learns_shapes_that_no_plane_separates(tmp_path):
    findings = run_study(small(tmp_path, "--seeds", "2", "--conditions", "clean", "raw", "sdil", "--rates", "1"))
    runs = pd.read_csv(tmp_path / "runs.csv")
    errors = runs[runs["hidden"] == 64].groupby("condition")["test_error"].mean()
    assert max(errors["clean"], errors["sdil"]) < 0.03 < errors["raw"]
    assert len(runs) == 12 and set(runs["status"]) == {"ok"}
    assert outcomes(findings.gates)["D3"] == "not_evaluated"
    assert (tmp_path / "figures" / "sizes.png").exists()


@pytest.mark.usefixtures("without_figures")
def test_test_labels_change_nothing_but_the_test_error(tmp_path, monkeypatch):
    options = ("--seeds", "1", "--hidden", "16", "--conditions", "sdil", "--patch", "5")
    before, own = run_study(small(tmp_path / "a", *options)), images.made_up_images(0)
    spoiled = dataclasses.replace(own, test=images.Images(own.test.pixels, (own.test.labels + 1) % 4))
    monkeypatch.setattr(study, "made_up_images", lambda seed: spoiled)
    after = run_study(small(tmp_path / "b", *options))
    assert after.runs["test_error"].item() > 0.7 > 0.3 > before.runs["test_error"].item()
    assert after.results["trials"] == before.results["trials"]
    pd.testing.assert_frame_equal(*(each.runs.drop(columns=["test_error", "wall_time"]) for each in (before, after)))


@pytest.mark.parametrize("patch", [None, 3])
def test_the_recipe_counts_its_edges_and_its_patches_cover_the_image(patch):
    recipe = ImageRecipe((6, 5), 4, 25, patch)
    network = recipe.network
    assert recipe.edge_count == network.edge_count
    assert set(network.sources) <= set(network.edges[:, 0])
    fixed = dataclasses.replace(recipe, first_layer="fixed").network
    assert set(fixed.edges[fixed.plastic, 1]) == set(network.output_nodes)


def test_other_images_are_frozen_too_and_get_their_own_folder(tmp_path):
    assert Settings(data=tmp_path).is_frozen() and not Settings(data=tmp_path, epochs=2).is_frozen()
    assert results_path(Settings(data=tmp_path)) != results_path(Settings())


def test_networks_beyond_the_limits_are_refused():
    with pytest.raises(InputError, match="--patch is 6"):
        ImageRecipe((6, 5), 4, 10, 6)
    with pytest.raises(InputError, match="edges with 16,000 hidden nodes"):
        ImageRecipe((28, 28), 10, 16_000, None)


@pytest.mark.parametrize(
    ("changes", "failing"),
    [
        ({}, set()),
        ({"clean": (2, 2), "sdil": (2.5, 2.2), "cds": (2.5, 2.2)}, {"D1"}),
        ({"raw": (5, 50)}, {"D2"}),
        ({"constant_calibration": (30, 2)}, {"D3"}),
        ({"sdil": (8, 3.5), "cds": (8, 3.5)}, {"D4"}),
        ({"sdil": (5.1, 2.5)}, {"D5"}),
        ({"cds": (6, 4)}, {"D6"}),
    ],
)
def test_each_gate_fails_on_its_own_evidence(changes, failing):
    percent = {"clean": (5, 2), "raw": (50, 50), "constant_calibration": (30, 20), "sdil": (6, 2.2), "cds": (6, 2.4)}
    random = np.random.default_rng(0)
    rows = [
        {"hidden": hidden, "condition": name, "seed": seed, "test_error": error / 100 + 1e-4 * random.normal()}
        for name, errors in (percent | changes).items()
        for hidden, error in zip((10, 100), errors, strict=True)
        for seed in range(3)
    ]
    assert {name for name, outcome in outcomes(gates.judge(pd.DataFrame(rows))).items() if outcome != "pass"} == failing
