"""What the encoder is shown, and in what order. Everything here follows from the seed."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tokenizers import Tokenizer

from recipes.encoder.symbols import symbol_labels
from recipes.groups import swap_groups
from recipes.sets import Label, read_set, review_sentences

MAX_PIECES = 80
PIECES_PER_GROUP = 150
PIECES_PER_BATCH = 900


@dataclass(frozen=True)
class Example:
    set_name: str
    label: Label
    ids: list[int]
    mentions: list[tuple[list[int], str]]
    """For each subject, the places of the pieces that name it, and the sentiment toward it."""


Batch = list[list[Example]]


def public_sets(data: Path, seed: int) -> dict[str, list[Label]]:
    posts = "semeval", "goemotions", "dynasent", "vader-ratings", "senti4sd", "umsab", "brighter"
    sets = {name: read_set(data, f"posts/{name}.train") for name in posts}
    sets |= {name: read_set(data, f"targets/{name}.train") for name in ("mams", "sentfin", "newsmtsc")}
    sets["reviews"] = review_sentences(data)
    targets = {label["id"]: label["targets"] for label in read_set(data, "targets/semeval.train")}
    for label in sets["semeval"]:
        label["targets"] = targets.get(label["id"], [])
    neutral = [label["text"] for label in sets["goemotions"] if label["emotions"].keys() == {"neutral"}]
    sets["symbols"] = list(symbol_labels([text for text in neutral if len(text) < 50], random.Random(seed)))
    return sets


def endless(name: str, labels: Sequence[Label], seed: int) -> Iterator[Label]:
    """One shuffled pass after another. Not all of semeval is reached, so its rarest class goes early."""
    for number in count():
        rng = random.Random(f"{seed} {name} {number}")
        early = [name == "semeval" and label["sentiment"] == "negative" for label in labels]
        places = [rng.random() * (0.6 if is_early else 1) for is_early in early]
        yield from (labels[row] for row in sorted(range(len(labels)), key=places.__getitem__))


def example_of(set_name: str, label: Label, text: str, tokenizer: Tokenizer) -> Example:
    encoding = tokenizer.encode(text)
    mentions = []
    for target in label.get("targets", ()):
        pattern = rf"(?<![a-z]){re.escape(target['subject'])}(?![a-z]{{3}})"
        spans = [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)]
        places = [
            place
            for place, (start, end) in enumerate(encoding.offsets)
            if any(start < last and first < end for first, last in spans)
        ]
        if places:
            mentions.append((places, target["sentiment"]))
    return Example(set_name, label, encoding.ids, mentions)


def batches(
    drawn: Mapping[str, Sequence[Label]], tokenizer: Tokenizer, rng: random.Random, swapped: tuple[str, ...]
) -> list[Batch]:
    """Batches of a few groups each. The texts of a group have one length, and come from any of the sets."""
    labels = [(name, label) for name, some in drawn.items() for label in some]
    rng.shuffle(labels)
    by_length = defaultdict(list)
    for name, label in labels:
        text = (
            label["text"]
            if label.get("targets") and "sentiment" not in label
            else swap_groups(label["text"], rng, swapped)
        )
        example = example_of(name, label, text, tokenizer)
        if len(example.ids) <= MAX_PIECES:
            by_length[len(example.ids)].append(example)
    groups = []
    for length, examples in by_length.items():
        size = min(8, PIECES_PER_GROUP // length)
        groups += [examples[start : start + size] for start in range(0, len(examples), size)]
    rng.shuffle(groups)
    made: list[Batch] = [[]]
    for group in groups:
        if sum(len(example.ids) for earlier in made[-1] for example in earlier) >= PIECES_PER_BATCH:
            made.append([])
        made[-1].append(group)
    return made
