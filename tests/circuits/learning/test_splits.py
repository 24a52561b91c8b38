import numpy as np

from circuits.learning.splits import stratified_split


def test_parts_share_out_every_stratum_and_leave_each_a_training_row():
    strata = np.random.default_rng(0).permutation(np.repeat(np.arange(5), [100, 12, 3, 2, 1]))
    parts = stratified_split(strata, (0.2, 0.2), np.random.default_rng(1))
    assert sorted(np.concatenate(parts)) == list(range(len(strata)))
    counts = [np.bincount(strata[part], minlength=5).tolist() for part in parts]
    assert counts == [[60, 8, 1, 1, 1], [20, 2, 1, 1, 0], [20, 2, 1, 0, 0]]
    assert set(parts[2]) != set(stratified_split(strata, (0.2, 0.2), np.random.default_rng(2))[2])
