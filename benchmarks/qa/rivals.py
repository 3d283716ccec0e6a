"""CRFsuite and an SVM, given the very features that the two-level CRF sees."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pycrfsuite  # type: ignore[import-untyped]
from scipy import sparse
from sklearn.svm import LinearSVC  # type: ignore[import-untyped]

from moodwire.numerics.hash_table import Table
from moodwire.numerics.kernels import Bools, Hashes, Longs
from moodwire.qa.bags import filled
from moodwire.qa.chain import ANY, START
from moodwire.qa.objective import TrainingChains
from moodwire.qa.two_level import NEUTRAL


@dataclass(frozen=True)
class Items:
    """A row for each labelled sentence or whole answer, with the features of its clauses summed."""

    features: Any
    labels: Longs
    chains: Longs

    @classmethod
    def of(cls, examples: TrainingChains, keys: Hashes, truth: Sequence[int] | None = None) -> "Items":
        """`truth` takes the place of the runs' own labels, which leave out any that no path could give."""
        (links, bags), (closes, wanted, _) = examples.observed, examples.runs
        table, features = Table(keys), sparse.csr_matrix((len(links), len(keys)))
        for entries, size, positions, sources, amounts in bags:
            _, rows, hashes, values = filled(entries)
            columns = table.find(hashes)
            known = columns >= 0
            sums = sparse.csr_matrix((values[known], (rows[known], columns[known])), (size, len(keys)))
            features = (
                features + sparse.csr_matrix((amounts, (positions, sources)), (len(links), size)) @ sums
            )
        runs: Longs = np.cumsum(closes) - closes
        by_run = sparse.csr_matrix((np.ones(len(runs)), (runs, np.arange(len(runs))))) @ features
        items = cls(by_run, np.array(truth or wanted[closes], np.int64), np.cumsum(links == START)[closes])
        return items.take(items.labels != ANY)

    def take(self, rows: Bools) -> "Items":
        return Items(self.features[rows], self.labels[rows], self.chains[rows])

    def sequences(self) -> list[tuple[Any, list[str]]]:
        """Each chain as CRFsuite takes it."""
        names, values = self.features.indices.astype(str).tolist(), self.features.data.tolist()
        rows = [dict(zip(names[a:b], values[a:b], strict=True)) for a, b in pairwise(self.features.indptr)]
        labels, bounds = (
            self.labels.astype(str).tolist(),
            [*np.unique(self.chains, return_index=True)[1], len(rows)],
        )
        return [(pycrfsuite.ItemSequence(rows[a:b]), labels[a:b]) for a, b in pairwise(bounds)]


def train_crfsuite(sequences: Sequence[tuple[Any, list[str]]], path: str, strength: float) -> None:
    """With CRFsuite's own rule for when to stop, or else after 60 steps, which spares it most of its time."""
    trainer = pycrfsuite.Trainer(params={"c2": strength, "max_iterations": 60}, verbose=False)
    for items, labels in sequences:
        trainer.append(items, labels)
    trainer.train(path)


def one_crf(train: Items, test: Items, strength: float) -> Longs:
    with tempfile.NamedTemporaryFile() as file:
        train_crfsuite(train.sequences(), file.name, strength)
        tagger = pycrfsuite.Tagger()
        tagger.open(file.name)
        return np.array([int(label) for items, _ in test.sequences() for label in tagger.tag(items)])


def two_crfs(train: Items, test: Items, strength: float) -> Longs:
    """One chain finds the opinions, and another, over those alone, their polarity."""
    subjectivity = Items(train.features, (train.labels != NEUTRAL).astype(np.int64), train.chains)
    labels = one_crf(subjectivity, test, strength)
    if (subjective := labels > 0).any():
        labels[subjective] = one_crf(train.take(train.labels != NEUTRAL), test.take(subjective), strength)
    return labels


def svm(train: Items, test: Items, strength: float) -> Longs:
    model = LinearSVC(C=0.1 / strength, class_weight="balanced", max_iter=300, dual=False, tol=0.01)
    return np.asarray(model.fit(train.features, train.labels).predict(test.features))


Rival = Callable[[Items, Items, float], Longs]
RIVALS: dict[str, Rival] = {"one plain CRF": one_crf, "two separate CRFs": two_crfs, "a linear SVM": svm}
