import numpy as np
import pytest

from edgeidx.errors import ModelError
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
