"""Settings that say what shape the inputs have, and what other sources there are."""

from typing import Annotated

from msgspec import Meta

from moodwire.ingest.definition import Fields, Format, Source
from moodwire.messages.fields import Name
from stream_app.settings.definition import Setting, prefixed

FORMAT: Setting[Format] = Setting(
    "format",
    Format,
    "native",
    "The shape of posts: native, bluesky, mastodon, x, reddit, stackexchange, discourse or debezium.",
    "NAME",
)
FIELDS: Setting[Fields] = Setting(
    "fields",
    Fields,
    {},
    "A table for each of posts, links, qa and labels, with the dotted path of each field.",
    "JSON",
)
SOURCES: Setting[dict[str, Source]] = Setting(
    "sources",
    dict[Name, Source],
    {},
    "A table for each further source, with its topic, format, id_prefix and fields.",
    "JSON",
)
JOIN_WINDOW: Setting[float] = Setting(
    "join_window",
    Annotated[float, Meta(gt=0, le=1e9)],
    86_400,
    "How far apart a reply and its parent, or an answer and its question, may arrive and be joined.",
    "SECONDS",
)
JOIN_MEMORY_MB: Setting[int] = Setting(
    "join_memory_mb",
    Annotated[int, Meta(ge=1)],
    128,
    "The memory that each join of the worker may take. Beyond it the oldest entries go.",
    "MB",
)
REPLAYED_TOPIC = prefixed(
    "replayed_topic", "replayed", "The internal Kafka topic that notes which dead letters were replayed."
)
