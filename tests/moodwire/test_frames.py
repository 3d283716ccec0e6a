import pandas as pd
import polars as pl
import pytest

import moodwire

TEXTS = ["I love this kettle", None, "The film was awful, and so was the music"]


@pytest.fixture(scope="module")
def model():
    return moodwire.PostModel.named("fast")


@pytest.mark.parametrize("column", [pd.Series(TEXTS), pd.Series(TEXTS, dtype="string"), pl.Series(TEXTS)])
def test_a_column_gives_a_table_of_its_own_library_with_the_scores_of_its_texts(column, model):
    table = moodwire.score_frame(column, model)
    assert type(table) is (pd.DataFrame if isinstance(column, pd.Series) else pl.DataFrame)
    assert list(table["status"]) == ["ok", "empty", "ok"]
    score = model.score(TEXTS[2])
    assert (table["score"][2], table["negative"][2]) == (score.score, score.polarity["negative"])
    assert table["emotion_anger"][2] == score.emotions["anger"]
    assert table["topics"][2] == "; ".join(topic.name for topic in score.topics) != ""


def test_the_table_has_the_columns_index_and_the_same_columns_with_no_rows(model):
    table = moodwire.score_frame(pd.Series(TEXTS, index=["c", "a", "a"]), model)
    assert list(table.index) == ["c", "a", "a"]
    assert list(moodwire.score_frame(pd.Series([]), model).columns) == list(table.columns)


def test_a_whole_frame_or_a_number_is_refused_with_its_place(model):
    with pytest.raises(moodwire.MoodwireError, match="frame\\['text'\\]"):
        moodwire.score_frame(pd.DataFrame({"text": TEXTS}), model)
    with pytest.raises(moodwire.MoodwireError, match="text 1: expected a string"):
        moodwire.score_frame(pd.Series(["a", 5]), model)
