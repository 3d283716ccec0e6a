"""From the weights of a Hugging Face classifier, as NumPy arrays, to an encoder."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from moodwire.encoder.model import FORMAT, KIND, PIECE_TOKENS, Encoder
from moodwire.encoder.quantization import to_bytes, to_four_bits
from moodwire.errors import MoodwireError
from moodwire.numerics.kernels import Floats
from moodwire.storage import Stored

# Processors without VNNI add two products of bytes in sixteen bits, which larger weights would overflow.
_LARGEST_WEIGHT = 64


class _LayerNames(NamedTuple):
    prefix: str
    query_key_value: tuple[str, str, str]
    attention_output: str
    attention_norm: str
    expand: str
    contract: str
    output_norm: str


class _Family(NamedTuple):
    layer: _LayerNames
    pooler: str
    pooling: str
    classifier: str
    positions_follow_padding: bool = False


_BERT_LAYER = _LayerNames(
    "encoder.layer",
    ("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "output.dense", "output.LayerNorm"),
)
_DISTILBERT_LAYER = _LayerNames(
    "transformer.layer",
    ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    *("attention.out_lin", "sa_layer_norm"),
    *("ffn.lin1", "ffn.lin2", "output_layer_norm"),
)
_ROBERTA = _Family(
    _BERT_LAYER, "classifier.dense", "tanh", "classifier.out_proj", positions_follow_padding=True
)
FAMILIES = {
    "bert": _Family(_BERT_LAYER, "pooler.dense", "tanh", "classifier"),
    "distilbert": _Family(_DISTILBERT_LAYER, "pre_classifier", "relu", "classifier"),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
}


class _Weights:
    """A checkpoint's weights, by their names without the family's prefix."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self._weights = {}
        for name, array in weights.items():
            first, _, rest = name.partition(".")
            plain = rest if first in ("bert", "distilbert", "roberta") else name
            # Early checkpoints have TensorFlow's names for a layer norm's weights.
            self._weights[plain.replace(".gamma", ".weight").replace(".beta", ".bias")] = array

    def __getitem__(self, name: str) -> Floats:
        if name not in self._weights:
            raise MoodwireError(f"the model has no weights named {name}, so it is not a text classifier")
        return np.asarray(self._weights[name], np.float32)

    def linear(self, name: str, *sources: str) -> dict[str, NDArray[Any]]:
        weight, bias = (
            np.concatenate([self[f"{each}.{part}"] for each in sources]) for part in ("weight", "bias")
        )
        integers, scales = to_bytes(weight, _LARGEST_WEIGHT)
        return {f"{name}/weight": integers, f"{name}/weight_scale": scales, f"{name}/bias": bias}

    def norm(self, name: str, source: str) -> dict[str, NDArray[Any]]:
        return {f"{name}/gamma": self[f"{source}.weight"], f"{name}/beta": self[f"{source}.bias"]}

    def head(self, name: str, source: str) -> dict[str, NDArray[Any]]:
        return {f"{name}.{part}": self[f"{source}.{part}"] for part in ("weight", "bias")}


def convert(
    weights: Mapping[str, NDArray[Any]],
    config: Mapping[str, Any],
    tokenizer: Tokenizer,
    sentiments: Sequence[str],
    languages: Sequence[str],
    *,
    mean_pooling: bool = False,
    four_bit_embeddings: bool = False,
) -> Encoder:
    """`config` is the model's config.json, and `sentiments` says what each of its classes means."""
    family, source = family_of(config), _Weights(weights)
    arrays = _embeddings(source, config, family, four_bit_embeddings)
    for number in range(config.get("num_hidden_layers") or config["n_layers"]):
        arrays |= _layer(source, family.layer, number)
    arrays |= source.head("sentiment", family.classifier)
    if not mean_pooling:
        arrays |= source.head("pooler", family.pooler)
    if len(sentiments) != len(arrays["sentiment.bias"]):
        raise MoodwireError(f"the model has {len(arrays['sentiment.bias'])} classes, not {len(sentiments)}")

    tokenizer.no_padding()
    tokenizer.no_truncation()
    special_tokens = tokenizer.encode("").ids
    if len(special_tokens) != 2 or tokenizer.get_vocab_size() > len(arrays["encoder/embeddings/weight"]):
        raise MoodwireError("the tokenizer does not belong to a model of this kind")
    arrays["tokenizer"] = np.frombuffer(tokenizer.to_str().encode(), np.uint8)
    details = {
        "heads": config.get("num_attention_heads") or config["n_heads"],
        "layer_norm_epsilon": config.get("layer_norm_eps", 1e-12),
        "pooling": "mean" if mean_pooling else family.pooling,
        "special_tokens": special_tokens,
        "sentiments": list(sentiments),
        "languages": list(languages),
    }
    return Encoder.of(Stored(KIND, FORMAT, details, arrays))


def family_of(config: Mapping[str, Any]) -> _Family:
    if config.get("model_type") not in FAMILIES:
        raise MoodwireError(
            f"the model's type is {config.get('model_type')}, not one of {', '.join(FAMILIES)}"
        )
    for setting, usual in (
        ("hidden_act", "gelu"),
        ("activation", "gelu"),
        ("position_embedding_type", "absolute"),
    ):
        if config.get(setting, usual) != usual:
            raise MoodwireError(f"the model's {setting} is {config[setting]}, and only {usual} can be run")
    return FAMILIES[config["model_type"]]


def _embeddings(
    source: _Weights, config: Mapping[str, Any], family: _Family, four_bits: bool
) -> dict[str, NDArray[Any]]:
    first = config.get("pad_token_id", 1) + 1 if family.positions_follow_padding else 0
    positions = source["embeddings.position_embeddings.weight"][first : first + PIECE_TOKENS]
    if len(positions) < PIECE_TOKENS:
        raise MoodwireError(f"the model reads {len(positions)} tokens at once, and {PIECE_TOKENS} are needed")
    if family.layer is _BERT_LAYER:
        # Every token has the first type, so that type's embedding can be a part of each position's.
        positions = positions + source["embeddings.token_type_embeddings.weight"][0]
    words, scales = (to_four_bits if four_bits else to_bytes)(source["embeddings.word_embeddings.weight"])
    return {
        "encoder/embeddings/weight": words,
        "encoder/embeddings/weight_scale": scales,
        "encoder/position_encodings/encodings": positions,
    } | source.norm("encoder/layernorm_embedding", "embeddings.LayerNorm")


def _layer(source: _Weights, names: _LayerNames, number: int) -> dict[str, NDArray[Any]]:
    attention, feed_forward = (f"encoder/layer_{number}/{part}" for part in ("self_attention", "ffn"))
    old = f"{names.prefix}.{number}."
    return (
        source.linear(f"{attention}/linear_0", *(old + name for name in names.query_key_value))
        | source.linear(f"{attention}/linear_1", old + names.attention_output)
        | source.norm(f"{attention}/layer_norm", old + names.attention_norm)
        | source.linear(f"{feed_forward}/linear_0", old + names.expand)
        | source.linear(f"{feed_forward}/linear_1", old + names.contract)
        | source.norm(f"{feed_forward}/layer_norm", old + names.output_norm)
    )
