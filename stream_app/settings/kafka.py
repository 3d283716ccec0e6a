"""Settings for reaching Kafka, and the names of the Kafka topics."""

from typing import Annotated, Literal

from msgspec import Meta

from stream_app.settings.definition import PREFIX as PREFIX
from stream_app.settings.definition import Setting, prefixed

Address = Annotated[str, Meta(pattern=r"^([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?\Z")]

BOOTSTRAP_SERVERS: Setting[tuple[str, ...]] = Setting(
    "bootstrap_servers",
    Annotated[tuple[Address, ...], Meta(min_length=1)],
    ("localhost:9092",),
    "The brokers to ask first, separated by commas.",
    "HOST:PORT",
)
START_FROM: Setting[str] = Setting(
    "start_from",
    Literal["earliest", "latest"],
    "earliest",
    "Where a new consumer group starts: earliest or latest.",
    "WHERE",
)
PARTITIONS: Setting[int] = Setting(
    "partitions",
    Annotated[int, Meta(ge=1)],
    4,
    "Partitions of a missing Kafka topic, when it is created. At most that many workers share it.",
    "N",
)
CREATE_TOPICS: Setting[bool] = Setting(
    "create_topics", bool, True, "Create missing Kafka topics. When it is off, a missing one is an error."
)
TOPIC_CONFIG: Setting[dict[str, str | int]] = Setting(
    "topic_config",
    dict[str, str | int],
    {},
    "Kafka's settings for the Kafka topics that are created. An empty value leaves one to the cluster.",
    "JSON",
)
COMPRESSION_TYPE: Setting[str] = Setting(
    "compression_type",
    Literal["none", "gzip", "snappy", "lz4", "zstd"],
    "none",
    "How produced messages are compressed: none, gzip, snappy, lz4 or zstd.",
    "CODEC",
)
SESSION_TIMEOUT_MS: Setting[int] = Setting(
    "session_timeout_ms",
    Annotated[int, Meta(ge=1000, le=30_000)],
    10_000,
    "How long a worker may be silent before its partitions go to the others.",
    "MS",
)
REQUEST_TIMEOUT_MS: Setting[int] = Setting(
    "request_timeout_ms",
    Annotated[int, Meta(ge=2000)],
    40_000,
    "How long a broker may take to answer. After that, the request is sent again on a new connection.",
    "MS",
)
CONNECTIONS_MAX_IDLE_MS: Setting[int] = Setting(
    "connections_max_idle_ms",
    Annotated[int, Meta(ge=1000)],
    180_000,
    "How long an unused connection stays open. Keep it below the idle limit of any load balancer.",
    "MS",
)
LINGER_MS: Setting[int] = Setting(
    "linger_ms",
    Annotated[int, Meta(ge=0, le=500)],
    15,
    "How long the brokers gather a steady flow of posts or pairs into one batch. Less costs more CPU.",
    "MS",
)

POSTS_TOPIC = prefixed("posts_topic", "posts", "The Kafka topic of posts.")
LINKS_TOPIC = prefixed("links_topic", "links", "The Kafka topic of links between users.")
QA_TOPIC = prefixed("qa_topic", "qa", "The Kafka topic of questions with their answers.")
LABELS_TOPIC = prefixed("labels_topic", "labels", "The Kafka topic of labels.")
POST_SENTIMENT_TOPIC = prefixed("post_sentiment_topic", "post-sentiment", "The Kafka topic of post results.")
USER_SENTIMENT_TOPIC = prefixed(
    "user_sentiment_topic", "user-sentiment", "The compacted Kafka topic of user results."
)
QA_SENTIMENT_TOPIC = prefixed("qa_sentiment_topic", "qa-sentiment", "The Kafka topic of Q&A results.")
DEAD_LETTERS_TOPIC = prefixed("dead_letters_topic", "dead-letters", "The Kafka topic of refused messages.")
