"""A run on a few users that reaches every kernel, so that none is compiled while real events wait."""

from moodwire.ingest.reading import from_python
from moodwire.messages.links import Link
from moodwire.messages.users import UserLabel
from moodwire.users.inference.community import Community
from moodwire.users.inference.options import Options
from moodwire.users.table.events import label_events, link_events
from moodwire.users.table.link_table import LinkTable


def warm_up(options: Options) -> None:
    links = [Link(source=source, target="b", type="follow") for source in "acd"]
    links += [Link(user="e", deleted=True)]
    labels = [UserLabel(user=user, sentiment="positive") for user in "bd"]
    table = LinkTable(cap=5)
    table.add(link_events(from_python(Link, links)))
    table.add(label_events(from_python(UserLabel, labels)))
    Community(table, options).update()
