"""Putting a report together, and writing it as one page that needs nothing else."""

import base64
import hashlib
import time
from importlib.resources import files
from operator import attrgetter
from string import Template
from typing import Any

import msgspec
import numpy as np

from moodwire.messages.users import OVERALL
from moodwire.numerics.cores import in_parallel
from moodwire.trends.events import NEGATIVE, UNRATED
from stream_app.printable import printable
from stream_app.report.alerts import News, news_in
from stream_app.report.answers import ShownAlert, answers_for
from stream_app.report.columns import PostColumns
from stream_app.report.examples import ExamplePosts, ShownPost, script_json, shortened
from stream_app.report.periods import Periods
from stream_app.report.posts import PostCollection
from stream_app.report.subjects import PostGroup, SectionMaker, SubjectSection
from stream_app.report.topics import complaint_topics

_MOST_SUBJECTS, _SUMMARY_LENGTH = 30, 500


class Report(msgspec.Struct):
    """All that the page shows. The first section has all posts. `examples` are places in `posts`."""

    made: float
    periods: Periods | None
    sections: list[SubjectSection]
    alerts: list[ShownAlert]
    notes: list[str]
    posts: list[ShownPost]
    reload_seconds: int = 0


def report_of(collection: PostCollection, period: int | None = None) -> Report:
    """`period` is the length of the two periods to compare, in seconds."""
    if not (posts := collection.standing()):
        return Report(time.time(), None, [], [], collection.notes, [])
    columns = PostColumns(posts)
    examples, periods, named = ExamplePosts(columns), Periods.of(columns.times, period), columns.subjects()
    subjects = [OVERALL, *named[:_MOST_SUBJECTS]]
    complaints = np.flatnonzero(np.any([columns.sentiments(name) == NEGATIVE for name in subjects], axis=0))
    labels = (columns.labels(attrgetter(field)) for field in ("category", "emotion"))
    # The topics are mostly kernels and the alerts mostly Python, so the two can share the cores.
    parts: list[Any] = in_parallel(
        lambda: news_in(columns, subjects, periods), lambda: complaint_topics(columns, complaints)
    )
    news: News = parts[0]
    section_of = SectionMaker(collection, columns, examples, periods, len(subjects) - 1, *parts[1], *labels)
    sections = list(map(section_of, subjects))
    alerts = [
        ShownAlert(
            subjects.index(alert.subject),
            alert.kind,
            alert.end.timestamp(),
            shortened(alert.summary, _SUMMARY_LENGTH),
            alert.posts,
            examples.with_ids(alert.examples),
        )
        for alert in news.alerts
    ]
    for place, section in enumerate(sections):
        section.phrases = [
            PostGroup(shortened(phrase.text), phrase.authors, examples.with_ids(phrase.ids))
            for phrase in news.phrases.get(subjects[place], ())
        ]
        own = [alert for alert in alerts if place in (0, alert.section)]
        section.answers = answers_for(section, () if place else sections[1:], own, periods)
    notes = [*collection.notes, *_gaps(columns, periods, len(named)), *news.notes]
    return Report(time.time(), periods, sections, alerts, notes, examples.finish())


def _gaps(columns: PostColumns, periods: Periods | None, subjects: int) -> list[str]:
    """What the posts lack, and what the report leaves out."""
    undated, unrated = np.isnan(columns.times).sum(), np.sum(columns.sentiments(OVERALL) == UNRATED)
    outside = np.sum((columns.times < periods.start) | (columns.times >= periods.end)) if periods else 0
    textless = sum(not post.text for post in columns.posts)
    anonymous = np.sum(columns.users == 0)
    gaps = {
        "No post has a subject. Name your brands or products with --subject to see each.": not subjects,
        f"Only the {_MOST_SUBJECTS} largest of {subjects:,} subjects are shown.": subjects > _MOST_SUBJECTS,
        "No post has a time, so there are no trends or alerts. --time-column names the times.": not periods,
        f"Posts with no time, which count only in the totals: {undated:,}.": periods and undated,
        f"Posts dated outside the charts, which count only in the totals: {outside:,}.": outside,
        f"Posts that name no user, each of which counts as having its own author: {anonymous:,}.": anonymous,
        f"Posts that are empty or that the model cannot read, which count in no share: {unrated:,}.": unrated,
        f"Posts whose text is missing, which have no topic: {textless:,}.": textless,
    }
    return [words for words, applies in gaps.items() if applies]


def page_of(report: Report) -> bytes:
    """The page's policy lets only its own style and scripts run, and forbids every request."""
    style, library, charts, script = map(_asset, ("report.css", "chart.umd.min.js", "charts.js", "report.js"))
    # The library's last line names its source map, which a browser's developer tools would ask for.
    library = library.partition("//# sourceMappingURL")[0]
    licences = "\n".join(map(_asset, ("chart.LICENSE.txt", "kurkle-color.LICENSE.txt")))
    library, script = f"/*\n{licences}*/\n{library}", f"{charts}\n{script}"
    policy = (
        f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src {_digest(style)}; script-src {_digest(library)} {_digest(script)}"
    )
    data = script_json(msgspec.structs.replace(report, notes=list(map(printable, report.notes)))).decode()
    template = Template(_asset("report.html"))
    return template.substitute(policy=policy, style=style, data=data, library=library, script=script).encode()


def _asset(name: str) -> str:
    return files("stream_app.report").joinpath("assets", name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
