import numpy as np
import pytest

from circuits import InputError
from circuits.io import files
from protocols.boolean_automaton import Network, Recipe, Settings, checkpoint_bytes, read_checkpoint, read_text


def published_layout(network):
    return b"".join(array.astype("<f4").tobytes() for array in network.arrays().values())


def test_any_bytes_are_read_and_only_as_many_as_asked(tmp_path):
    path = tmp_path / "huge"
    with path.open("wb") as file:
        file.write(bytes(range(256)))
        file.truncate(2**32)
    assert read_text(path, 256).tolist() == list(range(256))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"abc", "too short.*longer file\\.$"),
        (b"ab" * 100, "--length 200"),
        (b"a" * 2000, "all 'a'"),
    ],
)
def test_unusable_texts_are_refused(tmp_path, content, message):
    (tmp_path / "text").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / "text")


@pytest.mark.parametrize("read", [read_text, read_checkpoint])
def test_missing_files_and_folders_are_refused(tmp_path, read):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="Cannot read"):
            read(path)


@pytest.mark.parametrize("encode", [checkpoint_bytes, published_layout])
def test_both_layouts_give_back_the_weights(tmp_path, network, encode):
    (tmp_path / "weights").write_bytes(encode(network))
    for name, array in read_checkpoint(tmp_path / "weights").arrays().items():
        assert np.array_equal(array, network.arrays()[name])


@pytest.mark.parametrize(
    ("encode", "message"),
    [
        (lambda network: published_layout(network)[:-4], "only 329,212"),
        (lambda network: published_layout(network) + b"\n", "has more"),
        (lambda network: b"text" * 82_304, "little-endian"),
        (lambda network: checkpoint_bytes(network.replace(bh=np.full(128, np.nan))), "bh in .* NaN"),
        (lambda network: checkpoint_bytes(network)[:1000], "damaged.*Give --checkpoint"),
        (lambda network: files.npz_bytes({"wx": network.wy}), "no float array 'wx'"),
    ],
)
def test_unusable_checkpoints_are_refused(tmp_path, network, encode, message):
    (tmp_path / "weights").write_bytes(encode(network))
    with pytest.raises(InputError, match=message):
        read_checkpoint(tmp_path / "weights")


@pytest.mark.parametrize("change", [{"length": 10**9}, {"length": 20}, {"explain": 1023}, {"adam_rate": 0}])
def test_settings_out_of_range_are_refused(change):
    with pytest.raises(InputError, match=f"--{next(iter(change)).replace('_', '-')} is"):
        Settings(**change)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Network.initial(np.random.default_rng(0)).bpc(b"a"), "at least two bytes"),
        (lambda: read_text(length=-1), "length is -1"),
        (lambda: Recipe(epochs=2.5), "whole epochs"),
        (lambda: Recipe(epochs=10**12), "at most 1000000"),
        (lambda: read_text(length=10**12), "at most 100000000"),
        (lambda: Network.initial(np.random.default_rng(0), 10**6), "at most 4096"),
        (lambda: Network.initial(np.random.default_rng(0)).bpc(np.broadcast_to(np.uint8(1), 10**12)), "of bytes"),
    ],
)
def test_unusable_sizes_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("length", [4096, 4097, 4098])
def test_a_text_whose_trace_does_not_fit_is_still_scored(network, length, monkeypatch):
    text = np.random.default_rng(0).integers(0, 256, length, np.uint8)
    whole = network.run(text).bpc()
    monkeypatch.setattr("circuits.machine.memory", lambda: 5e6)
    with pytest.raises(InputError, match="A trace of"):
        network.run(text)
    assert network.bpc(text) == whole
