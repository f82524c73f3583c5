from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from edgeidx.errors import ModelError
from edgeidx.models.constants import Constants
from edgeidx.models.model import BUNDLED, load_model, save_model


def test_a_saved_model_loads_unchanged(tmp_path, model):
    save_model(model, tmp_path / "copy.npz")
    assert load_model(tmp_path / "copy.npz").features == model.features
    with np.load(BUNDLED) as bundled, np.load(tmp_path / "copy.npz") as copy:
        assert set(copy) == set(bundled)
        assert all(np.array_equal(copy[name], bundled[name]) for name in bundled)


@pytest.mark.parametrize(
    "damage",
    [lambda whole: b"", lambda whole: whole[:100000], lambda whole: whole[:900000] + bytes(50) + whole[900050:]],
)
def test_a_damaged_model_is_named(tmp_path, damage):
    (tmp_path / "bad.npz").write_bytes(damage(BUNDLED.read_bytes()))
    with pytest.raises(ModelError, match=r"bad\.npz: damaged"):
        load_model(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("version", "message"), [(np.array(99), "format 99 needs a later"), (np.array([{}]), "not an edgeidx model")]
)
def test_a_later_format_or_a_pickle_is_refused(tmp_path, version, message):
    np.savez(tmp_path / "other.npz", version=version)
    with pytest.raises(ModelError, match=message):
        load_model(tmp_path / "other.npz")


def saved_with(folder, **changes):
    with np.load(BUNDLED) as bundled:
        arrays = {name: changes.get(name, lambda array: array)(array) for name, array in bundled.items()}
    np.savez(folder / "changed.npz", **{name: array for name, array in arrays.items() if array is not None})
    return folder / "changed.npz"


def test_constants_travel_with_their_model(tmp_path, model):
    save_model(replace(model, constants=Constants(sharpness=9, shares={"voice": 1})), tmp_path / "own.npz")
    assert load_model(tmp_path / "own.npz").constants == Constants(sharpness=9, shares={"voice": 1})


def test_format_1_opens_with_the_constants_of_its_release(tmp_path, model):
    old = load_model(saved_with(tmp_path, version=lambda _: np.array(1), constants=lambda _: None))
    assert old.digest == model.digest
    assert (old.constants.newcomer_similarity, old.constants.merge_similarity) == (0.34, 0.81)
    assert old.constants.shares == {"voice": 0.73, "eigenvoices": 0.27}


def with_nan(array):
    array.flat[-1] = np.nan if array.dtype.kind == "f" else 99
    return array


@pytest.mark.parametrize(
    "damage",
    [lambda array: array[: len(array) // 2], lambda array: array[..., 1:], with_nan, lambda _: None],
    ids=["rows", "columns", "value", "missing"],
)
def test_no_array_can_be_damaged_unnoticed(damage, monkeypatch):
    with np.load(BUNDLED) as bundled:
        whole = dict(bundled)
    # Any number of eigenvoices is a model, if no discriminant depends on it; so is any number of classes.
    free = {"version", "classes", "eigenvoices.0", "eigenvoices.1", "eigenvoices.2"}
    for name in whole.keys() - free:
        arrays = {
            each: array for each, array in (whole | {name: damage(whole[name].copy())}).items() if array is not None
        }
        monkeypatch.setattr(np.lib.npyio, "NpzFile", lambda _, arrays=arrays: nullcontext(arrays))
        with pytest.raises(ModelError, match="damaged"):
            load_model()


def test_the_damaged_array_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"changed\.npz: damaged.*voice\.0 has the shape"):
        load_model(saved_with(tmp_path, **{"voice.0": lambda array: array[: len(array) // 2]}))
