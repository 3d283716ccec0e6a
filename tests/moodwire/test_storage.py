import numpy as np
import pytest

from moodwire.errors import MoodwireError
from moodwire.storage import ARRAYS, MANIFEST, Stored


@pytest.fixture
def stored(tmp_path):
    stored = Stored(
        "posts", 1, {"names": ("a", "b")}, {"x": np.arange(6.0).reshape(2, 3).T, "y": np.zeros((0, 2))}
    )
    stored.save(tmp_path)
    return stored


def test_a_model_comes_back_whole_with_its_version(stored, tmp_path):
    loaded = Stored.load(tmp_path, "posts", 1)
    assert loaded.version == stored.version
    assert (loaded.arrays["x"] == stored.arrays["x"]).all()


@pytest.mark.parametrize("name", [ARRAYS, MANIFEST])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-9],
        lambda data: b"[]",
        lambda data: data.replace(b'"b"', b'"c"').replace(b"@", b"A"),
    ],
)
def test_a_damaged_model_is_refused(stored, tmp_path, name, damage):
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(MoodwireError, match="damaged"):
        Stored.load(tmp_path, "posts", 1)


@pytest.mark.parametrize(
    ("folder", "kind", "newest", "cause"),
    [
        ("", "qa", 1, "a qa model is needed"),
        ("", "posts", 0, "newer Moodwire"),
        ("gone", "posts", 1, "no model in"),
    ],
)
def test_the_wrong_model_is_refused_with_the_cause(stored, tmp_path, folder, kind, newest, cause):
    with pytest.raises(MoodwireError, match=cause):
        Stored.load(tmp_path / folder, kind, newest)
