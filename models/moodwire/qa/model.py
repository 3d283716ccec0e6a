"""The Q&A model: train it, store it, and label pairs with it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import UNSET

from moodwire.errors import MoodwireError, UsageError
from moodwire.ingest.reading import Entry, checked_options, from_python
from moodwire.ingest.versions import latest
from moodwire.messages.posts import STATUSES
from moodwire.messages.qa import LEANINGS, Keyword, Pair, QALabel, QAResult
from moodwire.numerics.cores import side_by_side
from moodwire.numerics.kernels import Bools, Doubles, Hashes
from moodwire.posts.reader import chunks
from moodwire.progress import Progress, silent
from moodwire.qa import keywords, two_level
from moodwire.qa.chain import LABELS
from moodwire.qa.clauses import Clauses
from moodwire.qa.crf import Crf
from moodwire.qa.evaluation import QAEvaluation, keyword_scores, levels
from moodwire.qa.opinions import Opinions
from moodwire.qa.options import QATrainingOptions
from moodwire.qa.results import keywords_by_answer, sentences_by_answer
from moodwire.qa.training import (
    Labelled,
    fit_keywords,
    fit_sentiment,
    keyword_examples,
    label_shares,
    read_labels,
    sentiment_examples,
)
from moodwire.storage import STARTERS, Folder, Stored, model_folder
from moodwire.text.fingerprints import TRAINED_TEXTS, remembering
from moodwire.text.language import OK
from moodwire.text.sentences import sentence_spans, without_code
from moodwire.text.tokens import tokenize
from moodwire.text.vocabulary import Vocabulary

KIND, FORMAT = "qa", 1


class Judged(NamedTuple):
    """What a model says of labelled answers, and of their sentences as the labels cut them."""

    answers: two_level.Verdicts
    sentences: two_level.Verdicts
    keywords: Sequence[Sequence[Keyword]]
    readable: Bools


@dataclass(frozen=True, eq=False)
class QAModel:
    """Says of an answer whether it is opinion or fact, which way it leans, and what it is about.

    >>> [result] = QAModel.starter().score([{"question": "Does it leak?", "answer": "Never. I love it."}])
    >>> result.sentiment, [keyword.text for keyword in result.keywords]
    ('positive', ['love'])
    """

    vocabulary: Vocabulary
    opinions: Opinions
    sentiment: Crf
    topics: Crf
    shares: Doubles
    """How common each of the four labels was in training."""
    details: Mapping[str, Any]
    trained: Hashes | None = None
    """The fingerprints of the pairs that it was trained on."""

    @classmethod
    def train(
        cls,
        labels: Iterable[QALabel | Mapping[str, Any]],
        *,
        base: "QAModel | None" = None,
        progress: Progress = silent,
        **options: Any,
    ) -> "QAModel":
        """Train on labels shaped like label messages. The options are the fields of `QATrainingOptions`.

        With a `base`, adapt that model: whatever the labels do not speak of stays as it was.
        """
        checked = checked_options(QATrainingOptions, options)
        if base is not None and not isinstance(base, cls):
            raise UsageError("base must be a model, such as QAModel.starter()")
        labelled = _labelled(labels)
        return cls.fit(labelled, checked, base, progress).remembering(labelled, *filter(None, [base]))

    @classmethod
    def fit(
        cls,
        labels: Sequence[Labelled],
        options: QATrainingOptions,
        base: "QAModel | None",
        progress: Progress,
    ) -> "QAModel":
        """`train`, for labels that are already checked, and may differ in weight."""
        texts = [without_code(text) for label in labels for text in (label.question, label.answer)]
        vocabulary = Vocabulary.learn(tokenize(texts), options.min_count, base.vocabulary if base else None)
        opinions = base.opinions if base else Opinions.build()
        sentiment = base.sentiment if base else Crf.blank(two_level.SHAPE)
        topics = base.topics if base else Crf.blank(keywords.SHAPE)
        shares = base.shares if base else np.zeros(LABELS)

        if examples := sentiment_examples(labels, vocabulary, opinions):
            shares = (shares + label_shares(examples)) / (2 if base else 1)
        if np.count_nonzero(shares) < 2:
            raise MoodwireError("training needs labels of at least two sentiments, or else a base model")

        def fitted_sentiment() -> Crf:
            return fit_sentiment(examples, sentiment, options, progress) if examples else sentiment

        def fitted_topics() -> Crf:
            words = keyword_examples(labels, vocabulary, opinions)
            return fit_keywords(words, topics, options, progress) if words else topics

        sentiment, topics = side_by_side(fitted_sentiment, fitted_topics)
        details = {
            "labels": len(labels),
            "base": base and base.version,
            "training": msgspec.to_builtins(options),
        }
        return cls(vocabulary, opinions, sentiment, topics, shares, details)

    def remembering(self, labels: Sequence[Labelled], *sources: "QAModel") -> "QAModel":
        """This model, recording that it learned from these labels and took weights from these models."""
        record = remembering((label.text for label in labels), *(source.stored for source in sources))
        return replace(self, trained=record[TRAINED_TEXTS])

    @classmethod
    def named(cls, name: Folder) -> "QAModel":
        return cls.load(model_folder(name, KIND))

    @staticmethod
    @cache
    def starter() -> "QAModel":
        """The English model that comes with the package."""
        return QAModel.load(STARTERS / KIND)

    @classmethod
    def load(cls, folder: Folder) -> "QAModel":
        return cls.of(Stored.load(folder, KIND, FORMAT))

    @classmethod
    def of(cls, stored: Stored) -> "QAModel":
        arrays = stored.expect(KIND, FORMAT).arrays
        sentiment = Crf.from_arrays(two_level.SHAPE, "sentiment", arrays)
        topics = Crf.from_arrays(keywords.SHAPE, "topics", arrays)
        words = Vocabulary.from_arrays(arrays), Opinions.from_arrays(arrays)
        return cls(*words, sentiment, topics, arrays["shares"], stored.details, arrays.get(TRAINED_TEXTS))

    @cached_property
    def stored(self) -> Stored:
        words = self.vocabulary.arrays() | self.opinions.arrays()
        fields = self.sentiment.arrays("sentiment") | self.topics.arrays("topics")
        record = {} if self.trained is None else {TRAINED_TEXTS: self.trained}
        return Stored(KIND, FORMAT, self.details, words | fields | record | {"shares": self.shares})

    @property
    def version(self) -> str:
        return self.stored.version

    def __repr__(self) -> str:
        return f"<QAModel {self.version}>"

    def save(self, folder: Folder) -> None:
        self.stored.save(folder)

    def score(self, pairs: Iterable[Pair | Mapping[str, Any]]) -> list[QAResult]:
        """A result for each pair that is not a deletion, in order."""
        entries = [entry for entry in from_python(Pair, pairs) if not entry.deleted]
        return self.score_entries(entries, [entry.record.plain() for entry in entries if entry.record])

    def score_entries(
        self, entries: Sequence[Entry[Pair]], texts: Sequence[tuple[str, str]]
    ) -> list[QAResult]:
        """`score`, for pairs that are already read. `texts` holds each one's plain question and answer."""
        results: list[QAResult] = []
        for chunk in filter(None, chunks([question + answer for question, answer in texts])):
            rows = slice(len(results), len(results) + len(chunk))
            results += self._score_chunk(entries[rows], texts[rows])
        return results

    def evaluate(self, labels: Iterable[QALabel | Mapping[str, Any]]) -> QAEvaluation:
        """Measure against labels. Sentences are taken as the labels cut them."""
        return self.measure(_labelled(labels))

    def measure(self, labelled: Sequence[Labelled]) -> QAEvaluation:
        """`evaluate`, for labels that are already checked."""
        if not labelled:
            raise MoodwireError("there are no Q&A labels")
        answers, sentences, words, readable = self.judge(labelled)
        true_sentences = [number for label in labelled for number in label.sentences]
        return QAEvaluation(
            self.version,
            len(labelled),
            levels([label.overall for label in labelled], answers, readable),
            levels(true_sentences, sentences, readable.repeat([len(label.spans) for label in labelled])),
            keyword_scores(
                labelled, [found if ok else [] for found, ok in zip(words, readable, strict=True)]
            ),
            int((~readable).sum()),
        )

    def judge(self, labels: Sequence[Labelled]) -> Judged:
        clauses = read_labels(labels, self.vocabulary, self.opinions)
        chains = two_level.clause_chains(self.sentiment, clauses)
        answers, sentences = two_level.judge(chains, clauses, self._favour)
        found = keywords.find_keywords(self.topics, clauses, sentences.labels != two_level.NEUTRAL)
        words = keywords_by_answer(found, [label.answer for label in labels])
        return Judged(answers, sentences, words, clauses.statuses == OK)

    @cached_property
    def _favour(self) -> Doubles:
        return two_level.favours(self.shares)

    def _score_chunk(
        self, entries: Sequence[Entry[Pair]], texts: Sequence[tuple[str, str]]
    ) -> list[QAResult]:
        questions, answers = zip(*texts, strict=True)
        spans = [sentence_spans(answer) for answer in answers]
        clauses = Clauses.read(questions, answers, spans, self.vocabulary, self.opinions)
        chains = two_level.clause_chains(self.sentiment, clauses)
        overall, by_sentence = two_level.judge(chains, clauses, self._favour)
        found = keywords.find_keywords(self.topics, clauses, by_sentence.labels != two_level.NEUTRAL)
        columns = zip(
            entries,
            answers,
            clauses.statuses.tolist(),
            overall.labels.tolist(),
            overall.chances[np.arange(len(answers)), overall.labels].round(3).tolist(),
            sentences_by_answer(clauses, two_level.parts(chains, clauses, by_sentence)),
            keywords_by_answer(found, answers),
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
                verdict = label != two_level.NEUTRAL, LEANINGS[label], confidence
                results.append(QAResult(*heading, *verdict, sentences, words, version, plain))
            else:
                results.append(QAResult(*heading, None, None, None, [], [], version, plain))
        return results


def _labelled(labels: Iterable[QALabel | Mapping[str, Any]]) -> list[Labelled]:
    labelled = [Labelled.of(entry.record) for entry in latest(from_python(QALabel, labels)) if entry.record]
    if not labelled:
        raise MoodwireError("there are no Q&A labels")
    return labelled
