"""What every kind of model can do. Retraining, the model store and the commands use models only this way.

A *head* is one thing that a model predicts and that can be trained and judged by itself, such as the
sentiment of a post or the keywords of an answer.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from moodwire.errors import MoodwireError, UsageError
from moodwire.ingest.reading import Entry, checked_options
from moodwire.messages.fields import InputRecord
from moodwire.numerics.kernels import Bools, Doubles, Hashes, Longs
from moodwire.numerics.measures import ratio
from moodwire.progress import Progress, silent
from moodwire.storage import Folder, Stored, model_folder
from moodwire.text.fingerprints import TRAINED_TEXTS, fingerprints
from moodwire.text.tokens import Tokens
from moodwire.topics.model import Topic

_LEAST_PROBABILITY = 1e-4


class LabelSet(Protocol):
    """Checked labels of one kind, with a row for each labelled text."""

    @property
    def texts(self) -> Sequence[str]: ...

    @property
    def users(self) -> Sequence[str | None]:
        """The author of each text, where its label names one."""

    def __len__(self) -> int: ...

    def take(self, rows: Longs) -> Self: ...

    def labelled(self) -> Mapping[str, Longs]:
        """For each head, the rows that have a label for it."""

    def with_texts(self, texts: Sequence[str]) -> Self:
        """The same labels on other texts of the same lengths."""


class LabelLosses(NamedTuple):
    """How one head did on each of its labels.

    `correct` runs from 0 to 1. `baseline` is the loss of the best guess that does not look at the text.
    """

    fingerprints: Hashes
    losses: Doubles
    correct: Doubles
    baseline: Doubles


class TopClasses(NamedTuple):
    """One head's likeliest class for each text, or "" where it cannot read the text, and its probability."""

    names: Sequence[str]
    confidences: Doubles


L = TypeVar("L", bound=LabelSet)


class Model(ABC, Generic[L]):
    """A model never changes. `stored` is its whole content, and its version is a hash of that."""

    kind: ClassVar[str]
    newest_format: ClassVar[int]
    label_type: ClassVar[type[InputRecord]]
    options_type: ClassVar[type[Any]]
    learns_topics: ClassVar[bool] = False
    """Whether it learns biterm topics, and so has a use for texts without labels."""

    stored: Stored

    @classmethod
    @abstractmethod
    def of(cls, stored: Stored) -> Self: ...

    @classmethod
    def load(cls, folder: Folder) -> Self:
        return cls.of(Stored.load(folder, cls.kind, cls.newest_format))

    @classmethod
    def named(cls, name: Folder) -> Self:
        """The built-in model of that name, or else the one in that folder."""
        return cls.load(model_folder(name, cls.kind))

    @classmethod
    @cache
    def starter(cls) -> Self:
        """The model that comes with the package."""
        return cls.named("starter")

    def save(self, folder: Folder) -> None:
        self.stored.save(folder)

    @property
    def version(self) -> str:
        return self.stored.version

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.version}>"

    # Scoring

    @abstractmethod
    def score(self, inputs: Any, /) -> Any:
        """A result for each input, as the worker would give it."""

    @property
    @abstractmethod
    def classes(self) -> Mapping[str, tuple[str, ...]]:
        """The names of each head's classes. A head that was never trained has none."""

    @abstractmethod
    def top_classes(self, texts: Sequence[str]) -> dict[str, TopClasses]:
        """The answers of each trained head that classifies a whole text."""

    @abstractmethod
    def knows(self, tokens: Tokens) -> Bools:
        """Whether each token is in the model's vocabulary."""

    @property
    def topics(self) -> list[Topic]:
        return []

    @property
    def next_topic_id(self) -> int:
        """An id above that of every topic that this model or an earlier version of it has had."""
        return 0

    @abstractmethod
    def warm_up(self) -> None:
        """Score one input, so that the first real batch does not wait for anything to load."""

    # Training and measuring

    @classmethod
    @abstractmethod
    def label_set(cls, entries: Iterable[Entry[Any]], lenient: bool = False) -> L:
        """The current labels among entries of `label_type`. If `lenient`, drop what is past a limit."""

    @classmethod
    def train(
        cls,
        labels: L | Iterable[Any],
        *,
        base: Self | None = None,
        unlabelled: Iterable[str] = (),
        remember_texts: bool = True,
        progress: Progress = silent,
        **options: Any,
    ) -> Self:
        """Train on labels shaped like label messages. The options are the fields of `options_type`.

        With a `base`, that model is adapted: whatever the labels do not speak of stays as it was. A model
        with topics learns words and topics from the `unlabelled` texts too. Unless `remember_texts` is
        false, it keeps a hash of each labelled text, by which a comparison can leave those texts out.
        """
        checked = checked_options(cls.options_type, options)
        if base is not None and not isinstance(base, cls):
            raise UsageError(f"base must be a model, such as {cls.__name__}.starter()")
        examples, texts = cls._as_label_set(labels), list(unlabelled)
        if texts and not cls.learns_topics:
            raise UsageError(f"a {cls.__name__} cannot learn from unlabelled texts")
        if not (len(examples) or (base and texts)):
            raise MoodwireError("there are no labels to train on")
        model = cls._train(examples, base, texts, checked, progress)
        return model.remembering(examples.texts, base) if remember_texts else model

    def adapt(self, labels: L | Iterable[Any], **options: Any) -> Self:
        """`train`, with this model as the base."""
        return self.train(labels, base=self, **options)

    @classmethod
    def checked(cls, labels: L | Iterable[Any]) -> L:
        """Labels shaped like label messages, as a label set."""
        return cls._as_label_set(labels)

    @abstractmethod
    def evaluate(self, labels: L | Iterable[Any]) -> Any:
        """The usual measures of how well the model agrees with labels shaped like label messages."""

    @abstractmethod
    def losses(self, examples: L) -> dict[str, LabelLosses]:
        """For each head that has labels. A head or a class that the model lacks gets no probability."""

    def remembering(self, texts: Iterable[str], base: Self | None) -> Self:
        """This model, with a record that it was trained on these texts and on those of its base."""
        earlier = base.stored.arrays.get(TRAINED_TEXTS, ()) if base else ()
        record = np.union1d(fingerprints(texts), np.asarray(earlier, np.uint64))
        return self.of(self.stored.with_arrays({TRAINED_TEXTS: record}))

    # Retraining

    def without_typos(self, examples: L) -> tuple[L, dict[str, int]]:
        """The labels without the class names that are too rare to learn, and how often each of those came."""
        return examples, {}

    def cannot_learn(self, head: str) -> str | None:
        """Why this model cannot be adapted to labels for that head, if it cannot."""
        return None

    @abstractmethod
    def candidate(
        self,
        examples: L,
        heads: Collection[str],
        sample: Sequence[str],
        topics_from: Self,
        next_topic_id: int,
    ) -> Self:
        """This model with the words of `examples` and `sample`, and with `heads` adapted to the examples.

        Its topics go on from those of `topics_from`, and follow the sample alone.
        """

    def can_mix_heads_with(self, other: Self) -> bool:
        """Whether `with_heads_of` may be given only some of the heads. Heads fit one encoder, or none."""
        return True

    @abstractmethod
    def with_heads_of(self, other: Self, heads: Collection[str]) -> Self:
        """This model with those heads of `other`, less their weights for words and features that it lacks."""

    @classmethod
    @abstractmethod
    def _train(
        cls, examples: L, base: Self | None, unlabelled: Sequence[str], options: Any, progress: Progress
    ) -> Self: ...

    @classmethod
    @abstractmethod
    def _as_label_set(cls, labels: L | Iterable[Any]) -> L:
        """Check a library caller's labels, unless they are a label set already."""


def log_losses(shares: Doubles, probabilities: Doubles, read: Bools) -> tuple[Doubles, Doubles]:
    """Each label's cross-entropy under the model, and under the mean of the labels.

    Only the classes that the labels use count. A text that was not read gets equal probabilities.
    """
    used = shares.any(axis=0)
    shares, given = shares[:, used], np.where(read[:, None], probabilities[:, used], 0) + _LEAST_PROBABILITY
    given = ratio(given, given.sum(axis=1, keepdims=True))
    return -(shares * np.log(given)).sum(axis=1), -shares @ np.log(shares.mean(axis=0))
