"""The schedule of fine-tuning. It takes about an hour of one core, and goes on from its checkpoint."""

import random
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

import torch
from tokenizers import Tokenizer

from moodwire.progress import Progress
from recipes.courtesies import with_courtesies
from recipes.encoder.batches import batches, endless
from recipes.encoder.loss import losses
from recipes.encoder.network import Network
from recipes.groups import COMMON_GROUPS, GROUPS
from recipes.sets import Label, is_held_out

SEED = 0
# The first third of the rounds read public data at the full learning rate. The others add the model-labelled
# examples, while the rate falls to zero.
ROUNDS, WARM_UP_ROUNDS = 120, 2
# For each set, how many examples a round draws from it in those two phases.
DRAWS = {
    "semeval": (520, 420),
    "goemotions": (400, 330),
    "dynasent": (170, 110),
    "vader-ratings": (130, 60),
    "senti4sd": (50, 50),
    "umsab": (230, 190),
    "brighter": (170, 130),
    "mams": (150, 130),
    "sentfin": (170, 150),
    "newsmtsc": (110, 100),
    "reviews": (95, 50),
    "symbols": (25, 15),
    "written": (0, 320),
    "written-other": (0, 90),
    "written-targets": (0, 20),
    "banking": (0, 50),
}
# A tenth as many rounds follow, at a lower rate. They add the idioms, and polite copies of customers' posts.
_IDIOMS, _POLITE_COPIES, _LAST_RATE = 45, {"written": 300, "written-other": 90, "banking": 50}, 0.4
_LAYERS_RATE, _HEADS_RATE, _PIECES_RATE = 1.4e-4, 1e-3, 4e-4
_LONGEST_GRADIENT = 2.0


def train(
    network: Network,
    tokenizer: Tokenizer,
    sets: Mapping[str, Sequence[Label]],
    set_numbers: Mapping[str, int],
    checkpoint: Path,
    total: int,
    progress: Progress,
) -> None:
    pieces = network.embeddings.word_embeddings.weight
    named = [(name, weights) for name, weights in network.named_parameters() if weights is not pieces]
    layers = [weights for name, weights in named if name.startswith(("embeddings", "layers"))]
    heads = [weights for name, weights in named if not name.startswith(("embeddings", "layers"))]
    groups = [{"params": layers, "peak": _LAYERS_RATE}, {"params": heads, "peak": _HEADS_RATE}]
    dense = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.01, fused=True)
    sparse = torch.optim.SparseAdam([{"params": [pieces], "peak": _PIECES_RATE}], betas=(0.5, 0.99))
    parts, done = {"network": network, "dense": dense, "sparse": sparse}, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["rounds"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    first, last = total // 3, total // 10
    streams = {
        name: endless(name, [label for label in sets[name] if not is_held_out(label)], SEED)
        for name in [*DRAWS, "idioms"]
        if name in sets
    }
    for number in range(total + last):
        drawn = {
            name: list(islice(streams[name], DRAWS[name][number >= first])) for name in DRAWS if name in sets
        }
        if number >= total:
            posts = [
                label for name, count in _POLITE_COPIES.items() for label in islice(streams[name], count)
            ]
            drawn["polite"] = list(with_courtesies(posts, random.Random(f"{SEED} {number}")))
            drawn["idioms"] = list(islice(streams["idioms"], _IDIOMS))
        if number < done:
            continue
        swapped = GROUPS if number >= first else COMMON_GROUPS
        steps = batches(drawn, tokenizer, random.Random(f"{SEED} {number}"), swapped)
        for step, batch in enumerate(steps, 1):
            rounds = number + step / len(steps)
            rate = min(1, rounds / WARM_UP_ROUNDS, (total - rounds) / (total - first))
            if rounds > total:
                rate = _LAST_RATE * min(rounds - total, (total + last - rounds) / last)
            for group in dense.param_groups + sparse.param_groups:
                group["lr"] = group["peak"] * rate
            losses(network, batch, set_numbers).sum().backward()
            torch.nn.utils.clip_grad_norm_(layers + heads, _LONGEST_GRADIENT, foreach=True)
            dense.step()
            sparse.step()
            network.zero_grad()
        unfinished = checkpoint.with_suffix(".part")
        torch.save(
            {name: part.state_dict() for name, part in parts.items()} | {"rounds": number + 1}, unfinished
        )
        unfinished.replace(checkpoint)
        progress("rounds", number + 1, total + last)
