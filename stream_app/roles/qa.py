"""The qa role: each answer's sentiment, sentence by sentence and overall, and its keywords."""

from collections import Counter

import prometheus_client as prometheus

from moodwire.messages.batch import Batch
from moodwire.qa.pipeline import LabelledPairs
from stream_app.kafka.public import input_topic, result_topic
from stream_app.model_store.swapping import follow_store
from stream_app.roles.retraining.writing import pair_followers
from stream_app.settings import Settings
from stream_app.settings.qa import QA_GROUP, qa_pipeline
from stream_app.versions.publisher import VersionedPublisher
from stream_app.worker.outbox import Outbox
from stream_app.worker.role import Follower, Role

PAIRS = prometheus.Counter("moodwire_qa_pairs", "Q&A pairs that were labelled.", ["status"])
SENTIMENTS = prometheus.Counter("moodwire_qa_sentiments", "Answers by their sentiment.", ["sentiment"])
SENTENCES = prometheus.Counter("moodwire_qa_sentences", "Sentences in the answers that were labelled.")
MODEL = prometheus.Info("moodwire_qa_model", "The model that labels Q&A pairs.")

_RECENT_IDS = 250_000
_WARM_UP = b'{"question": "Is it good?", "answer": "The screen is sooo great but the battery is awful."}'


def build(settings: Settings) -> Role:
    pipeline = qa_pipeline(settings)
    # The kernels are loaded, or compiled, before there is a group or a probe to keep waiting.
    pipeline(Batch([_WARM_UP], [None], [0.0]))
    role = Role("qa", settings[QA_GROUP], settings)
    role.advice_when_behind = "add workers, or set qa_model=fast"
    follow_store(role, "qa", pipeline, MODEL)
    followers: list[Follower[LabelledPairs]] = [count, *pair_followers(role)]
    sink = result_topic(settings, "qa")
    publisher = VersionedPublisher(role, sink, _RECENT_IDS)
    role.transform(input_topic(settings, "qa"), sink, pipeline, followers, publisher.publish)
    return role


async def count(labelled: LabelledPairs, outbox: Outbox) -> None:
    for (status, sentiment), pairs in Counter(
        (each.status, each.sentiment) for each in labelled.results
    ).items():
        PAIRS.labels(status).inc(pairs)
        if sentiment:
            SENTIMENTS.labels(sentiment).inc(pairs)
    SENTENCES.inc(sum(len(result.sentences) for result in labelled.results))
