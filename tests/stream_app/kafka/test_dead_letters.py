from types import SimpleNamespace

import pytest

from moodwire.messages.batch import Refusal
from stream_app.kafka.dead_letters import dead_letters
from stream_app.kafka.private.records import Piece
from stream_app.kafka.reading import Fetched

ROOM = 5000


@pytest.mark.parametrize(
    ("key", "value", "header", "cut"),
    [
        (10, 10, 10, []),
        (10, 9000, 10, ["value"]),
        (10, 9000, 9000, ["value", "headers"]),
        (9000, 9000, 9000, ["value", "headers", "key"]),
    ],
)
def test_a_dead_letter_is_cut_no_more_than_it_must_be_and_says_so(key, value, header, cut):
    record = SimpleNamespace(
        offset=3, timestamp=1, key=b"k" * key, value=b"v" * value, headers=[("h", b"h" * header)]
    )
    fetched = Fetched.of("posts", [(0, Piece(3, 4, [record], value))])
    letters = dead_letters(fetched, [Refusal(0, "why")], "group", ROOM)
    headers = dict(letters.headers[0])
    assert letters.sizes[0] <= ROOM
    assert [name.removeprefix("moodwire.cut.") for name in headers if name.startswith("moodwire.cut.")] == cut
    assert (letters.keys[0] == record.key) == ("key" not in cut)
    assert ("h" in headers) == ("headers" not in cut)
    if cut == ["value"]:
        assert (headers["moodwire.cut.value"], letters.sizes[0]) == (b"9000", ROOM)
