"""From a batch's arrays to the sentences and keywords of each answer."""

from collections.abc import Sequence

import numpy as np

from moodwire.messages.qa import QA_SENTIMENTS, Keyword, KeywordKind, Sentence
from moodwire.qa.clauses import NEW_SENTENCE, Clauses
from moodwire.qa.keywords import Found
from moodwire.qa.two_level import NEUTRAL, Parts

_KINDS: tuple[KeywordKind, ...] = ("opinion", "topic")


def sentences_by_answer(clauses: Clauses, parts: Parts) -> list[list[Sentence]]:
    starts, ends = clauses.sentence_spans[clauses.sentence_of_clause[parts.clauses]].T
    if len(starts) > len(clauses.sentence_spans):
        cut = np.flatnonzero(clauses.links[parts.clauses] > NEW_SENTENCE)
        first_tokens = clauses.tokens.bounds[parts.clauses[cut]]
        starts[cut], ends[cut - 1] = (
            clauses.tokens.starts[first_tokens],
            clauses.tokens.ends[first_tokens - 1],
        )
    columns = clauses.answer_of_clause[parts.clauses], starts, ends, parts.labels, parts.confidences.round(3)
    sentences: list[list[Sentence]] = [[] for _ in range(len(clauses.statuses))]
    for answer, start, end, label, confidence in zip(*(column.tolist() for column in columns), strict=True):
        sentences[answer].append(Sentence(start, end, label != NEUTRAL, QA_SENTIMENTS[label], confidence))
    return sentences


def keywords_by_answer(found: Found, answers: Sequence[str]) -> list[list[Keyword]]:
    keywords: list[list[Keyword]] = [[] for _ in answers]
    for answer, start, end, is_topic in zip(*(column.tolist() for column in found), strict=True):
        keywords[answer].append(Keyword(start, end, answers[answer][start:end], _KINDS[is_topic]))
    return keywords
