"""Settings for remembering which version of each post and pair is the newest."""

from typing import Annotated

from msgspec import Meta

from stream_app.settings.definition import Setting, prefixed

VERSIONS_MEMORY_MB: Setting[int] = Setting(
    "versions_memory_mb",
    Annotated[int, Meta(ge=1)],
    160,
    "The most memory in which the posts role, and likewise the qa role, remembers edits and deletions.",
    "MB",
)
VERSIONS_TOPIC = prefixed(
    "versions_topic", "versions", "The internal Kafka topic that notes edits, deletions and erasures."
)
RECENT_VERSIONS_TOPIC = prefixed(
    "recent_versions_topic", "recent-versions", "The internal Kafka topic that notes other recent results."
)
