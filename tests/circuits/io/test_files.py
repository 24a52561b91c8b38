import dataclasses
import os
import stat

import numpy as np
import pytest

import circuits
from circuits import InputError
from circuits.io import files, records, schema

GRID = circuits.periodic_grid()


def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to(real)
    files.write_atomically(link, b"new")
    assert link.is_symlink() and real.read_text() == "new" and stat.S_IMODE(real.stat().st_mode) == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    files.write_atomically(pipe, b"deck")
    assert os.read(reader, 10) == b"deck" and pipe.is_fifo()
    os.close(reader)


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path, tmp_path / "file" / "a.npz", tmp_path / ("long" * 100)):
        with pytest.raises(InputError, match="Cannot write"):
            circuits.save_network(path, GRID)
    circuits.save_network(tmp_path / ("n" * 255), GRID)


def test_a_save_replaces_only_an_earlier_save(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    np.savez(tmp_path / "data.npz", x=np.ones(3))
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(InputError, match="it is kept"):
            circuits.save_network(path, GRID)
        assert path.read_bytes() == before


@pytest.mark.parametrize("save", [circuits.save_training, circuits.save_network, circuits.save_recording])
def test_a_save_checks_its_arguments_first(tmp_path, save):
    circuits.save_network(path := tmp_path / "kept.npz", GRID)
    before = path.read_bytes()
    for arguments in ((path, [GRID, GRID]), (path, None), (path, np.ones(3)), (GRID, path)):
        with pytest.raises(InputError, match="must be"):
            save(*arguments)
    assert path.read_bytes() == before


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damage_to_any_byte_is_refused_or_changes_no_value(tmp_path, save):
    save(path := tmp_path / "a.npz", values=np.arange(600.0))
    whole = path.read_bytes()
    for place in [*range(200), *range(len(whole) - 150, len(whole))]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 2]) + whole[place + 1 :])
        try:
            arrays = files.read_arrays(path, "Save it again.")
        except InputError:
            continue
        np.testing.assert_array_equal(arrays["values"], np.arange(600.0))


def test_nothing_is_pickled(tmp_path):
    np.savez(tmp_path / "a.npz", values=np.array([{}]))
    with pytest.raises(InputError, match="Save it again"):
        files.read_arrays(tmp_path / "a.npz", "Save it again.")
    with pytest.raises(ValueError, match="pickle"):
        files.npz_bytes({"values": np.array([{}])})


@pytest.mark.parametrize("kind", schema.KINDS)
def test_the_schema_lists_every_field(kind):
    assert not records.unlisted_attributes(kind)


def test_a_class_and_its_fields_can_be_renamed_without_touching_files(monkeypatch):
    @dataclasses.dataclass(frozen=True)
    class Pair:
        high: int
        low: int
        added: float

    arrays = records.to_arrays(GRID.outputs[0])
    kind = schema.Kind(Pair, "plus minus added", renamed={"plus": "high", "minus": "low"}, absent={"added": 0.5})
    monkeypatch.setitem(schema.KINDS, "difference", kind)
    assert records.from_arrays(arrays, schema.FORMAT, {}) == Pair(8, 10, 0.5)
