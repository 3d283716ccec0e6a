"""Producing a result again, so that it is the last of its key once more."""

from bisect import bisect_left
from collections.abc import AsyncIterator

import numpy as np
from aiokafka import TopicPartition

from moodwire.ingest.version_table import ROW, UNPUBLISHED, Rows, id_keys
from moodwire.numerics.kernels import Longs
from stream_app.kafka.private.records import Record
from stream_app.kafka.reading import ends_of, reader, take
from stream_app.kafka.sending import Messages, Sender, Sent
from stream_app.settings import Settings

# A position holds a partition above these bits, and an offset in them.
_OFFSET_BITS = 48


def positions_of(sent: Sent) -> Longs:
    partitions, offsets = sent.positions()
    return np.where(offsets < 0, UNPUBLISHED, partitions << _OFFSET_BITS | offsets)


async def republish(settings: Settings, sender: Sender, topic: str, newest: Rows) -> Rows:
    """Produce the results at these versions' positions again, and give the versions with their new ones.

    A result that retention has removed is left out.
    """
    index_at = {position: index for index, position in enumerate(newest["position"].tolist())}
    indexes, records = [], []
    async for position, record in _records_at(settings, topic, sorted(index_at)):
        # A Kafka topic that was made anew has other results at those positions.
        if id_keys([(record.key or b"").decode(errors="replace")]) == newest["key"][index_at[position]]:
            indexes.append(index_at[position])
            records.append(record)
    rows = newest[indexes][list(ROW.names or ())].astype(ROW)
    keys, values = [each.key for each in records], [each.value for each in records]
    sent = await sender.send(topic, Messages(keys, values, [list(each.headers) for each in records]))
    await sent.acknowledged()
    rows["position"] = positions_of(sent)
    return rows


async def _records_at(
    settings: Settings, topic: str, positions: list[int]
) -> AsyncIterator[tuple[int, Record]]:
    wanted = set(positions)
    async with reader(settings, topic, from_start=True) as consumer:
        ends: dict[TopicPartition, int] = await ends_of(consumer)
        for source, end in ends.items():
            consumer.pause(*ends)
            consumer.resume(source)
            base = source.partition << _OFFSET_BITS
            place, last = bisect_left(positions, base), bisect_left(positions, base + end)
            while place < last:
                if await consumer.position(source) != positions[place] - base:
                    consumer.seek(source, positions[place] - base)
                for fetched in await take(consumer, [source], 1):
                    for record in fetched.records:
                        if base + record.offset in wanted:
                            wanted.remove(base + record.offset)
                            yield base + record.offset, record
                place = bisect_left(positions, base + await consumer.position(source), place)
