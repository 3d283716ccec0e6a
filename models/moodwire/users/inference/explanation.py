"""Which posts and which neighbours made a user's verdict."""

from datetime import UTC, datetime

import msgspec
import numpy as np

from moodwire.messages.links import LINK_TYPES, LinkType
from moodwire.messages.users import UserResult
from moodwire.numerics.measures import ratio
from moodwire.users.inference import calibration
from moodwire.users.inference.community import Community
from moodwire.users.inference.factor_graph import FactorGraph
from moodwire.users.inference.graph import TYPE_COUNT
from moodwire.users.inference.propagation import messages_to
from moodwire.users.inference.subject_model import Solution
from moodwire.users.table.events import FULL_SCORE, EventKind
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

    `base_rate_log_odds` includes whatever keeps a verdict from going against the user's own evidence.
    `posts` and `neighbours` are those that weigh most.
    """

    result: UserResult
    posts_log_odds: float
    links_log_odds: float
    base_rate_log_odds: float
    posts: list[PostReason]
    neighbours: list[NeighbourReason]


def explain(community: Community, name: str, user: int, quotes: Quotes, most: int) -> Explanation:
    solution = community.solution(name)
    [result] = community.results(name, np.array([user]), datetime.now(UTC))
    # A user whom the evidence does not reach is like the one at place 0, which names no one.
    place = int(np.argmax(solution.subgraph.users == user))
    votes = [float(each[place]) for each in solution.votes()]
    median = int(np.argsort(votes)[len(votes) // 2])
    factor_graph = solution.factor_graphs[median]
    from_posts, from_links = float(solution.evidence.from_posts[place]), float(factor_graph.log_odds[place])
    return Explanation(
        result,
        posts_log_odds=round(from_posts, 3),
        links_log_odds=round(from_links, 3),
        base_rate_log_odds=round(votes[median] - from_posts - from_links, 3),
        posts=_posts(community, name, user, quotes)[:most],
        neighbours=_neighbours(community, name, solution, factor_graph, place, most),
    )


def _posts(community: Community, name: str, user: int, quotes: Quotes) -> list[PostReason]:
    table = community.table
    places = table.evidence_of(np.arange(table.names.capacity) == user)
    places = places[table.rows["kind"][places] == EventKind.POST]
    found = community.ranking.chosen[name].rows_among(table, places, table.rows["target"][places])
    rows, scores = table.rows[found.places], found.scores / FULL_SCORE
    worth = community.subjects[name].evidence.post_weight * calibration.post_discount(
        np.count_nonzero(scores)
    )
    log_odds = worth * calibration.post_log_odds(scores)
    reasons = []
    for at in np.lexsort((rows["key"], -rows["time"], -np.abs(scores))):
        key, version = rows[at][["key", "time"]].item()
        id, text = quotes.get((key, version), (None, None))
        time = datetime.fromtimestamp(version, UTC)
        reasons.append(PostReason(id, text, time, float(scores[at]), round(float(log_odds[at]), 3)))
    return reasons


def _neighbours(
    community: Community, name: str, solution: Solution, factor_graph: FactorGraph, place: int, most: int
) -> list[NeighbourReason]:
    """The log-odds of a user's links are shared out in proportion to the messages that came over them."""
    graph, beliefs = solution.subgraph, factor_graph.beliefs
    _, neighbours, types = graph.adjacency.edges(np.array([place]), graph.degree > 0)
    messages = messages_to(place, neighbours, factor_graph.strength[types], beliefs)
    shares = messages * ratio(abs(factor_graph.log_odds[place]), abs(beliefs.incoming[place]))
    users = graph.users[neighbours]
    positive = community.subjects[name].positive_of(users)
    return [
        NeighbourReason(
            user=community.table.names.texts[users[at]],
            outgoing=_link_types(types[at]),
            incoming=_link_types(types[at] >> TYPE_COUNT),
            positive=round(float(positive[at]), 4),
            labelled=bool(solution.evidence.label[neighbours[at]]),
            log_odds=round(float(shares[at]), 3),
        )
        for at in np.lexsort((graph.hashes[neighbours], -np.abs(shares)))[:most]
        if factor_graph.strength[types[at]]
    ]


def _link_types(bits: int) -> list[LinkType]:
    return [name for place, name in enumerate(LINK_TYPES) if bits >> place & 1]
