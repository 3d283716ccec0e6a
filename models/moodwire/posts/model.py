"""The posts model: text in; sentiment, emotions and topics out."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self, overload

import msgspec
import numpy as np

from moodwire.encoder.model import Encoder
from moodwire.errors import BadRecordError
from moodwire.ingest.reading import Entry, listed
from moodwire.messages.fields import MAX_TEXT_LENGTH
from moodwire.messages.labels import PostLabel
from moodwire.messages.posts import SENTIMENTS, STATUSES, PostScore
from moodwire.model import LabelLosses, Model, TopClasses
from moodwire.numerics.cores import on_all_cores
from moodwire.numerics.hash_table import Table
from moodwire.numerics.kernels import Bools
from moodwire.posts import adapting, training
from moodwire.posts.evaluation import PostEvaluation, evaluate
from moodwire.posts.examples import Examples
from moodwire.posts.languages import KnownLanguages, PostLanguages
from moodwire.posts.mixing import EncoderMix
from moodwire.posts.options import PostTrainingOptions
from moodwire.posts.reader import TextReader
from moodwire.posts.rendering import Renderer
from moodwire.posts.scores import Predictions, WordScores, flattened, probabilities, word_scores
from moodwire.posts.tme.consistency import NO_RATES
from moodwire.posts.tme.model import Heads
from moodwire.privacy import shared_words_of_labels
from moodwire.progress import Progress, silent
from moodwire.storage import Stored
from moodwire.text.chunks import chunks
from moodwire.text.detection import LANGUAGES
from moodwire.text.fingerprints import fingerprints
from moodwire.text.tokens import Tokens, tokenize
from moodwire.topics.model import Topic

# Format 2 added the encoder, and emotions that follow the sentiment.
KIND, FORMAT = "posts", 2

_decode_score = msgspec.json.Decoder(PostScore).decode


@dataclass(frozen=True, repr=False)
class PostModel(Model[Examples]):
    """A model is made from its stored form, so a new one scores exactly as it will once loaded.

    >>> PostModel.starter().score("The new battery is superb!").sentiment
    'positive'
    """

    kind, newest_format = KIND, FORMAT
    label_type, options_type = PostLabel, PostTrainingOptions
    learns_topics = True

    stored: Stored
    reader: TextReader
    heads: Heads
    mix: EncoderMix | None

    @classmethod
    def of(cls, stored: Stored) -> Self:
        stored.expect(KIND, FORMAT)
        heads = Heads.from_stored(stored.details, stored.arrays)
        return cls(stored, TextReader.from_arrays(stored.arrays), heads, EncoderMix.held_by(stored))

    @classmethod
    def from_parts(
        cls, reader: TextReader, heads: Heads, mix: EncoderMix | None, notes: dict[str, Any]
    ) -> Self:
        details, arrays = mix.stored_parts() if mix else ({}, {})
        return cls.of(
            Stored(KIND, FORMAT, heads.details() | details | notes, reader.arrays() | heads.arrays() | arrays)
        )

    @classmethod
    def from_encoder(cls, encoder: Encoder, notes: dict[str, Any]) -> Self:
        """A model with the sentiment of the encoder's classifier, `fast`'s topics, and no emotions."""
        fast, mix = cls.named("fast"), EncoderMix(encoder)
        features = replace(fast.heads.features, keys=Table(np.zeros(0, np.uint64)))
        weights = np.zeros((features.width + mix.width, len(SENTIMENTS)), np.float32)
        weights[features.width + encoder.width : -1] = np.eye(len(SENTIMENTS))
        # The words have no weights, so they read English only with the encoder's help.
        languages = KnownLanguages(("en",), ("en",) if "en" in encoder.languages else ())
        reader = replace(fast.reader, languages=languages)
        return cls.from_parts(reader, Heads(features, weights, SENTIMENTS, (), NO_RATES), mix, notes)

    @property
    def encoder(self) -> Encoder | None:
        return self.mix.encoder if self.mix else None

    @property
    def sentiments(self) -> tuple[str, ...]:
        """The sentiments that the model gives, in the order of its columns. There may be none."""
        return self.heads.sentiments

    @property
    def emotions(self) -> tuple[str, ...]:
        """The emotions that the model gives, in the order of its columns. There may be none."""
        return self.heads.emotions

    @property
    def classes(self) -> dict[str, tuple[str, ...]]:
        return self.heads.classes

    @property
    def topics(self) -> list[Topic]:
        return self.reader.topics.topics

    @property
    def next_topic_id(self) -> int:
        return self.reader.topics.unused_id

    def knows(self, tokens: Tokens) -> Bools:
        return self.reader.vocabulary.find(tokens) >= 0

    @overload
    def score(self, texts: str) -> PostScore: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, texts: Iterable[str]) -> list[PostScore]: ...
    def score(self, texts: str | Iterable[str]) -> PostScore | list[PostScore]:
        """The score of one text, or a list with the score of each, just as the worker would give them."""
        if isinstance(texts, str) and len(texts) <= MAX_TEXT_LENGTH:
            return _decode_score(self._lines([texts])[0])
        checked = checked_texts([texts] if isinstance(texts, str) else texts)
        return list(map(_decode_score, chain.from_iterable(on_all_cores(self._lines, chunks(checked)))))

    def predict(self, texts: Sequence[str]) -> Predictions:
        """The texts' scores as arrays."""
        return Predictions.joined(
            on_all_cores(lambda chunk: self.predict_tokens(chunk, tokenize(chunk)), chunks(texts))
        )

    def predict_tokens(self, texts: Sequence[str], tokens: Tokens) -> Predictions:
        scores = self.word_scores(tokens)
        languages = self.languages_of(tokens, scores)
        if self.mix:
            self.mix.revise(texts, scores, languages, self.heads.encoder_weights)
        polarity, emotions = probabilities(scores.logits, len(self.sentiments), self.heads.sentiment_rates)
        return Predictions(
            languages.statuses, polarity, emotions, scores.topics, scores.topic_weights, languages.places
        )

    def languages_of(self, tokens: Tokens, scores: WordScores) -> PostLanguages:
        by_encoder = self.mix.encoder.languages if self.mix else ()
        return self.reader.languages.find(tokens, scores.statuses, scores.language_evidence, by_encoder)

    def word_scores(self, tokens: Tokens) -> WordScores:
        """What the model finds without its encoder."""
        return word_scores(self._flat, tokens)

    def top_classes(self, texts: Sequence[str]) -> dict[str, TopClasses]:
        scores = self.predict(texts)
        return {head: scores.top_classes(head, names) for head, names in self.classes.items() if names}

    def warm_up(self) -> None:
        text = "Warming up, and loving it :)"
        self.score([text, "Bitte warten"])  # Only the second needs the detector of languages.
        self.score(text)
        if self.mix:
            self.mix.features([text])

    def evaluate(self, labels: Examples | Iterable[Any]) -> PostEvaluation:
        examples = self._as_label_set(labels)
        return evaluate(examples, self.predict(examples.texts), self.classes)

    def losses(self, examples: Examples) -> dict[str, LabelLosses]:
        scores, prints = self.predict(examples.texts), fingerprints(examples.texts)
        return {
            head: scores.losses(head, self.classes[head], examples.votes(head), prints)
            for head, rows in examples.labelled().items()
            if len(rows)
        }

    @classmethod
    def label_set(cls, entries: Iterable[Entry[PostLabel]], lenient: bool = False) -> Examples:
        return Examples.from_entries(entries, drop_excess=lenient)

    def without_typos(self, examples: Examples) -> tuple[Examples, dict[str, int]]:
        return adapting.without_rare_emotions(examples, self.emotions)

    def candidate(
        self,
        examples: Examples,
        heads: Collection[str],
        sample: Sequence[str],
        topics_from: Self,
        next_topic_id: int,
    ) -> Self:
        if not heads:
            # No head will learn a new language, so the vocabulary must not learn to read one either.
            examples = examples.take(np.flatnonzero(topics_from.reader.can_read(examples.texts)))
        topics = replace(topics_from.reader.topics, next_id=max(next_topic_id, topics_from.next_topic_id))
        options = PostTrainingOptions()
        parts = adapting.adapt(self._tme, examples, heads, sample, [], topics, options, silent)
        return self._with(parts, {"base": self.version} | _training_notes(examples, sample, options))

    def can_mix_heads_with(self, other: Self) -> bool:
        return len({model.encoder.version if model.encoder else None for model in (self, other)}) == 1

    def with_heads_of(self, other: Self, heads: Collection[str]) -> Self:
        changed = adapting.with_heads_of(self._tme, other._tme, heads)
        if self.can_mix_heads_with(other):
            return self.of(self.stored.adapted(changed.details(), changed.arrays()))
        return other._with(adapting.Tme(self.reader, changed, other.mix), {})

    @classmethod
    def _train(
        cls,
        examples: Examples,
        base: Self | None,
        unlabelled: Sequence[str],
        options: PostTrainingOptions,
        progress: Progress,
    ) -> Self:
        notes = _training_notes(examples, unlabelled, options)
        # Topics' words are shown to everyone, so where the labels name their authors, each needs several.
        shared = shared_words_of_labels(examples.texts, examples.users) if any(examples.users) else None
        if base is None:
            return cls.from_parts(
                *training.train(examples, unlabelled, shared, options, progress), None, notes
            )
        examples, set_aside = base.without_typos(examples)
        fitted = [head for head, rows in examples.labelled().items() if len(rows)]
        parts = adapting.adapt(
            base._tme,
            examples,
            fitted,
            unlabelled,
            shared or examples.texts,
            base.reader.topics,
            options,
            progress,
        )
        return base._with(parts, {"base": base.version} | notes | {"set_aside": set_aside})

    @classmethod
    def _as_label_set(cls, labels: Examples | Iterable[Any]) -> Examples:
        return Examples.of(labels)

    @property
    def _tme(self) -> adapting.Tme:
        return adapting.Tme(self.reader, self.heads, self.mix)

    def _with(self, parts: adapting.Tme, notes: dict[str, Any]) -> Self:
        """This model with new words, topics and heads, and with whatever else it has as it is."""
        arrays = parts.reader.arrays() | parts.heads.arrays()
        return self.of(self.stored.adapted(parts.heads.details() | notes, arrays))

    def _lines(self, texts: Sequence[str]) -> list[bytes]:
        return self.render(b"{}\n" * len(texts), self.predict_tokens(texts, tokenize(texts)))

    @cached_property
    def _flat(self) -> tuple[Any, ...]:
        return flattened(self.reader, self.heads)

    @cached_property
    def render(self) -> Renderer:
        classes = {"polarity": self.sentiments, "emotions": self.emotions}
        return Renderer(self.version, {"statuses": STATUSES, "languages": LANGUAGES} | classes, self.topics)


def checked_texts(texts: Iterable[str]) -> list[str]:
    """A library caller's texts."""
    checked = list(listed(texts, "texts", "frame['text']"))
    for place, text in enumerate(checked):
        if not isinstance(text, str):
            raise BadRecordError(f"text {place}: expected a string, got {type(text).__name__}")
        if len(text) > MAX_TEXT_LENGTH:
            raise BadRecordError(f"text {place}: past the limit of {MAX_TEXT_LENGTH:,} characters")
    return checked


def _training_notes(
    examples: Examples, unlabelled: Sequence[str], options: PostTrainingOptions
) -> dict[str, Any]:
    counts = {"labels": len(examples), "unlabelled": len(unlabelled)}
    return {"training": counts | msgspec.structs.asdict(options)}
