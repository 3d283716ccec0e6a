"""What the complaints are about: biterm topics that are fitted to those complaints alone."""

from collections.abc import Sequence

import numpy as np

from moodwire.numerics.cores import on_all_cores
from moodwire.numerics.kernels import Floats, Ints, Longs
from moodwire.posts.model import PostModel
from moodwire.privacy import shared_words_of_posts
from moodwire.progress import silent
from moodwire.text.chunks import chunks
from moodwire.text.tokens import tokenize
from moodwire.text.words import rows_with_hashtags
from moodwire.topics.continuing import refitted
from moodwire.topics.inference import infer
from stream_app.report.columns import PostColumns

FEWEST_COMPLAINTS = 50
_MOST_FITTED, _SWEEPS = 20_000, 150
_COMPLAINTS_PER_TOPIC, _FEWEST_TOPICS, _MOST_TOPICS = 150, 6, 20


def complaint_topics(columns: PostColumns, complaints: Longs) -> tuple[tuple[list[str], Longs], Floats]:
    """The topics' names, and each post's strongest topic, or -1; and that topic's weight in the post."""
    found, weights = np.full(len(columns.posts), -1), np.zeros(len(columns.posts), np.float32)
    posts = [columns.posts[row] for row in complaints.tolist()]
    if len(sample := [post for post in posts[:_MOST_FITTED] if post.text]) < FEWEST_COMPLAINTS:
        return ([], found), weights
    tokens = tokenize(shared_words_of_posts([post.text for post in sample], [post.user for post in sample]))
    base = PostModel.named("fast").reader
    vocabulary = base.vocabulary.with_words(tokens, min_count=2)
    count = min(max(len(sample) // _COMPLAINTS_PER_TOPIC, _FEWEST_TOPICS), _MOST_TOPICS)
    words = rows_with_hashtags(vocabulary.lookup, tokens)
    model = refitted(base.topics, vocabulary, *words, count, _SWEEPS, np.random.default_rng(0), silent)
    if not len(model):
        return ([], found), weights

    def strongest(texts: Sequence[str]) -> tuple[Ints, Floats]:
        mix = infer(model.lookup, *rows_with_hashtags(vocabulary.lookup, tokenize(texts)))
        return mix.strongest[:, 0], mix.weights[:, 0]

    parts = on_all_cores(strongest, chunks([post.text for post in posts]))
    found[complaints], weights[complaints] = map(np.concatenate, zip(*parts, strict=True))
    # A topic like one of the base's takes its name, which may have words that these authors never used.
    names = [[word for word in topic.name.split() if word in topic.words] for topic in model.topics]
    return ([", ".join(name) for name in names], found), weights
