"""Small classifiers with random weights, as Hugging Face stores them, and a plain forward pass over them."""

import string

import numpy as np
from scipy.special import erf, softmax
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

WIDTH, HEADS, LAYERS = 32, 4, 2


def tiny_tokenizer():
    letters = string.ascii_lowercase + string.digits + string.punctuation
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", *letters, *(f"##{letter}" for letter in letters)]
    tokenizer = Tokenizer(models.WordPiece({piece: id for id, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.add_special_tokens(pieces[:4])
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    return tokenizer


def tiny_classifier(family="bert", classes=3, seed=0):
    """The weights and the config of a `bert` or `roberta` classifier."""
    rng, weights = np.random.default_rng(seed), {}

    def add(name, *shape, mean=0.0, deviation=0.15):
        weights[f"{name}.weight"] = rng.normal(mean, deviation, shape).astype(np.float32)
        if not name.endswith("_embeddings"):
            weights[f"{name}.bias"] = rng.normal(0, 0.1, shape[0]).astype(np.float32)

    for name, rows in (("word", tiny_tokenizer().get_vocab_size()), ("position", 140), ("token_type", 2)):
        add(f"{family}.embeddings.{name}_embeddings", rows, WIDTH, deviation=1)
    add(f"{family}.embeddings.LayerNorm", WIDTH, mean=1)
    for layer in (f"{family}.encoder.layer.{number}" for number in range(LAYERS)):
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            add(f"{layer}.attention.{part}", WIDTH, WIDTH)
        add(f"{layer}.intermediate.dense", 2 * WIDTH, WIDTH)
        add(f"{layer}.output.dense", WIDTH, 2 * WIDTH)
        add(f"{layer}.attention.output.LayerNorm", WIDTH, mean=1)
        add(f"{layer}.output.LayerNorm", WIDTH, mean=1)
    add("bert.pooler.dense" if family == "bert" else "classifier.dense", WIDTH, WIDTH)
    add("classifier" if family == "bert" else "classifier.out_proj", classes, WIDTH, deviation=0.4)
    config = {
        "model_type": family,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": HEADS,
        "pad_token_id": 1,
    }
    return weights, config


def forward(weights, family, ids):
    """The last hidden states and the classes' probabilities, in floating point."""

    def linear(name, inputs):
        return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, inputs):
        standard = (inputs - inputs.mean(axis=1, keepdims=True)) / inputs.std(axis=1, keepdims=True)
        return standard * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": np.arange(len(ids)) + (2 if family == "roberta" else 0), "token_type": 0}
    states = sum(weights[f"{family}.embeddings.{name}_embeddings.weight"][at] for name, at in rows.items())
    states = norm(f"{family}.embeddings", states)
    for layer in (f"{family}.encoder.layer.{number}" for number in range(LAYERS)):
        query, key, value = (
            linear(f"{layer}.attention.self.{part}", states).reshape(len(ids), HEADS, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attention = softmax(query @ key.swapaxes(1, 2) / np.sqrt(WIDTH / HEADS), axis=2)
        attended = (attention @ value).swapaxes(0, 1).reshape(len(ids), WIDTH)
        states = norm(
            f"{layer}.attention.output", states + linear(f"{layer}.attention.output.dense", attended)
        )
        wide = linear(f"{layer}.intermediate.dense", states)
        states = norm(
            f"{layer}.output", states + linear(f"{layer}.output.dense", wide * (1 + erf(wide / 2**0.5)) / 2)
        )
    pooled = np.tanh(linear("bert.pooler.dense" if family == "bert" else "classifier.dense", states[0]))
    return states, softmax(linear("classifier" if family == "bert" else "classifier.out_proj", pooled))
