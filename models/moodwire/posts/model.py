"""The posts model: text in; sentiment, emotions and topics out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import Any, overload

import msgspec

from moodwire.errors import BadRecordError, MoodwireError, UsageError
from moodwire.ingest.reading import checked_options, listed
from moodwire.messages.fields import MAX_TEXT_LENGTH
from moodwire.messages.posts import PostScore
from moodwire.numerics.cores import on_all_cores
from moodwire.posts.evaluation import Evaluation, evaluate
from moodwire.posts.examples import Examples, Head, Labels
from moodwire.posts.options import PostTrainingOptions
from moodwire.posts.reader import TextReader, chunks
from moodwire.posts.rendering import Renderer
from moodwire.posts.scores import Predictions, flattened, scores_of
from moodwire.posts.tme.model import Heads
from moodwire.progress import Progress, silent
from moodwire.storage import STARTERS, Folder, Stored, model_folder
from moodwire.text.fingerprints import remembering
from moodwire.text.tokens import Tokens, tokenize
from moodwire.topics.model import Topic

KIND, FORMAT = "posts", 1

_decode_score = msgspec.json.Decoder(PostScore).decode


@dataclass(frozen=True, repr=False)
class PostModel:
    """A model is made from its stored form, so a new one scores exactly as it will once loaded.

    >>> PostModel.starter().score("The new battery is superb!").sentiment
    'positive'
    """

    stored: Stored
    reader: TextReader
    heads: Heads

    @classmethod
    def of(cls, stored: Stored) -> "PostModel":
        stored.expect(KIND, FORMAT)
        return cls(
            stored, TextReader.from_arrays(stored.arrays), Heads.from_stored(stored.details, stored.arrays)
        )

    @classmethod
    def load(cls, folder: Folder) -> "PostModel":
        return cls.of(Stored.load(folder, KIND, FORMAT))

    @classmethod
    def named(cls, name: Folder) -> "PostModel":
        return cls.load(model_folder(name, KIND))

    @staticmethod
    @cache
    def starter() -> "PostModel":
        """The English model that comes with the package."""
        return PostModel.load(STARTERS / KIND)

    @classmethod
    def train(
        cls,
        labels: Labels | Examples,
        *,
        base: "PostModel | None" = None,
        unlabelled: Iterable[str] = (),
        remember_texts: bool = True,
        progress: Progress = silent,
        **options: Any,
    ) -> "PostModel":
        """Train on labels shaped like label messages. The options are the fields of `PostTrainingOptions`.

        Words and topics are learned from the `unlabelled` texts too. With a `base`, that model is adapted
        to the labels. A model keeps a hash of each labelled text, by which a comparison can tell that it
        was trained on; one with no base can do without.
        """
        from moodwire.posts.adapting import adapt
        from moodwire.posts.training import train

        checked = checked_options(PostTrainingOptions, options)
        if base is not None and not isinstance(base, cls):
            raise UsageError("base must be a model, such as PostModel.starter()")
        examples, texts = Examples.of(labels), list(unlabelled)
        if not (len(examples) or (base and texts)):
            raise MoodwireError("there are no labels to train on")
        if base:
            return adapt(base, examples, texts, checked, progress)
        reader, heads, details = train(examples, texts, checked, progress)
        arrays = reader.arrays() | heads.arrays() | (remembering(examples.texts) if remember_texts else {})
        return cls.of(Stored(KIND, FORMAT, heads.details() | details, arrays))

    def save(self, folder: Folder) -> None:
        self.stored.save(folder)

    def __repr__(self) -> str:
        return f"<PostModel {self.version}>"

    @property
    def version(self) -> str:
        return self.stored.version

    @property
    def topics(self) -> list[Topic]:
        return self.reader.topics.topics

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
        """For each thing that the model predicts, the names of its classes."""
        return {"sentiment": self.sentiments, "emotions": self.emotions}

    def names(self, head: Head) -> tuple[str, ...]:
        """The classes of a head, or none if the model lacks it."""
        return self.heads.sentiments if head == "sentiment" else self.heads.emotions

    @overload
    def score(self, texts: str) -> PostScore: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, texts: Iterable[str]) -> list[PostScore]: ...
    def score(self, texts: str | Iterable[str]) -> PostScore | list[PostScore]:
        """The score of one text, or a list with the score of each, just as the worker would give them."""
        if isinstance(texts, str) and len(texts) <= MAX_TEXT_LENGTH:
            return _decode_score(self._lines([texts])[0])
        checked = [texts] if isinstance(texts, str) else list(listed(texts, "texts", "frame['text']"))
        for place, text in enumerate(checked):
            if not isinstance(text, str):
                raise BadRecordError(f"text {place}: expected a string, got {type(text).__name__}")
            if len(text) > MAX_TEXT_LENGTH:
                raise BadRecordError(f"text {place}: past the limit of {MAX_TEXT_LENGTH:,} characters")
        return list(map(_decode_score, chain.from_iterable(on_all_cores(self._lines, chunks(checked)))))

    def evaluate(self, labels: Labels | Examples) -> Evaluation:
        """How well the model agrees with labels shaped like label messages."""
        examples = Examples.of(labels)
        return evaluate(examples, self.predict(examples.texts), self.classes)

    def predict(self, texts: Sequence[str]) -> Predictions:
        """The texts' scores as arrays."""
        return Predictions.joined(
            on_all_cores(lambda chunk: self.predict_tokens(tokenize(chunk)), chunks(texts))
        )

    def predict_tokens(self, tokens: Tokens) -> Predictions:
        return scores_of(self._flat, tokens)

    def _lines(self, texts: Sequence[str]) -> list[bytes]:
        return self.render(b"{}\n" * len(texts), self.predict_tokens(tokenize(texts)))

    @cached_property
    def _flat(self) -> tuple[Any, ...]:
        return flattened(self.reader, self.heads)

    @cached_property
    def render(self) -> Renderer:
        return Renderer(self.version, self.heads.sentiments, self.heads.emotions, self.topics)
