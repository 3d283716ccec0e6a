"""The network that is fine-tuned: BERT's first layers, with heads for sentiment, emotions and subjects."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

LAYERS = 6
WIDTH = 384
ATTENTION_HEADS = 12
SENTIMENTS = "negative", "neutral", "positive"
EMOTIONS = "anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise"
# The log-odds of each emotion, given each sentiment, before the text is read.
_EMOTIONS_GIVEN_SENTIMENT = (
    (1.0, -0.5, -0.5, -6.0, -2.0, 0.5, -2.0),
    (-4.0, -4.0, -3.0, -4.0, 1.0, -4.0, -0.5),
    (-6.0, -6.0, -6.0, 1.0, -3.0, -6.0, -3.0),
)


class Network(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, bert: nn.Module, piece_sources: Sequence[Sequence[int]], sets: int) -> None:
        super().__init__()
        original = bert.embeddings.word_embeddings.weight.detach()
        embeddings = torch.stack([original[list(rows)].mean(dim=0) for rows in piece_sources])
        bert.embeddings.word_embeddings = nn.Embedding.from_pretrained(embeddings, freeze=False, sparse=True)
        self.embeddings = bert.embeddings
        self.layers = bert.encoder.layer[:LAYERS]
        self.sentiment = nn.Linear(WIDTH, len(SENTIMENTS))
        self.emotions = nn.Linear(WIDTH, len(EMOTIONS), bias=False)
        self.emotions_given_sentiment = nn.Parameter(torch.tensor(_EMOTIONS_GIVEN_SENTIMENT))
        # Reads the mean of a subject's own pieces, followed by the mean of the whole text's.
        self.target = nn.Linear(2 * WIDTH, len(SENTIMENTS))
        # Each set has its own mix of classes. These offsets absorb it, and are dropped after training.
        self.set_offsets = nn.Parameter(torch.zeros(sets, 2, len(SENTIMENTS)))

    def forward(self, groups: Sequence[Tensor]) -> list[Tensor]:
        """Each text's last hidden states. A group holds texts of one length, so nothing is padded.

        This is BERT's forward pass without dropout, with all groups sharing each large matrix product.
        """
        sizes = [group.numel() for group in groups]
        positions = torch.cat([torch.arange(group.shape[1]).repeat(len(group)) for group in groups])
        states = self.embeddings.LayerNorm(
            self.embeddings.word_embeddings(torch.cat([group.flatten() for group in groups]))
            + self.embeddings.position_embeddings(positions)
            + self.embeddings.token_type_embeddings.weight[0]
        )
        for layer in self.layers:
            own, output = layer.attention.self, layer.attention.output
            parts = (project(states).split(sizes) for project in (own.query, own.key, own.value))
            attended = torch.cat([_attend(*each) for each in zip(groups, *parts, strict=True)])
            states = output.LayerNorm(states + output.dense(attended))
            states = layer.output.LayerNorm(states + layer.output.dense(layer.intermediate(states)))
        return list(states.split([group.shape[1] for group in groups for _ in group]))


def _attend(group: Tensor, *query_key_value: Tensor) -> Tensor:
    by_head = (part.view(*group.shape, ATTENTION_HEADS, -1).transpose(1, 2) for part in query_key_value)
    # On texts this short, attention is several times slower in 16 bits than in 32.
    with torch.autocast("cpu", enabled=False):
        attended = functional.scaled_dot_product_attention(*(part.float() for part in by_head))
    return attended.transpose(1, 2).reshape(-1, WIDTH)
