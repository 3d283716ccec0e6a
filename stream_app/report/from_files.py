"""Scoring files of posts for a report."""

from collections.abc import Sequence

import msgspec

from moodwire.ingest.definition import InputKind
from moodwire.ingest.reading import Reader
from moodwire.messages.batch import Batch, Refusal
from moodwire.messages.links import Link
from moodwire.posts.pipeline import PostPipeline
from stream_app.files.inputs import Inputs
from stream_app.report.posts import TEXT_LENGTH, Outcome, PostCollection, ReportPost

_decode_outcome = msgspec.json.Decoder(Outcome).decode
_unpack = msgspec.msgpack.Decoder(list[ReportPost]).decode


def collect_files(posts: Inputs, links: Inputs | None, pipeline: PostPipeline) -> PostCollection:
    """Links are read last, so that an erasure without a time covers all the posts."""

    def work(batch: Batch) -> tuple[Sequence[Refusal], bytes]:
        scored = pipeline(batch)
        rows = [ReportPost(entry.id, entry.version, entry.tiebreak) for entry in scored.skipped]
        for entry, result in zip(scored.entries, scored.values, strict=True):
            rows.append(row := ReportPost(entry.id, entry.version, entry.tiebreak))
            if result and (post := entry.record):
                row.user, row.time = entry.user, None if post.time is None else entry.time
                row.text, row.outcome = post.text[:TEXT_LENGTH], _decode_outcome(result)
        # Between processes, this is several times quicker than pickle.
        return scored.refusals, msgspec.msgpack.encode(rows)

    collection = PostCollection()
    posts.process(posts.batches("posts", originals=False), work, lambda rows: collection.add(_unpack(rows)))
    if "links" in posts.options.beside_posts:
        _add_links(collection, posts, of="posts")
    if links:
        _add_links(collection, links, of="links")
        posts.refused += links.refused
    if posts.refused:
        collection.notes.append(f"Records or files that could not be read: {posts.refused:,}.")
    return collection


def _add_links(collection: PostCollection, inputs: Inputs, of: InputKind) -> None:
    read = Reader(Link)
    for batch in inputs.batches("links", of, originals=False):
        entries, refusals = read(batch)
        inputs.refuse(batch, refusals)
        collection.add_links(entries)
