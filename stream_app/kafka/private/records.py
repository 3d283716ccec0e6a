"""aiokafka without its Python object and calls for each record, which cost more than scoring a post.

Its compiled record reader and builder are cheap, so these functions use them directly.
"""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.producer.message_accumulator import BatchBuilder

from stream_app.kafka.private.batches import CHUNK_BYTES, FetchedBatches, chunks_of
from stream_app.kafka.private.batches import Headers as Headers
from stream_app.kafka.private.batches import Record as Record

PIECE_RECORDS = 1000


class Piece(NamedTuple):
    """What a partition holds from offset `start` up to `end`. Compaction and transactions leave gaps.

    `size` is about the number of bytes in its records.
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
        for batch, raw in self._records.with_bytes():
            for records, length in chunks_of(batch, raw) if self._is_committed(batch) else ():
                if records and records[0].offset < end:
                    records = [record for record in records if record.offset >= end]
                if records:
                    held += records
                    size, end = size + length, records[-1].offset + 1
                if len(held) >= PIECE_RECORDS or size >= CHUNK_BYTES:
                    yield from self._hand_over(held, size, end)
                    held, size = [], 0
            end = max(end, batch.next_offset)
        if end > self.next_fetch_offset:
            yield from self._hand_over(held, size, end)

    def _hand_over(self, records: list[Record], size: int, end: int) -> Iterator[Piece]:
        parts = max(1, len(records) // PIECE_RECORDS)
        for part in range(parts):
            first, last = len(records) * part // parts, len(records) * (part + 1) // parts
            start = self.next_fetch_offset
            self.next_fetch_offset = records[last].offset if last < len(records) else end
            yield Piece(start, self.next_fetch_offset, records[first:last], size // parts)

    def _is_committed(self, batch: Any) -> bool:
        """Whether a batch holds messages, and not an aborted transaction's."""
        if not batch.validate_crc():
            raise CorruptRecordException(f"a batch in {self._tp.topic} fails its checksum")
        if batch.is_transactional:
            self._consume_aborted_up_to(batch.base_offset)
            if batch.is_control_batch and self._contains_abort_marker(batch):
                self._aborted_producers.discard(batch.producer_id)
            if batch.producer_id in self._aborted_producers:
                return False
        return not batch.is_control_batch


# The fetcher has no hook for this. Consumers that do not ask for pieces behave as before.
fetcher.PartitionRecords = _PartitionPieces
fetcher.MemoryRecords = FetchedBatches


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
