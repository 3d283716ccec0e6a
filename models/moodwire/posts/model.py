"""The posts model: text in; sentiment, emotions, categories and topics out."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self, overload

import msgspec
import numpy as np

from moodwire.encoder.model import Encoder
from moodwire.errors import BadRecordError, MoodwireError
from moodwire.ingest.reading import Entry, listed
from moodwire.messages.fields import MAX_TEXT_LENGTH
from moodwire.messages.labels import PostLabel
from moodwire.messages.posts import SENTIMENTS, STATUSES, PostScore, TargetScore
from moodwire.model import LabelLosses, Model, TopClasses
from moodwire.numerics.cores import on_all_cores
from moodwire.numerics.hash_table import Table
from moodwire.numerics.kernels import Bools, Floats
from moodwire.posts import adapting, training
from moodwire.posts.evaluation import PostEvaluation, evaluate_head
from moodwire.posts.examples import HEADS, TARGETS, Examples
from moodwire.posts.languages import KnownLanguages, PostLanguages
from moodwire.posts.mentions import mentions_of
from moodwire.posts.mixing import EncoderMix
from moodwire.posts.options import PostTrainingOptions
from moodwire.posts.reader import TextReader
from moodwire.posts.rendering import Renderer, target_scores
from moodwire.posts.scores import Answers, Predictions, WordScores, flattened, probabilities, word_scores
from moodwire.posts.targets import WEIGHTS, TargetHead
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

# Format 2 added the encoder, categories, targets, and emotions that follow the sentiment.
KIND, FORMAT = "posts", 2

_NO_TARGETS = "targets: only a model with an encoder can learn them, so adapt the model starter"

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
    def categories(self) -> tuple[str, ...]:
        """The categories that the model was taught, in the order of its columns."""
        return self.heads.categories

    @property
    def classes(self) -> dict[str, tuple[str, ...]]:
        return self.heads.classes | {TARGETS: SENTIMENTS if self.target_head else ()}

    @cached_property
    def target_head(self) -> TargetHead | None:
        """A model that has none cannot tell a post's subjects apart."""
        weights = self.stored.arrays.get(WEIGHTS)
        return TargetHead(self.encoder, weights) if self.encoder and weights is not None else None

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

    def score_targets(self, text: str, subjects: Iterable[str]) -> list[TargetScore]:
        """A text's sentiment toward each subject. One that the text never names takes the whole text's."""
        texts, names = checked_texts([text]), checked_texts(listed(subjects, "subjects", "['price']"))
        if not self.target_head:
            raise MoodwireError(f"{self.version} cannot tell subjects apart; the model starter can")
        read, whole = self.target_head.read(texts, [mentions_of(text, names)]), self.predict(texts)
        return list(target_scores([names], self.target_head.predict(read, whole), whole.ok)[0])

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
        chances = probabilities(
            scores.logits, len(self.sentiments), len(self.emotions), self.heads.sentiment_rates
        )
        return Predictions(
            languages.statuses, *chances, scores.topics, scores.topic_weights, languages.places
        )

    def languages_of(self, tokens: Tokens, scores: WordScores) -> PostLanguages:
        by_encoder = self.mix.encoder.languages if self.mix else ()
        return self.reader.languages.find(tokens, scores.statuses, scores.language_evidence, by_encoder)

    def word_scores(self, tokens: Tokens) -> WordScores:
        """What the model finds without its encoder."""
        return word_scores(self._flat, tokens)

    def top_classes(self, texts: Sequence[str]) -> dict[str, TopClasses]:
        scores = self.predict(texts)
        return {head: scores.top_classes(head, names) for head, names in self.heads.classes.items() if names}

    def warm_up(self) -> None:
        text = "Warming up, and loving it :)"
        self.score([text, "Bitte warten"])  # Only the second needs the detector of languages.
        self.score(text)
        if self.mix:
            self.mix.features([text])

    def evaluate(self, labels: Examples | Iterable[Any]) -> PostEvaluation:
        examples = self._as_label_set(labels)
        if not len(examples):
            raise MoodwireError("there are no labels to evaluate on")
        return PostEvaluation(len(examples), *map(evaluate_head, self._answers(examples).values()))

    def losses(self, examples: Examples) -> dict[str, LabelLosses]:
        answers, prints = self._answers(examples), fingerprints(examples.texts)
        return {head: answers[head].losses(prints) for head, rows in examples.labelled().items() if len(rows)}

    @classmethod
    def label_set(cls, entries: Iterable[Entry[PostLabel]], lenient: bool = False) -> Examples:
        return Examples.from_entries(entries, drop_excess=lenient)

    def without_typos(self, examples: Examples) -> tuple[Examples, dict[str, int]]:
        emotions, rare_emotions = adapting.without_rare_names(examples.emotions, self.emotions)
        categories, rare_categories = adapting.without_rare_names(examples.categories, self.categories)
        return replace(examples, emotions=emotions, categories=categories), rare_emotions | rare_categories

    def cannot_learn(self, head: str) -> str | None:
        return _NO_TARGETS if head == TARGETS and not (self.encoder and self.sentiments) else None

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
        parts = adapting.adapt(self._tme, examples, _of_tme(heads), sample, [], topics, options, silent)
        model = self._with(parts, {"base": self.version} | _training_notes(examples, sample, options))
        return model._taught_targets(examples, options) if TARGETS in heads else model

    def can_mix_heads_with(self, other: Self) -> bool:
        return len({model.encoder.version if model.encoder else None for model in (self, other)}) == 1

    def with_heads_of(self, other: Self, heads: Collection[str]) -> Self:
        changed = adapting.with_heads_of(self._tme, other._tme, _of_tme(heads))
        if not self.can_mix_heads_with(other):
            return other._with(adapting.Tme(self.reader, changed, other.mix), {})
        model = self.of(self.stored.adapted(changed.details(), changed.arrays()))
        return model.with_target_head(other.target_head) if TARGETS in heads else model

    def with_target_head(self, head: TargetHead | None) -> Self:
        arrays = {name: array for name, array in self.stored.arrays.items() if name != WEIGHTS}
        return self.of(replace(self.stored, arrays=arrays | ({WEIGHTS: head.weights} if head else {})))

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
        given = [head for head, rows in examples.labelled().items() if len(rows)]
        if given == [TARGETS] and (base is None or base.cannot_learn(TARGETS)):
            raise MoodwireError(_NO_TARGETS)
        if base is None:
            return cls.from_parts(
                *training.train(examples, unlabelled, shared, options, progress), None, notes
            )
        examples, set_aside = base.without_typos(examples)
        fitted = [head for head, rows in examples.labelled().items() if len(rows)]
        parts = adapting.adapt(
            base._tme,
            examples,
            _of_tme(fitted),
            unlabelled,
            shared or examples.texts,
            base.reader.topics,
            options,
            progress,
        )
        model = base._with(parts, {"base": base.version} | notes | {"set_aside": set_aside})
        return model._taught_targets(examples, options) if TARGETS in fitted else model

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

    def _taught_targets(self, examples: Examples, options: PostTrainingOptions) -> Self:
        if not self.encoder or self.cannot_learn(TARGETS):
            return self
        examples = examples.take(adapting.evenly_spaced(examples.labelled()[TARGETS]))
        head = self.target_head or TargetHead.untrained(self.encoder)
        read, whole = head.read(examples.texts, examples.mentions), self.predict(examples.texts)
        return self.with_target_head(head.adapted(read, whole, examples.target_votes(), options))

    def _answers(self, examples: Examples) -> dict[str, Answers]:
        read = self.target_head and self.target_head.read(examples.texts, examples.mentions)
        scores, posts = self.predict(examples.texts), examples.target_posts()
        toward: Floats = np.zeros((len(posts), 0), np.float32)
        if self.target_head and read:
            toward = self.target_head.predict(read, scores)
        rows = np.arange(len(examples))
        return {
            head: Answers(examples.votes(head), self.classes[head], scores.chances(head), scores.ok, rows)
            for head in HEADS
        } | {
            TARGETS: Answers(examples.target_votes(), self.classes[TARGETS], toward, scores.ok[posts], posts)
        }

    def _lines(self, texts: Sequence[str]) -> list[bytes]:
        return self.render(b"{}\n" * len(texts), self.predict_tokens(texts, tokenize(texts)))

    @cached_property
    def _flat(self) -> tuple[Any, ...]:
        return flattened(self.reader, self.heads)

    @cached_property
    def render(self) -> Renderer:
        classes = {"polarity": self.sentiments, "emotions": self.emotions, "categories": self.categories}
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


def _of_tme(heads: Collection[str]) -> list[str]:
    return [head for head in heads if head != TARGETS]


def _training_notes(
    examples: Examples, unlabelled: Sequence[str], options: PostTrainingOptions
) -> dict[str, Any]:
    counts = {"labels": len(examples), "unlabelled": len(unlabelled)}
    return {"training": counts | msgspec.structs.asdict(options)}
