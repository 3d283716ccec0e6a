"""Reading dead letters back, and sending them through again. Each is replayed once."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from stream_app.kafka.connection import connected, new_admin, new_producer
from stream_app.kafka.dead_letters import Letter
from stream_app.kafka.reading import read_to_end
from stream_app.kafka.sending import Messages, Sender
from stream_app.kafka.topics import KafkaTopic, ensure_topics
from stream_app.settings import Settings
from stream_app.settings.formats import REPLAYED_TOPIC
from stream_app.settings.kafka import DEAD_LETTERS_TOPIC

# A note's key is the version of this format, and where and when the refused message was.
_NOTE = "1 {}/{}/{} {}"


def _note_of(letter: Letter) -> bytes:
    return _NOTE.format(letter.topic, letter.partition, letter.offset, letter.timestamp).encode()


async def waiting_letters(settings: Settings, topic: str | None, cause: str) -> AsyncIterator[list[Letter]]:
    """Those that were not replayed, from that Kafka topic and with those words in their cause.

    Two roles may refuse one message, and a restart may refuse it again. It is given once.
    """
    seen: set[bytes | None] = set()
    if settings[REPLAYED_TOPIC] in await _existing(settings):
        async for notes in read_to_end(settings, settings[REPLAYED_TOPIC]):
            seen.update(notes.keys)
    async for fetched in read_to_end(settings, settings[DEAD_LETTERS_TOPIC]):
        letters = []
        for letter in filter(None, map(Letter.of, fetched.records)):
            if (
                topic in (None, letter.topic)
                and cause.lower() in letter.cause.lower()
                and (note := _note_of(letter)) not in seen
            ):
                seen.add(note)
                letters.append(letter)
        yield letters


async def replay(settings: Settings, topic: str | None, cause: str) -> tuple[int, int]:
    """Send each letter back to its partition. Count those that went, and those that could not."""
    notes = KafkaTopic(settings[REPLAYED_TOPIC], partitions=1, compacted=True)
    limits, sizes = await ensure_topics(settings, [notes]), await _existing(settings)
    # What the worker refuses again meanwhile lies past these ends, and waits for another replay.
    ends: dict[tuple[str, int], int] = {}
    sent = left = 0
    async with connected(new_producer(settings), settings) as producer:
        sender = Sender(producer, limits)
        async for letters in waiting_letters(settings, topic, cause):
            places = defaultdict(list)
            for letter in letters:
                if letter.cut or not 0 <= letter.partition < sizes.get(letter.topic, 0):
                    left += 1
                elif letter.offset < ends.get((letter.topic, letter.partition), letter.offset + 1):
                    places[letter.topic, letter.partition].append(letter)
            for (name, partition), chosen in places.items():
                if name not in limits:
                    limits |= await ensure_topics(settings, [KafkaTopic(name)])
                went, first = await _send(sender, name, partition, chosen)
                if went:
                    ends.setdefault((name, partition), first)
                    await sender.deliver(
                        notes.name, Messages([_note_of(each) for each in went], [b"1"] * len(went))
                    )
                sent, left = sent + len(went), left + len(chosen) - len(went)
    return sent, left


async def _send(
    sender: Sender, topic: str, partition: int, letters: Sequence[Letter]
) -> tuple[list[Letter], int]:
    """The letters that fitted, and the offset of the first.

    They keep their timestamps, so that one with no time of its own does not outrank a later deletion.
    """
    keys, values = [each.key for each in letters], [each.value for each in letters]
    messages = Messages(
        keys, values, [each.headers for each in letters], [each.timestamp for each in letters]
    )
    sent = await sender.send(topic, messages, partition)
    await sent.acknowledged()
    too_large = set(sent.too_large)
    went = [letter for place, letter in enumerate(letters) if place not in too_large]
    return went, min((offset for offset in sent.positions()[1].tolist() if offset >= 0), default=0)


async def _existing(settings: Settings) -> dict[str, int]:
    """Each Kafka topic's number of partitions."""
    async with connected(new_admin(settings), settings) as admin:
        return {topic["topic"]: len(topic["partitions"]) for topic in await admin.describe_topics()}
