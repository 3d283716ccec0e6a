"""How scored posts get from the posts role to the user-link table.

They wait in a Kafka topic with ordinary retention. The table's own is trimmed only by its owner, so it
would grow without limit where no worker has the users role.
"""

import time

from moodwire.posts.pipeline import ScoredPosts
from moodwire.users.table.posts import scored_events
from moodwire.users.table.segments import FORMAT, format_of
from stream_app.kafka.reading import Fetched
from stream_app.kafka.topics import KafkaTopic
from stream_app.roles.users.store import (
    TABLE_PARTITION,
    as_segments,
    keyed,
    read_segment,
    segment_limit,
    table_topic,
)
from stream_app.settings import Settings
from stream_app.settings.users import OVERALL_SUBJECT, USER_EVIDENCE_TOPIC, USERS_FROM_POSTS
from stream_app.worker.outbox import Outbox
from stream_app.worker.role import Follower, Role


def give_evidence(role: Role) -> list[Follower[ScoredPosts]]:
    """What the posts role does with each scored batch, so that posts count toward their authors' verdicts."""
    if not role.settings[USERS_FROM_POSTS]:
        return []
    evidence, table = role.uses(_evidence_topic(role.settings)), role.uses(table_topic(role.settings))
    overall, serving, since = role.settings[OVERALL_SUBJECT], "", 0

    async def follow(scored: ScoredPosts, outbox: Outbox) -> None:
        # Models have no age, so the newer one is that which came into service later.
        nonlocal serving, since
        if scored.model.version != serving:
            serving, since = scored.model.version, max(int(time.time()), since + 1)
        if len(events := scored_events(scored, overall, model_time=since)):
            room = min(role.sender.room(evidence.name), role.sender.room(table.name))
            await outbox.send(evidence, as_segments(events, room))

    return [follow]


def take_evidence(role: Role) -> None:
    """Have the users role pass each segment on to the table."""
    evidence, table = _evidence_topic(role.settings), table_topic(role.settings)

    async def pass_on(fetched: Fetched, outbox: Outbox) -> None:
        room, unopened = role.sender.room(table.name), []
        for segment, timestamp in zip(fetched.values, fetched.timestamps, strict=True):
            if segment and format_of(segment) == FORMAT and len(segment) <= segment_limit(room):
                unopened.append(segment)
            # An older format is upgraded here, by a timestamp that stays the same if it is read again.
            elif segment and (events := read_segment(segment, timestamp)):
                await outbox.send(table, as_segments(events, room), TABLE_PARTITION)
        await outbox.send(table, keyed(unopened), TABLE_PARTITION)

    role.app.read_whole.add(evidence.name)
    role.consume(evidence, pass_on)


def _evidence_topic(settings: Settings) -> KafkaTopic:
    return KafkaTopic(settings[USER_EVIDENCE_TOPIC], partitions=1)
