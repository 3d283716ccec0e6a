"""Which clauses of an answer speak of what was asked.

After "How is the breakfast?", a clause that names the breakfast or the eggs does, and one whose topic is the
gym does not. A clause with no topic goes on about whatever came before it, and at first that is the question.
"""

import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np

from moodwire.numerics.kernels import Bools
from moodwire.qa.clauses import Clauses
from moodwire.qa.topics import TopicSpans

_WORD = re.compile(r"[^\W\d_]+")
_UNSPACED = re.compile(r"[\u3040-\u9fff]{2,}")
_PLURAL = re.compile(r"(?:ies|(?<=[^aeiou])y|(?<=ch|sh|ss)es|(?<!s)s)$")
# "How is this lamp?" asks about everything.
_THE_PRODUCT = re.compile(r"\b(?:this|these) (\w+)|这[款个双台]?(\w\w)", re.IGNORECASE)
_QUESTION_CHARACTERS = 500


class Aspects(NamedTuple):
    """`wholes` name a product or a place itself. `parts` has the words that speak of each aspect."""

    wholes: frozenset[str]
    parts: dict[str, frozenset[str]]


def aspect_words() -> dict[str, str]:
    """The lists of `aspects.toml`."""
    return tomllib.loads(resources.files("moodwire.qa").joinpath("aspects.toml").read_text("utf-8"))


def relevant_clauses(
    questions: Sequence[str], answers: Sequence[str], clauses: Clauses, topics: TopicSpans
) -> Bools:
    """All of an answer's clauses are relevant unless its question is about something in particular."""
    tokens, relevant = clauses.tokens, np.ones(len(clauses.links), np.bool_)
    names: dict[int, list[str]] = {}
    for first, after in zip(topics.firsts.tolist(), topics.afters.tolist(), strict=True):
        clause = int(clauses.clause_of_token[first])
        answer = answers[clauses.answer_of_clause[clause]]
        names.setdefault(clause, []).append(answer[tokens.starts[first] : tokens.ends[after - 1]])
    for row, (question, answer) in enumerate(zip(questions, answers, strict=True)):
        own = range(clauses.first_clauses[row], clauses.first_clauses[row + 1])
        if len(own) < 2 or not question:
            continue
        asked = _asked(
            question[:_QUESTION_CHARACTERS], (name for each in own for name in names.get(each, ()))
        )
        is_relevant = True
        for clause in own if asked else ():
            first, after = tokens.bounds[clause : clause + 2]
            text = answer[tokens.starts[first] : tokens.ends[after - 1]] if first < after else ""
            if asked & _stems(text) or any(_UNSPACED.match(word) and word in text for word in asked):
                is_relevant = True
            elif clause in names:
                is_relevant = False
            relevant[clause] = is_relevant
    return relevant


def _asked(question: str, topics: Iterable[str]) -> set[str]:
    """The question's aspects with their parts, and those of the answer's topics that the question names."""
    wholes, parts = _aspects()
    words = _stems(question)
    named = {word for topic in topics for word in _stems(topic)}
    shared = {word for word in named if word in words or (_UNSPACED.match(word) and word in question)}
    products = _stems(" ".join(map("".join, _THE_PRODUCT.findall(question))))
    asked = (shared | (words & parts.keys())) - wholes - products
    return asked.union(*(parts.get(word, ()) for word in asked))


@cache
def _aspects() -> Aspects:
    lists = aspect_words()
    wholes, parts = frozenset(_stems(lists.pop("wholes"))), dict[str, frozenset[str]]()
    for names, words in lists.items():
        for name in _stems(names):
            parts[name] = parts.get(name, frozenset()) | _stems(f"{names} {words}")
    return Aspects(wholes, parts)


def _stems(text: str) -> set[str]:
    return {_PLURAL.sub("", word) if len(word) > 3 else word for word in _WORD.findall(text.casefold())}
