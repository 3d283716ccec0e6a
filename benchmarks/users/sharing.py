"""What each of four workers holds of a million posts on 40 subjects, beside what one worker would."""

from collections.abc import Iterator, Sequence
from functools import partial

from benchmarks.figures import Figure, cpu_seconds
from benchmarks.users.crowd import Crowd
from moodwire.messages.users import OVERALL
from moodwire.users.inference.community import warm_up
from moodwire.users.inference.subject_model import UserOptions
from moodwire.users.table.events import EventKind, Events, subject_list, subjects_in
from moodwire.users.table.link_table import LinkTable
from moodwire.users.table.names import hashes_of
from moodwire.users.table.segments import pack, unpack
from moodwire.users.table.share import SubjectShare

WORKERS, SUBJECTS, POSTS = 4, 40, 1_000_000
_SEGMENT_POSTS = 5000


def run() -> Iterator[Figure]:
    warm_up(UserOptions())
    crowd = Crowd(200_000, SUBJECTS)
    parts = [crowd.posts(_SEGMENT_POSTS, number % SUBJECTS) for number in range(POSTS // _SEGMENT_POSTS)]
    yield from shares("with overall_subject off", parts, at_most=0.4)
    yield from shares("with overall_subject on", list(map(on_overall_too, parts)), at_most=None)


def shares(title: str, parts: Sequence[Events], at_most: float | None) -> Iterator[Figure]:
    """Each table reads every segment, as an owner does."""
    segments = [segment for events in parts for segment in pack(events, 10**6)]

    def read(table: LinkTable) -> None:
        for segment in segments:
            table.add(unpack(segment, 0))

    whole = LinkTable()
    tables = [LinkTable(share=SubjectShare(frozenset({number}), WORKERS)) for number in range(WORKERS)]
    alone, *seconds = (cpu_seconds(partial(read, table)) for table in (whole, *tables))
    *_, second, most = sorted(float((table.rows["kind"] == EventKind.POST).sum()) / POSTS for table in tables)
    yield Figure(f"{SUBJECTS} subjects, {title}: the largest share of the posts", most, at_most=at_most)
    yield Figure("  the second largest", second)
    yield Figure(
        "  the largest table's size, with its users' names", max(t.size for t in tables) / whole.size
    )
    yield Figure("  the longest time to read them, against one worker's", max(seconds) / alone)


def on_overall_too(posts: Events) -> Events:
    names, [target] = list(posts.names), set(posts.rows["target"].tolist())
    names[target] = subject_list({**subjects_in(names[target]), OVERALL: None})
    return Events(posts.rows, names, hashes_of(names))
