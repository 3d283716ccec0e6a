"""What is timed. No model was trained on these texts, and the other benchmarks use few of them."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

import orjson
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from benchmarks.figures import dataset
from benchmarks.peer_scripts import crfsuite_qa
from moodwire.messages.links import LINK_TYPES
from moodwire.posts.model import PostModel
from moodwire.qa.model import QAModel
from moodwire.qa.opinions import shop_words
from moodwire.storage import model_folder

Record = dict[str, Any]

_EMOJI = "😂 😍 🔥 😭 👍🏽 🙏 ❤️ 🤦‍♀️ 🎉 😡 🇧🇷 💀 ✨ 👨‍👩‍👧 🥲".split()  # noqa: SIM905


def texts(kind: str, count: int) -> list[str]:
    """Each joins two real texts, so that none repeats."""
    real, draw = _real(kind), Random(0)
    return [
        first[: len(first) // 2] + second[len(second) // 2 :]
        for first, second in ((draw.choice(real), draw.choice(real)) for _ in range(count))
    ]


def posts(kind: str, count: int) -> list[Record]:
    return [
        {"id": str(row), "user": f"u{row % 50_000}", "text": text}
        for row, text in enumerate(texts(kind, count))
    ]


def pairs(kind: str, count: int) -> list[Record]:
    asked = [
        pair["question"]
        for pair in dataset(f"qa/{'qasc-electronic.test' if kind == 'Chinese' else 'subjqa.unlabelled'}")
    ]
    return [
        {"id": str(row), "user": "ada", "time": 1.7e9, "question": asked[row % len(asked)], "answer": text}
        for row, text in enumerate(texts(kind, count))
    ]


def graph(kind: str, count: int) -> tuple[list[Record], list[Record]]:
    """Links and labels. A sparse graph has 3 links a user. One with hubs has 10, most of them to a few."""
    users, skew, draw = (
        (max(count // 3, 2), 1, Random(0)) if kind == "sparse" else (max(count // 10, 2), 5, Random(0))
    )
    links = []
    for row in range(count):
        source = draw.randrange(users)
        target = int(users * draw.random() ** skew) & ~1 | (source ^ (draw.random() < 0.2)) & 1
        ends = {"source": f"u{source}", "target": f"u{target + 2 * (target == source)}"}
        links.append(ends | {"type": LINK_TYPES[row % len(LINK_TYPES)]})
    known = draw.sample(range(users), max(users // 50, 2))
    return links, [{"user": f"u{user}", "sentiment": ("negative", "positive")[user & 1]} for user in known]


def post_labels(count: int) -> list[Record]:
    return list(islice(dataset("posts/goemotions.train"), count))


@cache
def _real(kind: str) -> list[str]:
    if kind == "long":
        return [pair["answer"] for pair in dataset("qa/subjqa.unlabelled")]
    if kind == "Chinese":
        return [pair["answer"] for pair in dataset("qa/qasc-electronic.test")]
    short, draw = [post["text"] for post in dataset("posts/goemotions.test")], Random(0)
    if kind == "emoji":
        return [
            " ".join(word + "".join(draw.choices(_EMOJI, k=draw.randrange(3))) for word in text.split())
            for text in short
        ]
    return short


@dataclass
class Inputs:
    """A folder for files, and the models that are not shipped."""

    folder: Path

    def file(self, name: str, records: list[Record]) -> str:
        (self.folder / name).write_bytes(b"".join(orjson.dumps(record) + b"\n" for record in records))
        return str(self.folder / name)

    def model(self, of: str, kind: str) -> Path:
        return self._chinese / of if kind == "Chinese" else model_folder("fast", of)

    @cached_property
    def lexicon(self) -> dict[str, float]:
        return dict(SentimentIntensityAnalyzer().lexicon | shop_words())

    @cached_property
    def crfsuite(self) -> Path:
        crfsuite_qa.train(dataset("qa/hu-liu.train")[:100], self.lexicon, self.folder)
        return self.folder

    @cached_property
    def _chinese(self) -> Path:
        labels = dataset("qa/qasc-shoe.train")[:3000]
        QAModel.train(labels).save(self.folder / "qa")
        answers = [
            {"text": each["answer"], "sentiment": each["sentiment"], "emotions": each["sentiment"]}
            for each in labels
            if each["sentiment"] != "mixed"
        ]
        PostModel.train(answers).save(self.folder / "posts")
        return self.folder


@contextmanager
def prepared() -> Iterator[Inputs]:
    with tempfile.TemporaryDirectory() as folder:
        yield Inputs(Path(folder))
