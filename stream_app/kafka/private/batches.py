"""Reading Kafka's record batches in bounded memory, however well they are compressed.

aiokafka decompresses a batch whole, and Kafka limits only its compressed size. Here a batch is decompressed
as a stream, and aiokafka's compiled reader is given about a megabyte of whole records at a time.
The format is at https://kafka.apache.org/documentation/#recordbatch.
"""

import gzip
import io
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from aiokafka.codec import snappy_decode
from aiokafka.record.default_records import DefaultRecordBatch, _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import decode_varint

from moodwire.messages.batch import Refused

Headers = Sequence[tuple[str, bytes | None]]

CHUNK_BYTES = 2**20
LARGEST_RECORD = 8 * 2**20
"""A record that is larger once decompressed is refused unread."""
CUT = "moodwire.cut."
"""Followed by value, headers or key: that part was cut, and the header holds its original size."""

_LONGEST_KEY_KEPT = 2**16
_LONGEST_VARINT = 10
_HEADER = struct.Struct(">qiibIhiqqqhii")
_LENGTH_END, _MAGIC_AT, _CODEC_AT = 12, 16, 22
_CODEC_MASK, _LOG_APPEND_TIME = 0x07, 0x08
_GZIP, _SNAPPY, _LZ4 = 1, 2, 3


class Record(Protocol):
    offset: int
    timestamp: int | None
    key: bytes | None
    value: bytes | None
    headers: Headers


@dataclass
class _OversizeRecord:
    offset: int
    timestamp: int | None
    key: bytes | None
    value: bytes | None
    headers: Headers


class FetchedBatches:
    """Takes the place of aiokafka's MemoryRecords, and gives each batch with its bytes."""

    def __init__(self, fetched: bytes) -> None:
        records, self._fetched = MemoryRecords(fetched), memoryview(fetched)
        self.has_next, self.next_batch = records.has_next, records.next_batch
        self.size_in_bytes = records.size_in_bytes

    def with_bytes(self) -> Iterator[tuple[Any, memoryview]]:
        start = 0
        while self.has_next():
            end = start + _LENGTH_END + int.from_bytes(self._fetched[start + 8 : start + _LENGTH_END])
            yield self.next_batch(), self._fetched[start:end]
            start = end


def chunks_of(batch: Any, raw: memoryview) -> Iterator[tuple[list[Record], int]]:
    """A batch's records, some at a time, with the number of bytes that they take."""
    if raw[_MAGIC_AT] < 2 or not (codec := raw[_CODEC_AT] & _CODEC_MASK):
        yield _records(batch, raw), len(raw)
        return
    header, stream = _HEADER.unpack_from(raw), _decompressing(codec, raw[_HEADER.size :])
    left, data = header[-1], b""
    while left:
        data += stream.read(CHUNK_BYTES)
        count, used = _whole_records(data) if stream.peek(1) else (left, len(data))
        if count:
            yield _plain_records(header, count, data[:used]), used
            left, data = left - count, data[used:]
        elif (size := _record_end(data, 0)) > LARGEST_RECORD:
            yield [_oversize(header, data, size)], _LONGEST_KEY_KEPT
            for position in range(len(data), size, CHUNK_BYTES):
                stream.read(min(CHUNK_BYTES, size - position))
            left, data = left - 1, b""


def _decompressing(codec: int, compressed: memoryview) -> io.BufferedReader:
    stream: Any = io.BytesIO(compressed)
    if codec == _GZIP:
        stream = gzip.GzipFile(fileobj=stream)
    elif codec == _SNAPPY:
        # Snappy cannot shrink anything to less than a 22nd.
        stream = io.BytesIO(snappy_decode(bytes(compressed)))
    elif codec == _LZ4:
        import lz4.frame

        stream = lz4.frame.LZ4FrameFile(stream)
    else:
        import zstandard

        stream = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
    return io.BufferedReader(stream)


def _record_end(data: bytes, start: int) -> int:
    length, body = decode_varint(data, start)
    return int(body + length)


def _whole_records(data: bytes) -> tuple[int, int]:
    """How many records `data` surely holds whole, and where they end."""
    count = used = 0
    while used + _LONGEST_VARINT <= len(data) and (end := _record_end(data, used)) <= len(data):
        count, used = count + 1, end
    return count, used


def _plain_records(header: Sequence[int], count: int, data: bytes) -> list[Record]:
    """Read decompressed records as if they were an uncompressed batch."""
    offset, _, epoch, magic, checksum, attributes, *others, _ = header
    length = _HEADER.size - _LENGTH_END + len(data)
    raw = (
        _HEADER.pack(offset, length, epoch, magic, checksum, attributes & ~_CODEC_MASK, *others, count) + data
    )
    return _records(DefaultRecordBatch(raw), raw)


def _records(batch: Any, raw: bytes | memoryview) -> list[Record]:
    try:
        return list(batch)
    except UnicodeDecodeError:
        # Brokers accept a header's name that is not UTF-8, so one message could stop every worker for good.
        batch = _DefaultRecordBatchPy(raw)
        batch._buffer = _LenientBytes(batch._buffer)
        return list(batch)


class _LenientBytes(bytearray):
    """Decodes each bad byte as U+FFFD."""

    def __getitem__(self, place: Any) -> Any:
        item = super().__getitem__(place)
        return _LenientBytes(item) if isinstance(place, slice) else item

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


def _oversize(header: Sequence[int], start: bytes, size: int) -> Record:
    """A stand-in for the record that begins with `start`. Every role makes a dead letter of it."""
    base_offset, _, _, _, _, attributes, _, first_time, last_time, *_ = header
    _, at = decode_varint(start, 0)
    time_delta, at = decode_varint(start, at + 1)
    offset_delta, at = decode_varint(start, at)
    key_length, at = decode_varint(start, at)
    return _OversizeRecord(
        base_offset + offset_delta,
        last_time if attributes & _LOG_APPEND_TIME else first_time + time_delta,
        start[at : at + key_length] if 0 <= key_length <= _LONGEST_KEY_KEPT else None,
        Refused(f"the message is larger than {LARGEST_RECORD // 2**20} MiB once it is decompressed"),
        [(CUT + "value", b"%d" % size)],
    )
