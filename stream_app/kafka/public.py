"""The Kafka topics that users write to and read from, by the kind of message."""

from stream_app.kafka.topics import KafkaTopic
from stream_app.settings import Settings, kafka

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
}


def input_topic(settings: Settings, kind: str) -> KafkaTopic:
    return KafkaTopic(settings[INPUTS[kind]])


def result_topic(settings: Settings, kind: str) -> KafkaTopic:
    return KafkaTopic(settings[RESULTS[kind]], compacted=kind == "users")
