"""Records as data scientists hold them."""

from datetime import UTC, datetime

import numpy as np
import pytest

import moodwire
from moodwire import MoodwireError, PostModel, QAModel, UserGraph


class Frame:
    """Like a DataFrame, it iterates over its columns' names."""

    columns = ("text",)

    def __iter__(self):
        return iter(self.columns)


@pytest.mark.parametrize("given", [Frame(), {"text": "I hate it"}, None])
def test_what_is_no_list_is_refused_and_its_keys_are_never_scored(given):
    for call in (moodwire.score, PostModel.train, QAModel.named("fast").score, UserGraph):
        with pytest.raises(MoodwireError, match="in a list"):
            call(given)


def test_numpys_values_and_nan_count_as_the_plain_ones():
    class Stamp(datetime):
        pass

    held = {
        "answer": np.str_("I love it"),
        "question": np.nan,
        "user": np.int64(7),
        "time": Stamp(2026, 1, 2),
    }
    plain = {"answer": "I love it", "user": 7, "time": "2026-01-02T00:00:00"}
    assert QAModel.named("fast").score([held]) == QAModel.named("fast").score([plain])
    assert QAModel.named("fast").score([{"answer": np.str_("Fine")}]) == QAModel.named("fast").score(
        [{"answer": "Fine"}]
    )
    link = {
        "source": np.int64(1),
        "target": np.str_("a"),
        "type": "like",
        "time": Stamp(2026, 1, 2, tzinfo=UTC),
    }
    assert [result.user for result in UserGraph(links=[link]).score()] == ["1", "a"]


@pytest.mark.parametrize("model", [PostModel, QAModel])
def test_a_base_that_is_no_model_is_named(model):
    with pytest.raises(MoodwireError, match="base must be a model"):
        model.train([], base="starter")
