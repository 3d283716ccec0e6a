"""Settings for trends and alerts."""

from typing import Annotated

from msgspec import Meta

from stream_app.settings.definition import Setting, prefixed

TRENDS_FROM_POSTS: Setting[bool] = Setting(
    "trends_from_posts", bool, True, "Send scored posts to the trends role. Turn it off if none runs."
)
TRENDS_MAX_POSTS: Setting[int] = Setting(
    "trends_max_posts",
    Annotated[int, Meta(ge=100, le=500_000_000)],
    5_000_000,
    "The most posts whose repeats, edits and deletions the trends role can tell. Beyond it the oldest go.",
    "N",
)
TRENDS_MAX_TEXTS: Setting[int] = Setting(
    "trends_max_texts",
    Annotated[int, Meta(ge=100, le=10_000_000)],
    250_000,
    "The most texts that the trends role holds to find phrases in, each counted once for each subject.",
    "N",
)
TRENDS_MAX_SUBJECTS: Setting[int] = Setting(
    "trends_max_subjects",
    Annotated[int, Meta(ge=0)],
    1000,
    "The most subjects with trends in each partition, besides overall and those in the settings.",
    "N",
)
TRENDS_PARTITIONS: Setting[int] = Setting(
    "trends_partitions",
    Annotated[int, Meta(ge=1)],
    1,
    "Partitions of the trends' checkpoints, when created. At most that many workers share the subjects.",
    "N",
)
TRENDS_TOPIC = prefixed("trends_topic", "trends", "The compacted Kafka topic of each subject's hours.")
ALERTS_TOPIC = prefixed("alerts_topic", "alerts", "The Kafka topic of alerts.")
TRENDS_GROUP = prefixed("trends_group", "trends", "The consumer group of the trends role.")
TREND_EVENTS_TOPIC = prefixed(
    "trend_events_topic", "trend-events", "The internal Kafka topic from the posts role to the trends role."
)
TREND_CHECKPOINTS_TOPIC = prefixed(
    "trend_checkpoints_topic",
    "trend-checkpoints",
    "The internal, compacted Kafka topic that holds the trends role's counts.",
)
