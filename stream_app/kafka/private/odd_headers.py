"""Reading a batch in which a header's name is not UTF-8.

Brokers accept such a name and aiokafka raises on it, so one message would stop every worker for good.
"""

import struct
from typing import Any

from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

_OFFSET_AND_LENGTH = struct.Struct(">qi")


class RereadableRecords:
    """aiokafka's MemoryRecords, with the fetched bytes kept for a second reading."""

    def __init__(self, fetched: bytes) -> None:
        records = MemoryRecords(fetched)
        self.has_next, self.next_batch = records.has_next, records.next_batch
        self.size_in_bytes = records.size_in_bytes
        self._fetched = fetched
        self._position = 0

    def reread(self, base_offset: int) -> list[Any]:
        """The records of a batch later than the last one reread, with U+FFFD for each bad byte in a name."""
        offset = None
        while offset != base_offset:
            start = self._position
            offset, length = _OFFSET_AND_LENGTH.unpack_from(self._fetched, start)
            self._position += _OFFSET_AND_LENGTH.size + length
        batch = _DefaultRecordBatchPy(self._fetched[start : self._position])
        batch._maybe_uncompress()
        batch._buffer = _Lenient(batch._buffer)
        return list(batch)


class _Lenient(bytearray):
    def __getitem__(self, place: Any) -> Any:
        item = super().__getitem__(place)
        return _Lenient(item) if isinstance(place, slice) else item

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
