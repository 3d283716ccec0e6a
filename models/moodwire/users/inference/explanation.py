"""Which posts and which neighbours made a user's verdict."""

from datetime import UTC, datetime

import msgspec
import numpy as np

from moodwire.messages.links import LINK_TYPES, LinkType
from moodwire.messages.users import UserResult
from moodwire.numerics.measures import ratio
from moodwire.users.inference import calibration
from moodwire.users.inference.community import Community
from moodwire.users.inference.graph import TYPES
from moodwire.users.inference.propagation import messages_to
from moodwire.users.table.events import FULL_SCORE, Kind, subjects_in
from moodwire.users.table.posts import Quotes


class PostReason(msgspec.Struct, frozen=True):
    """A neutral post has a `score` of 0 here, whichever way it leans."""

    id: str | None
    text: str | None
    time: datetime
    score: float
    log_odds: float


class NeighbourReason(msgspec.Struct, frozen=True):
    """`outgoing` are the explained user's links to this one. `positive` is this one's own result."""

    user: str
    outgoing: list[LinkType]
    incoming: list[LinkType]
    positive: float
    labelled: bool
    log_odds: float


class Explanation(msgspec.Struct, frozen=True):
    """Unless the user has a label, the result's log-odds are the sum of the three that stand here.

    `posts` and `neighbours` are those that weigh most.
    """

    result: UserResult
    posts_log_odds: float
    links_log_odds: float
    base_rate_log_odds: float
    posts: list[PostReason]
    neighbours: list[NeighbourReason]


def explain(community: Community, name: str, user: int, quotes: Quotes, most: int) -> Explanation:
    subject = community.subjects[name]
    [result] = community.results(name, np.array([user]), datetime.now(UTC))
    from_posts = float(subject.evidence.from_posts()[user])
    votes = [
        calibration.log_odds(field.base_rate, field.log_odds[[user]] + from_posts).item()
        for field in subject.fields
    ]
    deciding = int(np.argsort(votes)[len(votes) // 2])
    from_links = float(subject.fields[deciding].log_odds[user])
    return Explanation(
        result,
        posts_log_odds=round(from_posts, 3),
        links_log_odds=round(from_links, 3),
        base_rate_log_odds=round(votes[deciding] - from_posts - from_links, 3),
        posts=_posts(community, name, user, quotes)[:most],
        neighbours=_neighbours(community, name, user, deciding, most),
    )


def _posts(community: Community, name: str, user: int, quotes: Quotes) -> list[PostReason]:
    table = community.table
    rows, texts = table.rows[table.statements_of(np.arange(table.names.capacity) == user)], table.names.texts
    about = np.array([name in subjects_in(texts[target]) for target in rows["target"]], np.bool_)
    rows = rows[about & (rows["kind"] == Kind.POST)]
    rows = rows[np.lexsort((rows["key"], -rows["time"], -np.abs(rows["score"])))]
    scores = rows["score"] / FULL_SCORE
    worth = community.subjects[name].evidence.post_weight * calibration.post_discount(
        np.count_nonzero(scores)
    )
    reasons = []
    for row, score, log_odds in zip(rows, scores.tolist(), calibration.post_log_odds(scores), strict=True):
        id, text = quotes.get((int(row["key"]), float(row["time"])), (None, None))
        time = datetime.fromtimestamp(row["time"], UTC)
        reasons.append(PostReason(id, text, time, score, round(float(worth * log_odds), 3)))
    return reasons


def _neighbours(community: Community, name: str, user: int, voter: int, most: int) -> list[NeighbourReason]:
    """The log-odds of a user's links are shared out in proportion to the messages that came over them."""
    subject, names = community.subjects[name], community.table.names
    field = subject.fields[voter]
    _, neighbours, ties = community.graph.pairs(np.array([user]), community.is_user)
    messages = messages_to(user, neighbours, field.strength[ties], field.beliefs)
    shares = messages * ratio(abs(field.log_odds[user]), abs(field.beliefs.heard[user]))
    return [
        NeighbourReason(
            user=names.texts[neighbours[place]],
            outgoing=_types(ties[place]),
            incoming=_types(ties[place] >> TYPES),
            positive=round(float(subject.positive[neighbours[place]]), 4),
            labelled=bool(subject.evidence.label[neighbours[place]]),
            log_odds=round(float(shares[place]), 3),
        )
        for place in np.lexsort((names.hashes[neighbours], -np.abs(shares)))[:most]
    ]


def _types(bits: int) -> list[LinkType]:
    return [name for place, name in enumerate(LINK_TYPES) if bits >> place & 1]
