"""From a batch of Q&A messages to their results. The worker and `moodwire qa` both run this."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from moodwire.errors import BadRecordError
from moodwire.ingest.kept import FieldCopier
from moodwire.ingest.reading import Entry, Reader, VersionedResults, plain_pair
from moodwire.messages.batch import Batch, Refusal
from moodwire.messages.qa import Pair, QAResult
from moodwire.qa.model import QAModel


@dataclass(frozen=True)
class LabelledPairs(VersionedResults):
    """Results; and those that are no tombstones, before they were encoded, beside their plain texts."""

    results: Sequence[QAResult]
    texts: Sequence[tuple[str, str]]
    deletions: Sequence[Entry[Pair]]
    model: QAModel


class QAPipeline:
    """`keep` names the input fields to copy into results. `model` may be replaced between batches."""

    def __init__(self, model: QAModel, keep: Sequence[str] = ()) -> None:
        self.model = model
        self._read = Reader(Pair)
        self._keep = FieldCopier(keep) if keep else None
        self._encode = msgspec.json.Encoder().encode

    def __call__(self, batch: Batch) -> LabelledPairs:
        entries, refusals = self._read(batch)
        answered, pairs, texts = [], [], []
        for entry in entries:
            try:
                if entry.record and not entry.deleted:
                    texts.append(plain_pair(entry.record))
                    pairs.append(entry)
                    # A join gives an answer again when its question comes, and that result must win the tie.
                    entry.tiebreak = entry.tiebreak >> 1 | bool(entry.record.question) << 30
                answered.append(entry)
            except BadRecordError as error:
                refusals.append(Refusal(entry.source, str(error)))
        results = self.model.score_entries(pairs, texts)
        for pair, result in zip(pairs, results, strict=True):
            result.updated = datetime.fromtimestamp(pair.version, UTC)
            if self._keep:
                result.kept = self._keep(batch.values[pair.source] or b"")
        lines = map(self._encode, results)
        values = [None if entry.deleted else next(lines) for entry in answered]
        keys, sources = [entry.id for entry in answered], [entry.source for entry in answered]
        deletions = [entry for entry in answered if entry.deleted]
        return LabelledPairs(
            keys, values, sources, sorted(refusals), answered, results, texts, deletions, self.model
        )
