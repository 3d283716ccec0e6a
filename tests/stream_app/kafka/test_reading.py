import asyncio

import pytest
from aiokafka.producer import message_accumulator, producer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from stream_app.kafka.reading import read_to_end, reader, take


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
