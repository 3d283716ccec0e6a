import pytest

from moodwire.posts.examples import Examples


def test_repeats_without_an_id_are_votes_and_repeats_of_an_id_are_versions():
    labels = [{"text": "good", "sentiment": name} for name in ["positive"] * 4 + ["negative"]]
    assert Examples.of(labels).sentiment.shares.tolist() == [pytest.approx([0.2, 0, 0.8])]
    assert Examples.of([label | {"id": 1} for label in labels]).sentiment.shares.tolist() == [[1, 0, 0]]
