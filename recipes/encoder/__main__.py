"""Rebuild the packaged encoder: `python -m recipes.encoder DATA CHECKPOINT`."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoModel

from moodwire.encoder.conversion import convert
from moodwire.encoder.model import KIND, Encoder
from moodwire.storage import STARTERS
from recipes.encoder import vocabulary
from recipes.encoder.batches import public_sets
from recipes.encoder.network import ATTENTION_HEADS, EMOTIONS, LAYERS, SENTIMENTS, Network
from recipes.encoder.training import ROUNDS, SEED, train
from recipes.sets import written_sets
from stream_app.terminal import progress_bars

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BASE_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
# Those that it is both trained and measured on.
LANGUAGES = "ar de en es fr hi it ja nl pl pt ro ru sv tr uk zh"


def build(data: Path, checkpoint: Path, rounds: int = ROUNDS, without: str | None = None) -> Encoder:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(SEED)
    public = {name: labels for name, labels in public_sets(data, SEED).items() if name != without}
    texts = [label["text"] for labels in public.values() for label in labels]
    tokenizer, piece_sources = vocabulary.shrink(Tokenizer.from_pretrained(BASE, BASE_REVISION), texts)
    network = Network(AutoModel.from_pretrained(BASE, revision=BASE_REVISION), piece_sources, len(public))
    set_numbers = {name: number for number, name in enumerate(public)}
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    with progress_bars() as progress:
        train(network, tokenizer, public | written_sets(data), set_numbers, checkpoint, rounds, progress)
    return packed(network.state_dict(), tokenizer)


def packed(state: dict[str, torch.Tensor], tokenizer: Tokenizer) -> Encoder:
    weights = {
        name.replace("layers.", "encoder.layer.").replace("sentiment.", "classifier."): tensor.numpy()
        for name, tensor in state.items()
    }
    config = {"model_type": "bert", "num_hidden_layers": LAYERS, "num_attention_heads": ATTENTION_HEADS}
    vocabulary.read_rare_spellings_as_usual(tokenizer)
    vocabulary.read_groups_alike(tokenizer)
    stored = convert(
        weights, config, tokenizer, SENTIMENTS, LANGUAGES.split(), mean_pooling=True, four_bit_embeddings=True
    ).stored
    heads = {name: weights[name] for name in ("emotions.weight", "target.weight", "target.bias")}
    heads["emotions.bias"] = np.zeros(len(EMOTIONS), np.float32)
    notes = {
        "packaged": True,
        "emotions": EMOTIONS,
        "base": BASE,
        "training": {"seed": SEED, "rounds": ROUNDS},
    }
    return Encoder.of(replace(stored.with_arrays(heads), details={**stored.details, **notes}))


if __name__ == "__main__":
    encoder = build(Path(sys.argv[1]), Path(sys.argv[2]))
    encoder.stored.save(STARTERS / KIND)
    print(encoder.version)
