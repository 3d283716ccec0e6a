"""The transformer's layers, run by CTranslate2: token ids in, last hidden states out.

A sequence's states never depend on its batch. CTranslate2 scales each token's activations by themselves,
each call runs on one thread, and a sequence is padded to a length that follows from its own alone.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import ctranslate2
import numpy as np
import orjson
from numpy.typing import NDArray

from moodwire.encoder.quantization import unpacked
from moodwire.numerics.cores import core_count, on_all_cores
from moodwire.numerics.kernels import Floats

_PADDING_STEP = 4
# The states of this many tokens stay in the processor's cache.
_TOKENS_PER_CALL = 256
# These are fixed by CTranslate2's file format, which every later release of it reads.
_FILE_VERSION, _SPECIFICATION, _REVISION = 6, "TransformerEncoderSpec", 1
_TYPE_IDS = {"float32": 0, "int8": 1, "int16": 2, "int32": 3}
_GELU = 3


class Engine:
    """`variables` are named as CTranslate2 names them. Those of unsigned bytes hold four-bit weights."""

    def __init__(self, variables: Mapping[str, NDArray[Any]], heads: int, layer_norm_epsilon: float) -> None:
        architecture: dict[str, NDArray[Any]] = {
            "encoder/num_heads": np.array(heads, np.int16),
            "encoder/pre_norm": np.array(False, np.int8),
            "encoder/scale_embeddings": np.array(False, np.int8),
            "encoder/activation": np.array(_GELU, np.int8),
        }
        config = {
            "layer_norm_epsilon": layer_norm_epsilon,
            "unk_token": "?",
            "bos_token": "?",
            "eos_token": "?",
        }
        files = {
            "model.bin": b"".join(_model_file({**variables, **architecture})),
            "config.json": orjson.dumps(config),
            "vocabulary.json": b'["?"]',  # It is only ever given ids.
        }
        self._encoder = ctranslate2.Encoder(
            "encoder", files=files, compute_type="int8_float32", inter_threads=core_count(), intra_threads=1
        )

    def states(self, sequences: Sequence[Sequence[int]]) -> list[Floats]:
        """For each sequence of token ids, a row for each token."""
        by_length = defaultdict(list)
        for place, ids in enumerate(sequences):
            by_length[_padded_length(ids)].append(place)
        batches = []
        for length, places in by_length.items():
            size = max(_TOKENS_PER_CALL // length, 1)
            batches += [places[start : start + size] for start in range(0, len(places), size)]
        outputs = on_all_cores(lambda batch: self._forward([sequences[place] for place in batch]), batches)
        found: dict[int, Floats] = {}
        for batch, output in zip(batches, outputs, strict=True):
            found.update(zip(batch, output, strict=True))
        return [found[place][: len(ids)] for place, ids in enumerate(sequences)]

    def _forward(self, sequences: Sequence[Sequence[int]]) -> Floats:
        padded = np.zeros((len(sequences), _padded_length(sequences[0])), np.int32)
        for row, ids in zip(padded, sequences, strict=True):
            row[: len(ids)] = ids
        lengths = np.array([len(ids) for ids in sequences], np.int32)
        output = self._encoder.forward_batch(*map(ctranslate2.StorageView.from_array, (padded, lengths)))
        return np.array(output.last_hidden_state)


def _padded_length(ids: Sequence[int]) -> int:
    return len(ids) + -len(ids) % _PADDING_STEP


def _model_file(variables: Mapping[str, NDArray[Any]]) -> Iterator[bytes | memoryview]:
    """The parts of a `model.bin`. CTranslate2's own writer imports PyTorch, and writes only to disk."""
    yield (
        struct.pack("I", _FILE_VERSION)
        + _string(_SPECIFICATION)
        + struct.pack("II", _REVISION, len(variables))
    )
    for name, stored in sorted(variables.items()):
        array = unpacked(stored) if stored.dtype == np.uint8 else stored
        yield _string(name) + struct.pack(f"=B{array.ndim}I", array.ndim, *array.shape)
        yield struct.pack("=BI", _TYPE_IDS[array.dtype.name], array.nbytes)
        yield np.ascontiguousarray(array).data
    yield struct.pack("I", 0)  # No variable is an alias of another.


def _string(text: str) -> bytes:
    return struct.pack("H", len(text) + 1) + text.encode() + b"\0"
