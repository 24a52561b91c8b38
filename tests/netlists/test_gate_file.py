import numpy as np
import pandas as pd
import pytest

import circuits
from netlists.gate_file import read_gates

GRID = circuits.periodic_grid(4)
GATES = np.random.default_rng(0).uniform(2, 4, 32)
FRAME = pd.DataFrame({"edge": range(32), "gate": GATES})


@pytest.mark.parametrize(
    "write",
    [
        lambda path: np.savetxt(path, GATES),
        lambda path: np.savetxt(path, GATES[None], delimiter=","),
        lambda path: pd.Series(GATES).to_csv(path, index=False),
        lambda path: pd.Series(GATES).sort_values().to_csv(path),
        lambda path: FRAME.assign(edge=FRAME.edge + 1).sort_values("gate").to_csv(path, index=False),
        lambda path: FRAME.assign(edge="e" + FRAME.edge.astype(str)).sort_values("edge").to_csv(path, index=False),
    ],
)
def test_gates_as_scripts_save_them(tmp_path, write):
    write(tmp_path / "gates.txt")
    assert read_gates(tmp_path / "gates.txt", GRID).tolist() == GATES.tolist()


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.assign(gate=GATES * 1000), "32 of the 32 gates.*millivolts"),
        (FRAME.assign(gate=GATES / 1000), "in volts"),
        (FRAME.replace({"edge": {2: 1}}), "row 4: '1'.*repeated"),
        (FRAME.replace({"edge": {2: 40}}), "row 4: '40'.*from 0 to 31"),
    ],
)
def test_wrong_units_and_edge_numbers_are_refused(tmp_path, frame, message):
    frame.to_csv(tmp_path / "gates.csv", index=False)
    with pytest.raises(circuits.InputError, match=message):
        read_gates(tmp_path / "gates.csv", GRID)
