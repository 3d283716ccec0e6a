"""An encoder: texts in, a vector for each out, and the sentiment that its own classifier finds in that."""

import os
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from moodwire.errors import MoodwireError
from moodwire.messages.posts import SENTIMENTS
from moodwire.numerics.dense import row_products
from moodwire.numerics.kernels import Floats, Ints
from moodwire.storage import STARTERS, Stored

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

    from moodwire.encoder.engine import Engine

KIND, FORMAT = "encoder", 1

# A long text is cut into even pieces. Of a longer one, the first, the last and some between are read.
PIECE_TOKENS, MOST_PIECES = 128, 4
_TEXTS_AT_ONCE, _REMEMBERED_VECTORS = 256, 20_000
# The logit of a sentiment that the classifier lacks, below the mean of the others.
_ABSENT = -20.0


class EncodedText(NamedTuple):
    """`states` has a row for each token that was read, and `offsets` its start and end in code points."""

    vector: Floats
    states: Floats
    offsets: Ints

    def mean_over(self, spans: Sequence[tuple[int, int]]) -> Floats | None:
        """The mean state of the tokens in these spans, or None if none of them was read."""
        inside = np.zeros(len(self.states), bool)
        for start, end in spans:
            inside |= (self.offsets[:, 0] < end) & (start < self.offsets[:, 1])
        return self.states[inside].mean(axis=0) if inside.any() else None


@dataclass(frozen=True, repr=False)
class Encoder:
    """The tokenizer and the layers are loaded on first use. Any thread may call any method."""

    stored: Stored
    _engines: dict[int, "Engine"] = field(default_factory=dict, compare=False)
    _recent: OrderedDict[int, Floats] = field(default_factory=OrderedDict, compare=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, compare=False)

    @classmethod
    def of(cls, stored: Stored) -> "Encoder":
        return cls(stored.expect(KIND, FORMAT))

    @staticmethod
    @cache
    def packaged() -> "Encoder":
        """The multilingual encoder that comes with the package."""
        return Encoder.of(Stored.load(STARTERS / KIND))

    def reference(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The details and arrays by which a model holds this encoder. The packaged one is only named."""
        if self.stored.details.get("packaged"):
            return {KIND: {"version": self.version}}, {}
        arrays = {f"{KIND}.{name}": array for name, array in self.stored.arrays.items()}
        return {
            KIND: {"version": self.version, "format": self.stored.format, "details": self.stored.details}
        }, arrays

    @classmethod
    def held_by(cls, model: Stored) -> "Encoder | None":
        """The encoder whose `reference` is in a model, if there is one."""
        if not (named := model.details.get(KIND)):
            return None
        if "details" in named:
            prefix = f"{KIND}."
            arrays = {
                name.removeprefix(prefix): a for name, a in model.arrays.items() if name.startswith(prefix)
            }
            return cls.of(Stored(KIND, named["format"], named["details"], arrays))
        if named["version"] != cls.packaged().version:
            raise MoodwireError(
                f"the model needs {named['version']}, and this Moodwire comes with {cls.packaged().version}"
            )
        return cls.packaged()

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder.of, (self.stored,)

    @property
    def version(self) -> str:
        return self.stored.version

    @property
    def width(self) -> int:
        """The length of a text's vector."""
        return int(self.stored.arrays["sentiment.weight"].shape[1])

    @property
    def languages(self) -> tuple[str, ...]:
        """The ISO 639-1 codes of the languages that it reads."""
        return tuple(self.stored.details["languages"])

    def vectors(self, texts: Sequence[str]) -> Floats:
        """A row for each text. The latest are remembered, for reposts and for models that are compared."""
        keys = list(map(_key, texts))
        with self._lock:
            found = {key: self._recent[key] for key in keys if key in self._recent}
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
        found.update(zip(new, (text.vector for text in self.read(list(new.values()))), strict=True))
        return np.array([found[key] for key in keys], np.float32).reshape(-1, self.width)

    def read(self, texts: Sequence[str]) -> Iterator[EncodedText]:
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = texts[start : start + _TEXTS_AT_ONCE]
            pieces = list(map(self._pieces, some))
            states = iter(self._engine().states([ids for parts in pieces for ids, _ in parts]))
            for text, parts in zip(some, pieces, strict=True):
                own = list(islice(states, len(parts)))
                offsets = np.array([offset for _, spans in parts for offset in spans], np.int32)
                yield EncodedText(self._remembered(text, self._pooled(own)), np.concatenate(own), offsets)

    def logits(self, head: str, inputs: Floats) -> Floats:
        """The output of one of the linear layers that were trained with the encoder."""
        weight, bias = (self.stored.arrays[f"{head}.{part}"] for part in ("weight", "bias"))
        return np.asarray(row_products(inputs, weight) + bias)

    def sentiment_logits(self, vectors: Floats) -> Floats:
        """A column for each of SENTIMENTS. Classes that mean the same, like 4 and 5 stars, add up."""
        logits, classes = self.logits("sentiment", vectors), np.array(self.stored.details["sentiments"])
        logits -= logits.mean(axis=1, keepdims=True)
        columns = [np.logaddexp.reduce(logits[:, classes == name], axis=1) for name in SENTIMENTS]
        return np.stack(columns, axis=1).clip(min=_ABSENT).astype(np.float32)

    def _remembered(self, text: str, vector: Floats) -> Floats:
        with self._lock:
            self._recent[_key(text)] = vector
            if len(self._recent) > _REMEMBERED_VECTORS:
                self._recent.popitem(last=False)
        return vector

    def _pieces(self, text: str) -> list[tuple[list[int], list[tuple[int, int]]]]:
        """The ids and offsets of each piece's tokens, with the special tokens around them."""
        # The tokenizer refuses half of a surrogate pair, which becomes a question mark here.
        encoding: Encoding = self._tokenizer.encode(
            text.encode(errors="replace").decode(), add_special_tokens=False
        )
        ids, offsets = encoding.ids, encoding.offsets
        first, last = self.stored.details["special_tokens"]
        count = max(-(-len(ids) // (PIECE_TOKENS - 2)), 1)
        read = min(count, MOST_PIECES)
        numbers = [step * (count - 1) // max(read - 1, 1) for step in range(read)]
        parts = [slice(len(ids) * number // count, len(ids) * (number + 1) // count) for number in numbers]
        return [([first, *ids[part], last], [(0, 0), *offsets[part], (0, 0)]) for part in parts]

    def _pooled(self, pieces: Sequence[Floats]) -> Floats:
        pooling = self.stored.details["pooling"]
        if pooling == "mean":
            return np.asarray(np.concatenate(pieces).mean(axis=0))
        firsts = self.logits("pooler", np.stack([states[0] for states in pieces]))
        return np.asarray((np.tanh(firsts) if pooling == "tanh" else np.maximum(firsts, 0)).mean(axis=0))

    @cached_property
    def _tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_buffer(self.stored.arrays["tokenizer"].tobytes())
        tokenizer.encode_special_tokens = True  # A post that says "[SEP]" means those five characters.
        return tokenizer

    def _engine(self) -> "Engine":
        """One for each process, since an engine's threads do not outlive a fork."""
        from moodwire.encoder.engine import Engine

        with self._lock:
            if os.getpid() not in self._engines:
                arrays, details = self.stored.arrays, self.stored.details
                variables = {name: array for name, array in arrays.items() if name.startswith("encoder/")}
                self._engines[os.getpid()] = Engine(
                    variables, details["heads"], details["layer_norm_epsilon"]
                )
            return self._engines[os.getpid()]


def _key(text: str) -> int:
    return xxhash.xxh3_128_intdigest(text.encode(errors="replace"))
