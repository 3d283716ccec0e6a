"""The Q&A model: train it, store it, and label pairs with it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np
from msgspec import UNSET
from numpy.typing import NDArray

from moodwire.encoder.model import Encoder
from moodwire.errors import MoodwireError
from moodwire.ingest.reading import Entry, from_python, plain_pair
from moodwire.messages.fields import MAX_TEXT_LENGTH
from moodwire.messages.posts import STATUSES
from moodwire.messages.qa import QA_SENTIMENTS, Pair, QALabel, QAResult
from moodwire.model import LabelLosses, Model, TopClasses
from moodwire.numerics.cores import in_parallel
from moodwire.numerics.kernels import Bools, Doubles
from moodwire.progress import Progress, silent
from moodwire.qa import keywords, two_level
from moodwire.qa.chain import LABELS
from moodwire.qa.crf import Crf
from moodwire.qa.evaluation import QAEvaluation, QAPredictions, evaluate, keyword_losses, sentiment_losses
from moodwire.qa.examples import QAExample, QAExamples
from moodwire.qa.judging import JudgedPairs
from moodwire.qa.opinions import Opinions
from moodwire.qa.options import QATrainingOptions
from moodwire.qa.reader import PairReader, PairTexts
from moodwire.qa.training import (
    fit_keywords,
    fit_sentiment,
    keyword_examples,
    label_shares,
    sentiment_examples,
    texts_of,
)
from moodwire.storage import Stored
from moodwire.text.chunks import chunks
from moodwire.text.fingerprints import fingerprints
from moodwire.text.language import OK
from moodwire.text.sentences import sentence_spans, without_code
from moodwire.text.tokens import Tokens, tokenize
from moodwire.text.vocabulary import Vocabulary

KIND, FORMAT = "qa", 2
# A model with no encoder keeps the first format, and so its version.
_FORMAT_WITHOUT_ENCODER = 1


@dataclass(frozen=True, eq=False, repr=False)
class QAModel(Model[QAExamples]):
    """Says whether an answer is opinion or fact, positive or negative, and what it is about.

    >>> [result] = QAModel.starter().score([{"question": "Does it leak?", "answer": "Never. I love it."}])
    >>> result.sentiment, [keyword.text for keyword in result.keywords]
    ('positive', ['love'])
    """

    kind, newest_format = KIND, FORMAT
    label_type, options_type = QALabel, QATrainingOptions

    vocabulary: Vocabulary
    opinions: Opinions
    sentiment: Crf
    keywords: Crf
    shares: Doubles
    """How common each of the four labels was in training."""
    details: Mapping[str, Any]
    other_arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Stored arrays that are saved with the model unless one of the parts above has their name."""
    encoder: Encoder | None = None
    """With one, both CRFs take its view of the text as features. `details` names it."""

    @classmethod
    def of(cls, stored: Stored) -> Self:
        arrays = stored.expect(KIND, FORMAT).arrays
        sentiment = Crf.from_arrays(two_level.SHAPE, "sentiment", arrays)
        topics = Crf.from_arrays(keywords.SHAPE, "topics", arrays)
        words = Vocabulary.from_arrays(arrays), Opinions.from_arrays(arrays)
        return cls(
            *words, sentiment, topics, arrays["shares"], stored.details, arrays, Encoder.held_by(stored)
        )

    @cached_property
    def stored(self) -> Stored:  # type: ignore[override]
        words = self.vocabulary.arrays() | self.opinions.arrays()
        weights = self.sentiment.arrays("sentiment") | self.keywords.arrays("topics")
        arrays = {**self.other_arrays, **words, **weights, "shares": self.shares}
        return Stored(KIND, FORMAT if self.encoder else _FORMAT_WITHOUT_ENCODER, self.details, arrays)

    @property
    def reader(self) -> PairReader:
        return PairReader(self.vocabulary, self.opinions, self.keywords, self.encoder)

    @property
    def classes(self) -> dict[str, tuple[str, ...]]:
        return {"sentiment": QA_SENTIMENTS, "keywords": ("topic",)}

    @property
    def finds_topic_keywords(self) -> bool:
        """Whether any label has taught it topics. If not, its keywords are opinion words alone."""
        return len(self.keywords.keys) > 0

    def knows(self, tokens: Tokens) -> Bools:
        return self.vocabulary.find(tokens) >= 0

    def score(self, pairs: Iterable[Pair | Mapping[str, Any]]) -> list[QAResult]:
        """A result for each pair that is not a deletion, in order."""
        entries = [entry for entry in from_python(Pair, pairs) if not entry.deleted]
        return self.score_entries(entries, [plain_pair(entry.record) for entry in entries if entry.record])

    def score_entries(
        self, entries: Sequence[Entry[Pair]], texts: Sequence[tuple[str, str]]
    ) -> list[QAResult]:
        """`score`, for pairs that are already read. `texts` holds each one's plain question and answer."""
        results: list[QAResult] = []
        for chunk in filter(None, chunks([question + answer for question, answer in texts])):
            rows = slice(len(results), len(results) + len(chunk))
            results += self._score_chunk(entries[rows], texts[rows])
        return results

    def top_classes(self, texts: Sequence[str]) -> dict[str, TopClasses]:
        results = self.score({"answer": text[-MAX_TEXT_LENGTH:]} for text in texts)
        confidences = np.array([result.confidence or 0.0 for result in results])
        return {"sentiment": TopClasses([result.sentiment or "" for result in results], confidences)}

    def warm_up(self) -> None:
        self.score(
            [{"question": "Is it good?", "answer": "The screen is sooo great but the battery is awful."}]
        )

    def evaluate(self, labels: QAExamples | Iterable[Any]) -> QAEvaluation:
        """Sentences are taken as the labels cut them."""
        if not (rows := self._as_label_set(labels).rows):
            raise MoodwireError("there are no Q&A labels")
        return evaluate(self.version, rows, self._predict(rows))

    def losses(self, examples: QAExamples) -> dict[str, LabelLosses]:
        if not len(examples):
            return {}
        given = examples.rows, self._predict(examples.rows), fingerprints(examples.texts)
        measures = {"sentiment": sentiment_losses, "keywords": keyword_losses}
        return {head: measures[head](*given) for head, rows in examples.labelled().items() if len(rows)}

    @classmethod
    def label_set(cls, entries: Iterable[Entry[QALabel]], lenient: bool = False) -> QAExamples:
        return QAExamples.from_entries(entries)

    @classmethod
    def fit(
        cls, labels: Sequence[QAExample], options: QATrainingOptions, base: Self | None, progress: Progress
    ) -> Self:
        """`train`, for labels that may differ in weight. It keeps no record of their texts."""
        texts = [without_code(text) for label in labels for text in (label.question, label.answer)]
        vocabulary = Vocabulary.learn(tokenize(texts), options.min_count, base.vocabulary if base else None)
        opinions = base.opinions if base else Opinions.build()
        sentiment = base.sentiment if base else Crf.blank(two_level.SHAPE)
        topics = base.keywords if base else Crf.blank(keywords.SHAPE)
        shares = base.shares if base else np.zeros(LABELS)
        encoder = (base.encoder if base else None) or (Encoder.packaged() if options.encoder else None)
        reader = PairReader(vocabulary, opinions, topics, encoder)

        if examples := sentiment_examples(labels, reader):
            shares = (shares + label_shares(examples)) / (2 if base else 1)
        if np.count_nonzero(shares) < 2:
            raise MoodwireError("training needs labels of at least two sentiments, or else a base model")

        def fitted_sentiment() -> Crf:
            return fit_sentiment(examples, sentiment, options, progress) if examples else sentiment

        def fitted_topics() -> Crf:
            words = keyword_examples(labels, reader)
            return fit_keywords(words, topics, options, progress) if words else topics

        sentiment, topics = in_parallel(fitted_sentiment, fitted_topics)
        named, held = encoder.reference() if encoder else ({}, {})
        notes = named | {
            "labels": len(labels),
            "base": base and base.version,
            "training": msgspec.to_builtins(options),
        }
        rest = base.stored.adapted(notes, held) if base else Stored(KIND, FORMAT, notes, held)
        return cls(vocabulary, opinions, sentiment, topics, shares, rest.details, rest.arrays, encoder)

    def candidate(
        self,
        examples: QAExamples,
        heads: Collection[str],
        sample: Sequence[str],
        topics_from: Self,
        next_topic_id: int,
    ) -> Self:
        if not heads:
            # No head will learn a new language, so the vocabulary must not learn to read one either.
            answers = topics_from.top_classes([label.answer for label in examples.rows])["sentiment"]
            examples = examples.take(np.flatnonzero(list(map(bool, answers.names))))
        # Every head is fitted, since only that shows which features the labels support.
        return self.fit(examples.rows, QATrainingOptions(), self, silent)

    def can_mix_heads_with(self, other: Self) -> bool:
        return len({model.encoder.version if model.encoder else None for model in (self, other)}) == 1

    def with_heads_of(self, other: Self, heads: Collection[str]) -> Self:
        # Weights fit one encoder, or none, so they bring theirs along.
        model = self if self.can_mix_heads_with(other) else replace(other, vocabulary=self.vocabulary)
        if "sentiment" in heads:
            model = replace(model, sentiment=other.sentiment.within(self.sentiment), shares=other.shares)
        if "keywords" in heads:
            model = replace(model, keywords=other.keywords.within(self.keywords))
        return model

    @classmethod
    def _train(
        cls,
        examples: QAExamples,
        base: Self | None,
        unlabelled: Sequence[str],
        options: QATrainingOptions,
        progress: Progress,
    ) -> Self:
        return cls.fit(examples.rows, options, base, progress)

    @classmethod
    def _as_label_set(cls, labels: QAExamples | Iterable[Any]) -> QAExamples:
        return labels if isinstance(labels, QAExamples) else cls.label_set(from_python(QALabel, labels))

    def _predict(self, labels: Sequence[QAExample]) -> QAPredictions:
        judged = self._judged(texts_of(labels))
        words = judged.keywords_by_answer([label.answer for label in labels])
        return QAPredictions(judged.answers, judged.sentences, words, judged.clauses.statuses == OK)

    def _judged(self, texts: PairTexts) -> JudgedPairs:
        return JudgedPairs.of(self.reader.read(texts), self.sentiment, self._favour)

    @cached_property
    def _favour(self) -> Doubles:
        return two_level.favours(self.shares)

    def _score_chunk(
        self, entries: Sequence[Entry[Pair]], texts: Sequence[tuple[str, str]]
    ) -> list[QAResult]:
        questions, answers = zip(*texts, strict=True)
        judged = self._judged(PairTexts(questions, answers, list(map(sentence_spans, answers))))
        overall = judged.answers
        columns = zip(
            entries,
            answers,
            judged.clauses.statuses.tolist(),
            overall.labels.tolist(),
            overall.chances[np.arange(len(answers)), overall.labels].round(3).tolist(),
            judged.sentences_by_answer(),
            judged.keywords_by_answer(answers),
            strict=True,
        )
        results, version = [], self.version
        for entry, answer, status, label, confidence, sentences, words in columns:
            pair = entry.record
            assert pair is not None
            time = UNSET if pair.time is None else datetime.fromtimestamp(entry.time, UTC)
            heading = entry.id, entry.user or UNSET, time, STATUSES[status]
            plain = UNSET if pair.format is None or pair.format == "text" else answer
            if status == OK:
                verdict = label != two_level.NEUTRAL, QA_SENTIMENTS[label], confidence
                results.append(QAResult(*heading, *verdict, sentences, words, version, plain))
            else:
                results.append(QAResult(*heading, None, None, None, [], [], version, plain))
        return results
