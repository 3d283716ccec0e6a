"""Settings for user sentiment."""

from typing import Annotated, Literal

from msgspec import Meta

from stream_app.settings.definition import Setting, prefixed

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]

OVERALL_SUBJECT: Setting[bool] = Setting(
    "overall_subject", bool, True, "Count every post toward its author's verdict on the subject overall."
)
USERS_FROM_POSTS: Setting[bool] = Setting(
    "users_from_posts",
    bool,
    True,
    "Send scored posts to the users role. Off, only links and labels decide a user's verdict.",
)
USERS_ESTIMATOR: Setting[Literal["direct", "samplerank"]] = Setting(
    "users_estimator",
    Literal["direct", "samplerank"],
    "direct",
    "How the weights of link types are learned: direct or samplerank.",
    "NAME",
)
USERS_MAX_SUBJECTS: Setting[int] = Setting(
    "users_max_subjects",
    Count,
    100,
    "The most subjects with a user graph. Named and labelled ones come first, then those with most authors.",
    "N",
)
USERS_WINDOW_DAYS: Setting[float] = Setting(
    "users_window_days",
    Positive,
    30,
    "How long posts and links count, measured back from the newest one. Follows and labels always count.",
    "DAYS",
)
USERS_MAX_EVENTS: Setting[int] = Setting(
    "users_max_events",
    Annotated[int, Meta(ge=1, le=500_000_000)],
    20_000_000,
    "The most events in the user-link table. Beyond it the oldest go.",
    "N",
)
USERS_MEMORY_MB: Setting[int | None] = Setting(
    "users_memory_mb",
    Count,
    None,
    "The megabytes that the user-link table and its models may take. Beyond them the oldest events go.",
    "MB",
    default_in_words="what the container's limit, or the machine, leaves",
)
USERS_INTERVAL: Setting[float] = Setting(
    "users_interval", Positive, 1, "The seconds from one rerun of belief propagation to the next.", "SECONDS"
)
USERS_PARTITIONS: Setting[int] = Setting(
    "users_partitions",
    Count,
    1,
    "How many workers can share the subjects. The user-link table's Kafka topic gets that many partitions.",
    "N",
)
USERS_GROUP = prefixed("users_group", "users", "The consumer group of the users role.")
USER_EVIDENCE_TOPIC = prefixed(
    "user_evidence_topic", "user-evidence", "The internal Kafka topic from the posts role to the users role."
)
USER_TABLE_TOPIC = prefixed(
    "user_table_topic", "user-table", "The internal, compacted Kafka topic that holds the user-link table."
)
