"""The loss of a batch: cross-entropy on whichever of the three kinds of label each example has."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from recipes.encoder.batches import Batch
from recipes.encoder.network import EMOTIONS, SENTIMENTS, Network

EMOTIONS_WEIGHT = 0.6
TARGETS_WEIGHT = 0.6
_USUAL_BATCH = 32
_HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def losses(network: Network, batch: Batch, set_numbers: Mapping[str, int]) -> Tensor:
    """The weighted losses on sentiment, emotions and targets. A set that has no number gets no offset."""
    examples = [example for group in batch for example in group]
    with torch.autocast("cpu", enabled=_HAS_BFLOAT16):
        states = network([torch.tensor([example.ids for example in group]) for group in batch])
    vectors = torch.stack([text.mean(dim=0) for text in states])
    offsets = torch.stack(
        [
            network.set_offsets[set_numbers[example.set_name]]
            if example.set_name in set_numbers
            else torch.zeros(2, len(SENTIMENTS))
            for example in examples
        ]
    )
    sentiment = torch.stack([_shares(example.label.get("sentiment"), SENTIMENTS) for example in examples])
    emotions = torch.stack([_shares(example.label.get("emotions"), EMOTIONS) for example in examples])

    log_sentiment = (network.sentiment(vectors) + offsets[:, 0]).log_softmax(dim=1)
    log_given = (network.emotions(vectors)[:, None] + network.emotions_given_sentiment).log_softmax(dim=2)
    # Where the sentiment has no label, it is summed out, so emotions alone teach the sentiment too.
    is_labelled = sentiment.sum(dim=1, keepdim=True) > 0
    log_condition = torch.where(is_labelled, (sentiment + 1e-9).log(), log_sentiment)
    log_emotions = (log_condition[:, :, None] + log_given).logsumexp(dim=1)

    on_targets = torch.zeros(())
    for example, text, vector, offset in zip(examples, states, vectors, offsets, strict=True):
        for places, verdict in example.mentions:
            logits = network.target(torch.cat([text[places].mean(dim=0), vector])) + offset[1]
            on_targets = on_targets - logits.log_softmax(dim=0)[SENTIMENTS.index(verdict)]
    on_sentiment, on_emotions = -(sentiment * log_sentiment).sum(), -(emotions * log_emotions).sum()
    return (
        torch.stack([on_sentiment, EMOTIONS_WEIGHT * on_emotions, TARGETS_WEIGHT * on_targets]) / _USUAL_BATCH
    )


def _shares(votes: str | Mapping[str, float] | None, names: Sequence[str]) -> Tensor:
    votes = {votes: 1} if isinstance(votes, str) else votes or {}
    counts = torch.tensor([float(votes.get(name, 0)) for name in names])
    return counts / counts.sum().clamp(min=1e-9)
