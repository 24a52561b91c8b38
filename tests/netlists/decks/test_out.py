"""`--out` replaces nothing but an unchanged deck."""

import os

import pytest

from circuits import InputError
from netlists.export import build_deck, export
from netlists.options import Options


@pytest.mark.parametrize("dialect", ["ngspice", "xyce", "ltspice"])
@pytest.mark.parametrize("deck", ["op", "twin", "learning"])
def test_our_own_deck_is_replaced(tmp_path, deck, dialect):
    (out := tmp_path / "a.cir").touch()
    export(Options(out=out, deck=deck, dialect=dialect, title="first"))
    out.write_bytes(out.read_bytes().replace(b"\n", b"\r\n"))
    export(Options(out=out))
    assert out.read_text() == build_deck(Options())


@pytest.mark.parametrize(
    "edit", [lambda deck: "a,b\n1,2\n", lambda deck: deck + "* note\n", lambda deck: deck.replace("2.33", "2.5", 1)]
)
def test_any_other_file_is_kept(tmp_path, edit):
    (out := tmp_path / "a.cir").write_text(text := edit(build_deck(Options())))
    with pytest.raises(InputError, match="so it is kept"):
        export(Options(out=out))
    assert out.read_text() == text


def test_a_full_disk_leaves_the_old_deck(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    export(Options(out=(out := tmp_path / "a.cir")))
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        export(Options(out=out, side=8))
    assert out.read_text() == build_deck(Options()) and len(list(tmp_path.iterdir())) == 1
