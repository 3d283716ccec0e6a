"""The Kafka topics that users write to and read from, by the kind of message."""

from dataclasses import dataclass

from msgspec.structs import replace

from moodwire.errors import UsageError
from moodwire.ingest.definition import KINDS, InputKind, Source
from stream_app.kafka.topics import KafkaTopic
from stream_app.settings import Settings, kafka, trends
from stream_app.settings.formats import FIELDS, FORMAT, SOURCES

INPUTS = {
    "posts": kafka.POSTS_TOPIC,
    "links": kafka.LINKS_TOPIC,
    "qa": kafka.QA_TOPIC,
    "labels": kafka.LABELS_TOPIC,
}
RESULTS = {
    "posts": kafka.POST_SENTIMENT_TOPIC,
    "users": kafka.USER_SENTIMENT_TOPIC,
    "qa": kafka.QA_SENTIMENT_TOPIC,
    "trends": trends.TRENDS_TOPIC,
    "alerts": trends.ALERTS_TOPIC,
}

NATIVE_HEADER = "moodwire.native"
"""Says that a message is a native one of the kind that it names, whatever shape its Kafka topic has."""
UPDATED_HEADER = "moodwire.updated"
"""The version of a result's tombstone, in ISO 8601."""


@dataclass(frozen=True)
class InputTopic(KafkaTopic):
    """A role that consumes this is given the records of its kind from every source."""

    kind: InputKind = "posts"


def input_topic(settings: Settings, kind: str) -> InputTopic:
    return InputTopic(settings[INPUTS[kind]], kind=KINDS[list(INPUTS).index(kind)])


def sources_of(settings: Settings, kind: InputKind) -> list[Source]:
    """Whatever gives that kind of record, each with its Kafka topic. A named source may take an input's."""
    named = [
        replace(source, topic=source.topic or f"{settings[kafka.PREFIX]}.{name}")
        for name, source in settings[SOURCES].items()
    ]
    if len(taken := {source.topic for source in named}) < len(named):
        raise UsageError(f"{SOURCES.name}: two have the same topic")
    inputs = [
        Source(
            topic,
            settings[FORMAT] if each == "posts" else "native",
            "",
            {each: settings[FIELDS].get(each, {})},
        )
        for each in KINDS
        if (topic := settings[INPUTS[each]]) not in taken
    ]
    return [source for source in (*inputs, *named) if source.gives(kind)]


def result_topic(settings: Settings, kind: str) -> KafkaTopic:
    return KafkaTopic(settings[RESULTS[kind]], compacted=kind in ("users", "trends"))
