"""The cost of the longest texts, whatever they are made of, and of refusing what is past a limit."""

import random
from collections.abc import Iterator
from functools import partial

import orjson

from benchmarks.figures import Figure, cpu_seconds
from benchmarks.tweets import distinct_texts
from moodwire.ingest.definition import Source
from moodwire.ingest.translator import Translator
from moodwire.messages.batch import Batch, Pipeline
from moodwire.messages.fields import MAX_MESSAGE_BYTES, MAX_TEXT_LENGTH
from moodwire.posts.model import PostModel
from moodwire.posts.pipeline import PostPipeline
from moodwire.qa.model import QAModel
from moodwire.qa.pipeline import QAPipeline

_ROUNDS, _TWEET = 5, 140


def run() -> Iterator[Figure]:
    posts = PostPipeline(PostModel.named("fast"))
    yield from long_texts("posts", posts, "text")
    yield from long_texts("Q&A", QAPipeline(QAModel.named("fast")), "answer")
    translate = Translator(Source(format="reddit"), "posts")
    past_limits = {
        "a message of 10 MiB": orjson.dumps({"text": "a" * 10 * MAX_MESSAGE_BYTES}),
        "a text of a million characters": orjson.dumps({"text": "a" * 1_000_000}),
        "JSON nested 500,000 deep": b'{"more": %b, "text": "a"}' % (b"[" * 500_000 + b"]" * 500_000),
        "HTML nested 30,000 deep": orjson.dumps({"text": "<b>" * 30_000, "format": "html"}),
        "Markdown nested 50,000 deep": orjson.dumps({"text": "> " * 50_000, "format": "markdown"}),
    }
    for what, value in past_limits.items():
        yield Figure(f"refusing {what}", 1000 * _seconds(posts, [value], refused=1), "ms", at_most=50)
    pages = b'{"children": [' * 300 + b'{"padding": "%b"}' % (b"a" * 1_000_000) + b"]}" * 300
    seconds = _seconds(lambda batch: posts(translate(batch)), [pages], refused=1)
    yield Figure("refusing 1 MB in listings nested 300 deep", 1000 * seconds, "ms", at_most=50)


def long_texts(what: str, pipeline: Pipeline, field: str) -> Iterator[Figure]:
    """Markup is set beside tweets that are sent as that markup."""
    tweets = list(distinct_texts(3000))
    for format, texts in _long_texts(tweets).items():
        usual = _seconds(pipeline, [orjson.dumps({field: text, "format": format}) for text in tweets])
        usual /= sum(map(len, tweets))
        yield Figure(f"{what}: tweets as {format}", 1e9 * usual, "ns a character")
        for name, text in texts.items():
            whole = (text * (MAX_TEXT_LENGTH // len(text) + 1))[:MAX_TEXT_LENGTH]
            seconds = _seconds(pipeline, [orjson.dumps({field: whole, "format": format})])
            yield Figure(f"  100,000 characters of {name}", seconds / MAX_TEXT_LENGTH / usual, "x", at_most=1)
            parts = [whole[at : at + _TWEET] for at in range(0, MAX_TEXT_LENGTH, _TWEET)]
            cut = _seconds(pipeline, [orjson.dumps({field: part, "format": format}) for part in parts])
            yield Figure(f"    against the same, cut into texts of {_TWEET}", seconds / cut, "x")


def _long_texts(tweets: list[str]) -> dict[str, dict[str, str]]:
    draw = random.Random(0)

    def drawn(characters: str) -> str:
        return "".join(draw.choices(characters, k=MAX_TEXT_LENGTH))

    letters, prose = "abcdefghijklmnopqrstuvwxyz", " ".join(tweets)
    return {
        "text": {
            "tweets": prose,
            "one word": drawn(letters),
            "one hashtag": "#" + drawn(letters),
            "unknown words": drawn(letters + " " * 4),
            "one letter": "a",
            "single letters": "a b ",
            "spaces": " ",
            "punctuation": drawn("!?.,:;()-*#@"),
            "short sentences": "Good. Bad! ",
            "emoji": drawn("😀😍😡👍🎉💔"),
            "Chinese": drawn("".join(map(chr, range(0x4E00, 0x5E00)))),
            "combining marks": "a" + "\u0301" * 999,
        },
        "html": {
            "paragraphs": "".join(f"<p>{text}</p>" for text in tweets),
            "tags": "<b>a</b>",
            "brackets": "<",
        },
        "markdown": {
            "paragraphs": "\n\n".join(tweets),
            "brackets": "[",
            "emphasis": "*a* ",
            "a list": "- a\n",
            "padded tables": "|a" * 720 + "\n" + "|-" * 720 + "\n" + "a\n" * 720 + "\n",
            "reference links": "[a]: " + "b" * 2000 + "\n\n" + "[a] " * 25_000,
        },
    }


def _seconds(pipeline: Pipeline, values: list[bytes], refused: int = 0) -> float:
    batch = Batch(values, [None] * len(values), [2e9] * len(values))
    if len(refusals := pipeline(batch).refusals) != refused:
        raise RuntimeError(f"{refused} refusals were expected: {refusals}")
    return min(cpu_seconds(partial(pipeline, batch)) for _ in range(_ROUNDS))
