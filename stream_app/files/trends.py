"""Files of posts, and of the links that erase their authors, taken into a tracker of trends."""

import time
from collections.abc import Sequence

from moodwire.ingest.definition import InputKind
from moodwire.ingest.reading import Reader
from moodwire.messages.batch import Batch, Refusal
from moodwire.messages.links import Link
from moodwire.posts.pipeline import PostPipeline
from moodwire.trends.events import TrendEvents, erasure_events
from moodwire.trends.scored import EventMaker
from moodwire.trends.tracker import TrendTracker
from stream_app.files.inputs import Inputs


def track_posts(tracker: TrendTracker, inputs: Inputs, pipeline: PostPipeline, overall: bool) -> None:
    make_events = EventMaker(overall)

    def work(batch: Batch) -> tuple[Sequence[Refusal], TrendEvents]:
        scored = pipeline(batch)
        return scored.refusals, make_events([scored])

    inputs.process(
        inputs.batches("posts", originals=False), work, lambda events: tracker.add(events, time.time())
    )


def track_erasures(tracker: TrendTracker, inputs: Inputs, of: InputKind = "links") -> None:
    """Call this after the posts, so that an erasure without a time covers them all."""
    read, erasures = Reader(Link), []
    for batch in inputs.batches("links", of, originals=False):
        entries, refusals = read(batch)
        inputs.refuse(batch, refusals)
        erasures += [entry for entry in entries if entry.deleted]
    tracker.add(erasure_events(erasures), time.time())
