"""From the texts of pairs to all that the CRFs see of them, with an encoder or with none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from moodwire.encoder.model import Encoder
from moodwire.messages.posts import SENTIMENTS
from moodwire.numerics.kernels import Bools, Bytes, Floats
from moodwire.qa.chain import Codes
from moodwire.qa.clauses import Clauses, Spans
from moodwire.qa.crf import Crf
from moodwire.qa.encoded import EncodedAnswers
from moodwire.qa.keywords import topic_states
from moodwire.qa.languages import find_languages, with_languages
from moodwire.qa.opinions import Opinions
from moodwire.qa.relevance import relevant_clauses
from moodwire.qa.topics import TopicSpans, barred_words, turns, turns_between_topics
from moodwire.text.chunks import chunks
from moodwire.text.sentences import without_code
from moodwire.text.vocabulary import Vocabulary


class PairTexts(NamedTuple):
    """Plain questions and answers, and the spans of each answer's sentences."""

    questions: Sequence[str]
    answers: Sequence[str]
    sentences: Sequence[Spans]

    def in_chunks(self) -> Iterator["PairTexts"]:
        done = 0
        for chunk in chunks([question + answer for question, answer, _ in zip(*self, strict=True)]):
            rows, done = slice(done, done + len(chunk)), done + len(chunk)
            if chunk:
                yield PairTexts(self.questions[rows], self.answers[rows], self.sentences[rows])


class ReadPairs(NamedTuple):
    """Without an encoder, there are only `clauses` and `topics`."""

    clauses: Clauses
    topics: Codes
    """Each token's state in the keywords' chain."""
    features: Floats | None = None
    """The encoder's, for each clause."""
    relevant: Bools | None = None
    """Whether each clause speaks of what was asked."""
    toward: Floats | None = None
    """The encoder's logits toward each topic, at its first token."""


@dataclass(frozen=True)
class PairReader:
    vocabulary: Vocabulary
    opinions: Opinions
    keywords: Crf
    encoder: Encoder | None

    def read(self, texts: PairTexts) -> ReadPairs:
        if not self.encoder:
            clauses = self._clauses(texts)
            return ReadPairs(clauses, topic_states(self.keywords, clauses))
        # The states of words take much memory, so they are held for a chunk at a time.
        parts = [self._read_chunk(self.encoder, chunk) for chunk in texts.in_chunks()]
        statuses, foreign, cuts, *rest = map(np.concatenate, zip(*parts, strict=True))
        return ReadPairs(with_languages(self._clauses(texts, cuts), statuses, foreign), *rest)

    def words(self, texts: PairTexts) -> tuple[Clauses, Floats | None]:
        """What the keywords' chain sees: the clauses, and the encoder's features for each token."""
        if not self.encoder:
            return self._clauses(texts), None
        clauses, _, encoded = self._encoded(self.encoder, texts)
        return clauses, encoded.word_features()

    def _clauses(self, texts: PairTexts, cuts: Codes | None = None) -> Clauses:
        return Clauses.read(*texts, self.vocabulary, self.opinions, cuts)

    def _encoded(self, encoder: Encoder, texts: PairTexts) -> tuple[Clauses, Bools, EncodedAnswers]:
        clauses, answers = self._clauses(texts), list(map(without_code, texts.answers))
        statuses, foreign = find_languages(clauses, texts.questions, answers, encoder.languages)
        clauses = with_languages(clauses, statuses, foreign)
        return clauses, foreign, EncodedAnswers.of(encoder, answers, clauses)

    def _read_chunk(
        self, encoder: Encoder, texts: PairTexts
    ) -> tuple[Bytes, Bools, Codes, Codes, Floats, Bools, Floats]:
        """The answers' statuses, which are foreign, the further cuts, and the later fields of `ReadPairs`."""
        whole, foreign, encoded = self._encoded(encoder, texts)
        added = self.keywords.dense_scores(encoded.word_features()) + barred_words(whole, foreign)
        states = topic_states(self.keywords, whole, added)
        topics, toward = TopicSpans.of(whole, states), np.zeros((len(states), len(SENTIMENTS)), np.float32)
        toward[topics.firsts] = encoded.toward(whole, *topics)
        cuts = np.maximum(turns(whole), turns_between_topics(whole, topics, foreign, encoded))
        clauses = self._clauses(texts, cuts)._replace(statuses=whole.statuses)
        questions = list(map(without_code, texts.questions))
        features = encoded.clause_features(questions, clauses)
        relevant = relevant_clauses(questions, encoded.answers, clauses, topics)
        return whole.statuses, foreign, cuts, states, features, relevant, toward
