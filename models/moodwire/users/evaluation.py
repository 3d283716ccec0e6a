"""Measuring the model on labels that it was not shown, beside the paper's baselines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

import msgspec
import numpy as np
from msgspec.structs import replace

from moodwire.errors import MoodwireError
from moodwire.numerics.cores import on_all_cores
from moodwire.numerics.kernels import Bools, Doubles, Longs
from moodwire.numerics.measures import NO_ANSWER, calibration_error, classification
from moodwire.progress import Progress
from moodwire.users.inference.calibration import verdicts
from moodwire.users.inference.community import Community
from moodwire.users.inference.subject_model import UserOptions
from moodwire.users.table.events import EventKind, Events, subjects_in
from moodwire.users.table.link_table import LinkTable

Truth = dict[str, dict[str, bool]]
"""By subject and user, whether the user is positive."""

_Draw = tuple[int, dict[str, tuple[float, ...]]]
"""How many labels were known, and each method's measures."""


class UserMeasures(msgspec.Struct, frozen=True):
    """Means over the draws. A probability over 0.5 answers positive, one under it negative, and 0.5 misses.

    `unknown` is the share of users without a verdict. Only probabilities have a `calibration_error`.
    """

    accuracy: float
    macro_f1: float
    unknown: float
    calibration_error: float | None
    worst_accuracy: float


class UserEvaluation(UserMeasures, frozen=True):
    """The model on one subject, with `known` labels given to it and `tested` ones held back."""

    subject: str
    known: int
    tested: int
    draws: int
    baselines: dict[str, UserMeasures]


def truth_in(table: LinkTable) -> Truth:
    """The labels that stand in a table."""
    truth: Truth = defaultdict(dict)
    labels, texts = table.rows[table.rows["kind"] == EventKind.LABEL], table.names.texts
    for row in labels[np.lexsort((labels["key"], labels["time"]))]:
        [subject] = subjects_in(texts[row["target"]])
        truth[subject][texts[row["source"]]] = bool(row["score"] > 0)
    return dict(sorted(truth.items()))


def draws_of(labels: dict[str, bool], known: float, draws: int, seed: int) -> list[dict[str, bool]]:
    """For each draw, the labels to hold back."""
    users = sorted(labels)
    shown = min(round(known * len(users)), len(users) - 1)
    orders = (np.random.default_rng(seed + draw).permutation(len(users)) for draw in range(draws))
    return [{users[place]: labels[users[place]] for place in order[shown:]} for order in orders]


def evaluate(
    table: LinkTable, options: UserOptions, held_back: dict[str, list[dict[str, bool]]], progress: Progress
) -> list[UserEvaluation]:
    """For each subject and draw, hide those users' labels and compare their results with them."""
    if not held_back:
        raise MoodwireError("there are no user labels to measure against")
    done, total = count(1), sum(map(len, held_back.values()))

    def measure(name: str, truth: dict[str, bool]) -> _Draw:
        drawn = _draw(table, name, options, truth)
        progress("draws", next(done), total)
        return drawn

    evaluations = []
    for name, draws in held_back.items():
        known, outcomes = zip(*on_all_cores(partial(measure, name), draws), strict=True)
        measured = {
            method: _summary([each[method] for each in outcomes], method not in _VOTES)
            for method in outcomes[0]
        }
        ours = msgspec.structs.astuple(measured.pop(_MODEL))
        evaluations.append(UserEvaluation(*ours, name, known[-1], len(draws[-1]), len(draws), measured))  # type: ignore[call-arg]
    return evaluations


_MODEL = "model"
_VOTES = _POSTS_VOTE, _MAJORITY = "vote of posts", "larger side"


def _draw(table: LinkTable, name: str, options: UserOptions, truth: dict[str, bool]) -> _Draw:
    shown = _without_labels(table, list(truth))
    known = list(truth_in(shown).get(name, {}).values())
    users, positives = shown.intern(list(truth)).astype(np.int64), np.array(list(truth.values()))
    predictions = _predictions(shown, name, options, users, known)
    return len(known), {method: _measures(positive, positives) for method, positive in predictions}


def _predictions(
    table: LinkTable, name: str, options: UserOptions, users: Longs, known: Sequence[bool]
) -> Iterator[tuple[str, Doubles]]:
    other = replace(options, estimator="samplerank" if options.estimator == "direct" else "direct")
    variants = {
        _MODEL: options,
        f"{other.estimator} estimator": other,
        "no PageRank or link types": replace(options, pagerank=False, link_types=False),
    }
    for method, variant in variants.items():
        community = Community(table, variant, [name], max_subjects=1)
        community.update()
        yield method, community.subjects[name].positive_of(users).astype(np.float64).round(4)
    places = np.flatnonzero(table.rows["kind"] == EventKind.POST).astype(np.int32)
    posts = community.ranking.chosen[name].rows_among(table, places, table.rows["target"][places])
    votes = np.bincount(table.rows["source"][posts.places], np.sign(posts.scores), table.names.capacity)
    yield _POSTS_VOTE, (1 + np.sign(votes[users])) / 2
    yield _MAJORITY, np.full(len(users), (1 + np.sign(2 * sum(known) - len(known))) / 2)


def _without_labels(table: LinkTable, users: list[str]) -> LinkTable:
    hidden = table.names.find(users)
    rows = table.rows
    kept = (rows["kind"] != EventKind.EMPTY) & ~(
        (rows["kind"] == EventKind.LABEL) & np.isin(rows["source"], hidden)
    )
    shown = LinkTable()
    shown.add(Events(rows, table.names.texts, table.names.hashes).part(kept))
    return shown


def _measures(positive: Doubles, truth: Bools) -> tuple[float, ...]:
    answers = np.where(positive == 0.5, NO_ANSWER, positive > 0.5)
    scores = classification(("negative", "positive"), truth, answers)
    unknown = float(np.mean(verdicts(positive.astype(np.float32)) == 0))
    return scores.accuracy, scores.macro_f1, unknown, calibration_error(positive, truth)


def _summary(draws: list[tuple[float, ...]], probabilities: bool) -> UserMeasures:
    accuracy, macro_f1, unknown, error = np.mean(draws, axis=0).tolist()
    return UserMeasures(accuracy, macro_f1, unknown, error if probabilities else None, min(draws)[0])
