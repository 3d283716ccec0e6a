"""Any number of distinct posts, made of real tweets that no model here was trained on."""

from collections.abc import Iterator
from functools import cache

import orjson

from benchmarks.figures import dataset

_USERS = 100_000


def distinct_texts(count: int) -> Iterator[str]:
    """Each is the first half of one tweet and the second half of another, so no cache of results helps."""
    heads, tails = _halves()
    if count > len(heads) * len(tails):
        raise ValueError("there are too few tweets")
    for number in range(count):
        turn, head = divmod(number, len(heads))
        yield f"{heads[head]} {tails[(head + turn) % len(tails)]}"


def distinct_posts(count: int) -> Iterator[bytes]:
    """Those texts as lines of JSON, each with a user, and its number as its id."""
    for number, text in enumerate(distinct_texts(count)):
        yield orjson.dumps({"id": str(number), "user": f"user{number * 7919 % _USERS}", "text": text})


@cache
def _halves() -> tuple[list[str], list[str]]:
    tweets = dataset("posts/semeval.test")
    tweets += [post for post in dataset("posts/sentistrength.test") if post["source"] == "twitter"]
    split = [words for tweet in tweets if len(words := tweet["text"].split()) > 1]
    heads = dict.fromkeys(" ".join(words[: len(words) // 2]) for words in split)
    tails = dict.fromkeys(" ".join(words[len(words) // 2 :]) for words in split)
    return list(heads), list(tails)
