"""What the table's owners tell one another: a record for each partition, among the table's segments."""

from collections.abc import Mapping

import msgspec

from moodwire.users.inference.summary import PartitionSummary
from moodwire.users.table.share import SubjectShare
from stream_app.kafka.sending import Messages

SUMMARY_KEY = b"summary-"


class _SummaryRecord(msgspec.Struct, frozen=True):
    partition: int
    partition_count: int
    merge: str
    """The last merge for which the partition's rows were all written anew."""
    summary: PartitionSummary


_decode = msgspec.msgpack.Decoder(_SummaryRecord).decode


class StoredSummaries:
    """The latest record of each partition. One that was written for another number of them is no use."""

    def __init__(self, share: SubjectShare) -> None:
        self.last_merge: str | None = None
        """The last merge for which this worker has written its rows."""
        self._share = share
        self._records: dict[int, _SummaryRecord] = {}

    def read(self, value: bytes) -> None:
        """Raises ValueError for what is no such record."""
        record = _decode(value)
        if record.partition_count == self._share.count:
            self._records[record.partition] = record

    @property
    def of_others(self) -> list[PartitionSummary]:
        others = sorted(self._records.keys() - self._share.partitions)
        return [self._records[partition].summary for partition in others]

    @property
    def asked_merge(self) -> str | None:
        """The merge that the first partition's owner has begun, if this worker has yet to join in."""
        asked = self._stored_merge(0)
        is_done = all(self._own_merge(partition) == asked for partition in self._share.partitions)
        return asked if asked and not is_done else None

    def others_have_merged(self) -> bool:
        others = set(range(self._share.count)) - self._share.partitions
        return all(self._stored_merge(partition) == self.last_merge for partition in others)

    def changes(self, summaries: Mapping[int, PartitionSummary]) -> Messages:
        """The records of this worker's partitions that are not stored as they now are."""
        records = (
            _SummaryRecord(partition, self._share.count, self._own_merge(partition), summary)
            for partition, summary in summaries.items()
        )
        changed = [each for each in records if each != self._records.get(each.partition)]
        keys = [SUMMARY_KEY + b"%d" % each.partition for each in changed]
        return Messages(keys, list(map(msgspec.msgpack.encode, changed)))

    def _own_merge(self, partition: int) -> str:
        return self.last_merge or self._stored_merge(partition)

    def _stored_merge(self, partition: int) -> str:
        return self._records[partition].merge if partition in self._records else ""
