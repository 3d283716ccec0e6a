"""The posts role: each post's sentiment, emotions and topics."""

from prometheus_client import Info

from moodwire.messages.batch import Batch
from moodwire.messages.posts import STATUSES
from moodwire.posts.pipeline import ScoredPosts
from stream_app.kafka.public import input_topic, result_topic
from stream_app.model_store.swapping import follow_store
from stream_app.roles.posts.subject_metrics import by_subject
from stream_app.roles.retraining.writing import post_followers
from stream_app.roles.trends.events import send_trend_events
from stream_app.roles.users.evidence import give_evidence
from stream_app.settings import Settings
from stream_app.settings.posts import POSTS_GROUP, post_pipeline
from stream_app.versions.publisher import VersionedPublisher
from stream_app.worker.metrics import BatchCounter
from stream_app.worker.outbox import Outbox
from stream_app.worker.role import Follower, Role

POSTS = BatchCounter("moodwire_posts", "Posts that were scored.", "status")
SENTIMENTS = BatchCounter("moodwire_post_sentiments", "Posts by their sentiment.", "sentiment")
EMOTIONS = BatchCounter("moodwire_post_emotions", "Posts by their strongest emotion.", "emotion")
TOPICS = BatchCounter("moodwire_post_topics", "Posts by the name of their strongest topic.", "topic")
COMPLAINTS = BatchCounter("moodwire_complaint_topics", "Negative posts by their strongest topic.", "topic")
CATEGORIES = BatchCounter("moodwire_post_categories", "Posts by their likeliest category.", "category")
COMPLAINT_CATEGORIES = BatchCounter(
    "moodwire_complaint_categories", "Negative posts by their likeliest category.", "category"
)
MODEL = Info("moodwire_posts_model", "The model that scores posts.")

_RECENT_IDS = 1_000_000


def build(settings: Settings) -> Role:
    pipeline = post_pipeline(settings, None)
    # The kernels are loaded, or compiled, now: before there is a group or a probe to keep waiting.
    pipeline(Batch([b'{"text": "Warming up, and loving it :)", "subjects": ["any"]}'], [None], [0.0]))
    role = Role("posts", settings[POSTS_GROUP], settings)
    role.advice_when_behind = "add workers, or set posts_model=fast"
    follow_store(role, "posts", pipeline, MODEL)
    followers: list[Follower[ScoredPosts]] = [count, by_subject(settings), *give_evidence(role)]
    followers += [*post_followers(role), *send_trend_events(role)]
    sink = result_topic(settings, "posts")
    publisher = VersionedPublisher(role, sink, _RECENT_IDS)
    role.transform(input_topic(settings, "posts"), sink, pipeline, followers, publisher.publish)
    return role


async def count(scored: ScoredPosts, outbox: Outbox) -> None:
    scores, model = scored.scores, scored.model
    ok = scores.ok
    POSTS.count(STATUSES, scores.statuses)
    if model.sentiments:
        SENTIMENTS.count(model.sentiments, scores.polarity.argmax(axis=1)[ok])
    if model.emotions:
        EMOTIONS.count(model.emotions, scores.emotions.argmax(axis=1)[ok])
    strongest = scores.topics[ok, 0]
    TOPICS.count((topic.name for topic in scored.model.topics), strongest[strongest >= 0])
    if model.categories:
        CATEGORIES.count(model.categories, scores.categories.argmax(axis=1)[ok])
    if "negative" in model.sentiments:
        is_negative = ok & (scores.polarity.argmax(axis=1) == model.sentiments.index("negative"))
        negative = scores.topics[is_negative, 0]
        COMPLAINTS.count((topic.name for topic in model.topics), negative[negative >= 0])
        if model.categories:
            COMPLAINT_CATEGORIES.count(model.categories, scores.categories[is_negative].argmax(axis=1))
