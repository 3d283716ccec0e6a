import asyncio
import random

import pytest
from aiokafka.producer import message_accumulator, producer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from stream_app.kafka.reading import ROLL_KEY, read_to_end, reader, take


def read_all(kafka, ending):
    async def read():
        return [fetched async for fetched in read_to_end(kafka.settings, kafka.name(ending))]

    return asyncio.run(read())


@pytest.mark.parametrize("codec", [None, "gzip"])
def test_a_header_whose_name_is_not_utf8_stops_nothing(kafka, monkeypatch, codec):
    class Latin1(str):
        def encode(self, *_):
            return super().encode("latin-1")

    for module in (message_accumulator, producer):
        monkeypatch.setattr(module, "DefaultRecordBatchBuilder", _DefaultRecordBatchBuilderPy)
    kafka.create("any", partitions=1)
    for name in ("plain", "café", "plain", "café"):
        kafka.produce("any", [b"x" * 200], headers=[(Latin1(name), b"1")], compression_type=codec)
    names = [record.headers[0][0] for fetched in read_all(kafka, "any") for record in fetched.records]
    assert names == ["plain", "caf\ufffd"] * 2


def test_a_fetch_that_is_huge_once_uncompressed_is_taken_a_little_at_a_time(kafka):
    kafka.create("any", partitions=1)
    kafka.produce("any", [b"x" * 900_000] * 40, compression_type="zstd")
    sizes = [len(fetched.values) for fetched in read_all(kafka, "any")]
    assert sum(sizes) == 40
    assert max(sizes) <= 4


def test_reading_can_start_inside_a_batch_and_its_spans_leave_no_gap(kafka):
    [source] = kafka.create("any", partitions=1)
    kafka.produce("any", [b"%d" % n for n in range(9000)], max_batch_size=2**20, linger_ms=500)

    async def read():
        batches = []
        async with reader(kafka.settings, source.topic, from_start=True) as consumer:
            consumer.seek(source, 123)
            while await consumer.position(source) < 9000:
                batches += await take(consumer, (), 1)
        return batches

    batches = asyncio.run(read())
    assert [int(value) for each in batches for value in each.values] == list(range(123, 9000))
    spans = [span for each in batches for span in each.spans]
    assert len(spans) > 1
    assert [span.start for span in spans] == [123, *(span.end for span in spans[:-1])]


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_a_large_compressed_batch_is_read_as_aiokafka_reads_it_and_splits_at_any_message(kafka, codec):
    draw = random.Random(codec)
    sizes = [draw.choice([0, 1, 60, 60, 60, 5000]) for _ in range(3000)]
    sizes[1500] = 2_500_000
    values = [bytes([draw.randrange(256)]) * size if size else None for size in sizes]
    keys = [None if size and draw.random() < 0.5 else b"%d" % size for size in sizes]
    kafka.create("any", partitions=2)
    options = {"compression_type": codec, "max_batch_size": 2**23, "linger_ms": 1000}
    kafka.produce("any", values, keys, headers=[("name", b"value")], **options)

    def fields(partition, record):
        return partition, record.offset, record.timestamp, record.key, record.value, list(record.headers)

    rows, ends = [], {0: 0, 1: 0}
    for rest in read_all(kafka, "any"):
        while rest:
            part, rest = rest.split(draw.randrange(1, 400))
            rows += map(fields, part.partitions, part.records)
            assert sum(span.end - span.start for span in part.spans) == len(part.records)
            for partition, start, end in part.spans:
                assert start == ends[partition]
                ends[partition] = end
    assert sorted(rows) == sorted(fields(each.partition, each) for each in kafka.read("any"))


def test_the_tombstones_that_keep_compaction_going_are_not_shown(kafka):
    kafka.create("user-sentiment", partitions=1, compacted=True)
    kafka.produce("user-sentiment", [None, None], [ROLL_KEY, b'["acme","ada"]'])
    assert [key for each in read_all(kafka, "user-sentiment") for key in each.keys] == [b'["acme","ada"]']
