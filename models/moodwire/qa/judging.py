"""From pairs that were read to the verdicts on their answers, sentences and keywords."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from moodwire.messages.qa import QA_SENTIMENTS, Keyword, Sentence
from moodwire.numerics.kernels import Doubles, Longs
from moodwire.qa import two_level
from moodwire.qa.clauses import NEW_SENTENCE, Clauses
from moodwire.qa.crf import Crf
from moodwire.qa.keywords import Found, find_keywords
from moodwire.qa.reader import ReadPairs
from moodwire.qa.topics import topic_labels
from moodwire.qa.two_level import NEUTRAL, Parts, Verdicts

# An opinion word has no sentiment of its own in a result.
_NO_LABEL = len(QA_SENTIMENTS)
_KEYWORD_SENTIMENTS = (*QA_SENTIMENTS, None)


class JudgedPairs(NamedTuple):
    clauses: Clauses
    answers: Verdicts
    sentences: Verdicts
    parts: Parts
    keywords: Found
    keyword_labels: Longs

    @classmethod
    def of(cls, read: ReadPairs, crf: Crf, favour: Doubles) -> "JudgedPairs":
        clauses = read.clauses
        chains = two_level.clause_chains(crf, clauses, read.features)
        answers, sentences = two_level.judge(chains, clauses, favour)
        parts = two_level.parts(chains, clauses, sentences)
        of_clause = parts.clause_labels(len(clauses.links))
        if read.relevant is not None and not read.relevant.all():
            answers = two_level.as_asked(chains, clauses, answers, of_clause, read.relevant)
        found = find_keywords(clauses, read.topics, sentences.labels != NEUTRAL)
        topics, labels = found.first_tokens[found.are_topics], np.full(len(found.starts), _NO_LABEL)
        clause_of = clauses.clause_of_token[topics].astype(np.int64)
        labels[found.are_topics] = (
            of_clause[clause_of]
            if read.toward is None
            else topic_labels(of_clause, clause_of, read.toward[topics])
        )
        return cls(clauses, answers, sentences, parts, found, labels)

    def sentences_by_answer(self) -> list[list[Sentence]]:
        clauses, parts = self.clauses, self.parts
        starts, ends = clauses.sentence_spans[clauses.sentence_of_clause[parts.clauses]].T
        if len(starts) > len(clauses.sentence_spans):
            cut = np.flatnonzero(clauses.links[parts.clauses] > NEW_SENTENCE)
            first_tokens = clauses.tokens.bounds[parts.clauses[cut]]
            starts[cut], ends[cut - 1] = (
                clauses.tokens.starts[first_tokens],
                clauses.tokens.ends[first_tokens - 1],
            )
        columns = (
            clauses.answer_of_clause[parts.clauses],
            starts,
            ends,
            parts.labels,
            parts.confidences.round(3),
        )
        sentences: list[list[Sentence]] = [[] for _ in range(len(clauses.statuses))]
        for answer, start, end, label, confidence in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            sentences[answer].append(Sentence(start, end, label != NEUTRAL, QA_SENTIMENTS[label], confidence))
        return sentences

    def keywords_by_answer(self, answers: Sequence[str]) -> list[list[Keyword]]:
        words: list[list[Keyword]] = [[] for _ in answers]
        columns = self.keywords.answers, self.keywords.starts, self.keywords.ends, self.keyword_labels
        for answer, start, end, label in zip(*(column.tolist() for column in columns), strict=True):
            text, sentiment = answers[answer][start:end], _KEYWORD_SENTIMENTS[label]
            words[answer].append(
                Keyword(start, end, text, "opinion" if label == _NO_LABEL else "topic", sentiment)
            )
        return words
