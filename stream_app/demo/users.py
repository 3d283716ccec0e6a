"""The scene of user results: a generated community that turns against a product, and then comes round."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from itertools import product
from random import Random
from typing import Any

import orjson
from rich.console import Group, RenderableType
from rich.text import Text

from stream_app.demo.scene import COLOURS, Scene, due, framed, plain
from stream_app.kafka.reading import Fetched

SUBJECT = "acme"

_CIRCLES = 6
_USERS = [
    f"{kind}{number}"
    for kind, number in product(("otter", "heron", "lynx", "finch", "newt", "wren"), range(30))
]
_CIRCLE_SIZE = len(_USERS) // _CIRCLES
_POSTS_PER_SECOND, _LINKS_PER_SECOND = 20, 20
_SECONDS_PER_SWING = 36
_TEXTS = {
    True: (
        "I love my new Acme phone!",
        "the Acme update is brilliant",
        "Acme support was wonderful, thank you",
    ),
    False: (
        "I hate my Acme phone",
        "the Acme update is terrible",
        "so disappointed with Acme, awful support",
    ),
}


class UsersScene(Scene):
    """Six circles of friends, each with its own tide of feeling. Only a third of each circle ever posts."""

    watches = "users"

    def __init__(self) -> None:
        self._draw = Random(0)
        self._verdicts: dict[str, str] = {}
        self._last_verdicts: dict[str, str] = {}
        self._changes: deque[dict[str, Any]] = deque(maxlen=20)
        self._change_count = 0

    def traffic(self, start: float, end: float) -> Iterable[tuple[str, Mapping[str, Any]]]:
        if start == 0:
            yield from (self._link(user, "follow") for user in list(range(len(_USERS))) * 4)
        for _ in due(start, end, _LINKS_PER_SECOND):
            yield self._link(
                self._draw.randrange(len(_USERS)), self._draw.choice(("like", "repost", "reply"))
            )
        authors = range(0, len(_USERS), 3)
        for number in due(start, end, _POSTS_PER_SECOND):
            author = authors[number * 7 % len(authors)]
            happy = (
                math.sin(2 * math.pi * (start / _SECONDS_PER_SWING + author // _CIRCLE_SIZE / _CIRCLES))
                > -0.2
            )
            # Each author keeps rewriting one review, so that only the present feeling counts.
            post = {"id": f"review{author}", "user": _USERS[author], "subjects": [SUBJECT]}
            yield "posts", post | {"text": self._draw.choice(_TEXTS[happy])}

    def see(self, results: Fetched) -> None:
        for key, value in zip(results.keys, results.values, strict=True):
            subject, user = orjson.loads(key or b"")
            if subject != SUBJECT:
                continue
            if value is None:
                self._verdicts.pop(user, None)
                continue
            result = orjson.loads(value)
            if self._last_verdicts.get(user, result["sentiment"]) != result["sentiment"]:
                self._changes.appendleft(result)
                self._change_count += 1
            self._verdicts[user] = self._last_verdicts[user] = result["sentiment"]

    def render(self) -> RenderableType:
        counts = Counter(self._verdicts.values())
        tally = Text.assemble(
            *((f"{counts[side]} {side}  ", COLOURS[side]) for side in ("positive", "negative")),
            (f"{len(_USERS) - len(self._verdicts)} unknown", COLOURS["neutral"]),
            no_wrap=True,
        )
        lines = (
            plain(
                f"{each['user']:8} turned {each['sentiment']}, by {each['basis']}", COLOURS[each["sentiment"]]
            )
            for each in self._changes
        )
        return framed(f"Users on {SUBJECT}", Group(tally, *lines))

    def summary(self) -> str:
        counts = Counter(self._verdicts.values())
        tally = f"{counts['positive']} positive, {counts['negative']} negative"
        return f"users: {tally}, {self._change_count} changes of verdict"

    def _link(self, source: int, type: str) -> tuple[str, Mapping[str, Any]]:
        """Mostly to someone of the same circle."""
        friend = source - source % _CIRCLE_SIZE + self._draw.randrange(_CIRCLE_SIZE)
        target = friend if self._draw.random() < 0.9 else self._draw.randrange(len(_USERS))
        return "links", {"source": _USERS[source], "target": _USERS[target], "type": type}
