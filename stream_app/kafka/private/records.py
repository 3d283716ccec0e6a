"""aiokafka without its Python object and calls for each record, which cost more than scoring a post.

Its compiled record reader and builder are cheap, so these functions use them directly.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

from aiokafka import AIOKafkaConsumer
from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.producer.message_accumulator import BatchBuilder

from stream_app.kafka.private.odd_headers import RereadableRecords

Headers = Sequence[tuple[str, bytes | None]]

PIECE_RECORDS = 1000
_PIECE_BYTES = 1024 * 1024


class Record(Protocol):
    offset: int
    timestamp: int | None
    key: bytes | None
    value: bytes | None
    headers: Headers


class Piece(NamedTuple):
    """What a partition holds from offset `start` up to `end`. Compaction and transactions leave gaps.

    `size` is about the bytes in its values.
    """

    start: int
    end: int
    records: list[Record]
    size: int


class InPieces:
    """As a consumer's `value_deserializer`, makes it return a Piece wherever it would return a record."""


class _PartitionPieces(fetcher.PartitionRecords):  # type: ignore[misc]
    next_fetch_offset: int
    _value_deserializer: object

    def _unpack_records(self) -> Iterator[Any]:
        if not isinstance(self._value_deserializer, InPieces):
            return super()._unpack_records()  # type: ignore[no-any-return]
        return self._pieces()

    def _pieces(self) -> Iterator[Piece]:
        """Unpack lazily, since a fetch that is small when compressed may be huge."""
        held: list[Record] = []
        size = 0
        end = self.next_fetch_offset
        while self._records.has_next():
            batch = self._records.next_batch()
            records = self._committed_records(batch)
            if records and records[0].offset < end:
                records = [record for record in records if record.offset >= end]
            held += records
            size += sum(map(len, filter(None, map(attrgetter("value"), records))))
            end = max(end, batch.next_offset)
            if len(held) >= PIECE_RECORDS or size >= _PIECE_BYTES:
                yield from self._hand_over(held, size, end)
                held, size = [], 0
        if end > self.next_fetch_offset:
            yield from self._hand_over(held, size, end)

    def _hand_over(self, records: list[Record], size: int, end: int) -> Iterator[Piece]:
        parts = max(1, len(records) // PIECE_RECORDS)
        for part in range(parts):
            first, last = len(records) * part // parts, len(records) * (part + 1) // parts
            start = self.next_fetch_offset
            self.next_fetch_offset = records[last].offset if last < len(records) else end
            yield Piece(start, self.next_fetch_offset, records[first:last], size // parts)

    def _committed_records(self, batch: Any) -> list[Record]:
        if not batch.validate_crc():
            raise CorruptRecordException(f"a batch in {self._tp.topic} fails its checksum")
        if batch.is_transactional:
            self._consume_aborted_up_to(batch.base_offset)
            if batch.is_control_batch and self._contains_abort_marker(batch):
                self._aborted_producers.discard(batch.producer_id)
            if batch.producer_id in self._aborted_producers:
                return []
        try:
            return [] if batch.is_control_batch else list(batch)
        except UnicodeDecodeError:
            return list(self._records.reread(batch.base_offset))


# The fetcher has no hook for this. Consumers that do not ask for pieces behave as before.
fetcher.PartitionRecords = _PartitionPieces
fetcher.MemoryRecords = RereadableRecords


def fill(
    batch: BatchBuilder,
    timestamps: Iterable[int],
    keys: Iterable[bytes | None],
    values: Iterable[bytes | None],
    headers: Iterable[Headers],
) -> None:
    """Put messages into an empty batch, which must have room for them, and close it."""
    appended = list(map(batch._builder.append, count(), timestamps, keys, values, headers))
    if not all(appended):
        raise OverflowError("the messages do not fit in one batch")
    batch._relative_offset = len(appended)
    batch.close()


def raise_group_error(consumer: AIOKafkaConsumer) -> None:
    """Raise the error, if any, that has stopped a consumer from taking part in its group."""
    consumer._coordinator.check_errors()
