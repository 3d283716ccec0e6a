"""Joining the workers' results to the posts that they answer. It only reads, and joins no consumer group."""

import heapq
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime
from operator import attrgetter

import msgspec
from aiokafka import TopicPartition

from moodwire.errors import MoodwireError
from moodwire.ingest.definition import InputKind
from moodwire.ingest.reading import Reader
from moodwire.ingest.versions import DELETION
from moodwire.messages.batch import Batch
from moodwire.messages.links import Link
from moodwire.messages.posts import Post
from stream_app.kafka.public import result_topic, sources_of
from stream_app.kafka.reading import Fetched, reader, to_end
from stream_app.kafka.registry.decoder import MessageDecoder
from stream_app.kafka.topics import partitions_of
from stream_app.report.posts import TEXT_LENGTH, Outcome, PostCollection, ReportPost
from stream_app.settings import Settings
from stream_app.worker.feeds import Route
from stream_app.worker.steps import RoleThread

MOST_POSTS = 1_000_000
# A result's version has been rounded to microseconds.
_SAME_VERSION_SECONDS = 1e-5


class _Heading(msgspec.Struct, gc=False):
    id: str
    time: datetime
    user: str | None = None
    updated: datetime | None = None


_decode_heading = msgspec.json.Decoder(_Heading).decode
_decode_outcome = msgspec.json.Decoder(Outcome).decode


class KafkaPosts:
    """Each call of `catch_up` reads only what has come since the last one."""

    def __init__(self, settings: Settings) -> None:
        self._settings, thread = settings, RoleThread("report")
        kinds: tuple[InputKind, ...] = "posts", "links"
        self._routes = [
            Route(source, kind, thread, settings) for kind in kinds for source in sources_of(settings, kind)
        ]
        self._positions: dict[object, dict[TopicPartition, int]] = {}
        self._texts, self._results = PostCollection(), PostCollection()
        self._has_forgotten = False
        self.messages = 0

    async def catch_up(self) -> PostCollection:
        """Results are read first, so that their posts, and the erasures of their users, are there too."""
        notes = []
        async for fetched in self._news(None, result_topic(self._settings, "posts").name):
            self._add_results(fetched)
        for route in self._routes:
            topic = route.source.topic or ""
            try:
                await partitions_of(self._settings, topic)
            except MoodwireError as error:
                lost = "texts" if route.kind == "posts" else "links and erasures"
                notes.append(f"Some {lost} may be missing: {error}.")
                continue
            decoder = MessageDecoder(self._settings, route.source.fields_that_may_be_empty(route.kind))
            async for fetched in self._news(route, topic):
                for batch in route.native_batches(await decoder.decode(fetched)):
                    self._add_inputs(route.kind, batch)
        self._join()
        if self._has_forgotten:
            notes.append(f"Only about the newest {MOST_POSTS:,} posts in Kafka are counted.")
        self._results.notes = notes
        return self._results

    async def _news(self, name: object, topic: str) -> AsyncIterator[Fetched]:
        positions = self._positions.setdefault(name, {})
        async with reader(self._settings, topic, from_start=True) as consumer:
            for partition in consumer.assignment() & positions.keys():
                consumer.seek(partition, positions[partition])
            async for fetched in to_end(consumer):
                yield fetched
                self.messages += len(fetched.values)
                positions |= {TopicPartition(topic, span.partition): span.end for span in fetched.spans}

    def _add_results(self, fetched: Fetched) -> None:
        """An id's last result is that of its newest version. Any other kind of message is passed over."""
        for key, value in zip(fetched.keys, fetched.values, strict=True):
            with suppress(ValueError):
                self._results.newest.pop((key or b"").decode(), None)
                if value:
                    post = _decode_heading(value)
                    time, version = post.time.timestamp(), (post.updated or post.time).timestamp()
                    row = ReportPost(post.id, version, 0, post.user, time, "", _decode_outcome(value))
                    self._results.add([row])
        self._bound(self._results)

    def _add_inputs(self, kind: InputKind, batch: Batch) -> None:
        if kind == "links":
            self._results.add_links(Reader(Link)(batch)[0])
            return
        self._texts.add(
            ReportPost(
                entry.id,
                entry.version,
                entry.tiebreak,
                text=((entry.record and entry.record.text) or "")[:TEXT_LENGTH],
            )
            for entry in Reader(Post)(batch)[0]
        )
        self._bound(self._texts)

    def _join(self) -> None:
        """A deleted post goes at once. One that was edited has no text until its new version is scored."""
        for result in self._results.newest.values():
            if post := self._texts.newest.get(result.id):
                ahead = post.version - result.version
                if post.tiebreak == DELETION and ahead > -_SAME_VERSION_SECONDS:
                    result.outcome = None
                result.text = post.text if abs(ahead) < _SAME_VERSION_SECONDS else ""

    def _bound(self, posts: PostCollection) -> None:
        if len(posts.newest) > 1.2 * MOST_POSTS:
            kept = heapq.nlargest(MOST_POSTS, posts.newest.values(), attrgetter("version"))
            posts.newest, self._has_forgotten = {post.id: post for post in kept}, True
