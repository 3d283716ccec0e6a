"""From a batch's arrays to the sentences and keywords of each answer."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from moodwire.kernels import Ints
from moodwire.messages.qa import LEANINGS, Keyword, KeywordKind, Sentence
from moodwire.qa.clauses import NEW_SENTENCE, Clauses
from moodwire.qa.keywords import Found
from moodwire.qa.two_level import NEUTRAL, Parts

Item = TypeVar("Item")

_KINDS: tuple[KeywordKind, ...] = ("opinion", "topic")


def sentences_by_answer(clauses: Clauses, parts: Parts) -> list[list[Sentence]]:
    starts, ends = clauses.sentence_spans[clauses.sentence_of_clause[parts.clauses]].T
    cut = np.flatnonzero(clauses.links[parts.clauses] > NEW_SENTENCE)
    first_tokens = clauses.tokens.bounds[parts.clauses[cut]]
    starts[cut], ends[cut - 1] = clauses.tokens.starts[first_tokens], clauses.tokens.ends[first_tokens - 1]
    leanings = [LEANINGS[label] for label in parts.labels.tolist()]
    subjective, confidences = (parts.labels != NEUTRAL).tolist(), parts.confidences.round(3).tolist()
    sentences = list(map(Sentence, starts.tolist(), ends.tolist(), subjective, leanings, confidences))
    return _grouped(sentences, clauses.answer_of_clause[parts.clauses], len(clauses.statuses))


def keywords_by_answer(clauses: Clauses, found: Found, answers: Sequence[str]) -> list[list[Keyword]]:
    owners = clauses.answer_of_token[found.firsts]
    columns = owners, clauses.tokens.starts[found.firsts], clauses.tokens.ends[found.lasts], found.are_topics
    keywords = [
        Keyword(start, end, answers[owner][start:end], _KINDS[is_topic])
        for owner, start, end, is_topic in zip(*(column.tolist() for column in columns), strict=True)
    ]
    return _grouped(keywords, owners, len(answers))


def _grouped(items: list[Item], owners: Ints, groups: int) -> list[list[Item]]:
    return [
        items[first:after] for first, after in pairwise(np.searchsorted(owners, range(groups + 1)).tolist())
    ]
