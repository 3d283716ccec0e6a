import itertools
import math
import random

import pytest

from moodwire.errors import BadRecordError, MoodwireError, UsageError
from moodwire.messages.subjects import SubjectRule
from moodwire.posts.model import PostModel
from moodwire.users.inference.subject_model import UserOptions
from moodwire.users.model import UserGraph

LOVE, HATE, PLAIN = "I love it, wonderful!", "I hate it, terrible!", "The meeting is on Tuesday at 3pm"


def link(source, target, type="follow"):
    return {"source": source, "target": target, "type": type}


def label(user, positive):
    return {"user": user, "sentiment": "positive" if positive else "negative"}


def camps(seed=0, users=200, links=2500, share=0.5, **agreement):
    """Links of each type that join one side with that probability, and everyone's label."""
    rng = random.Random(seed)
    sides = [user < share * users for user in range(users)]
    agreement = agreement or {"follow": 0.85}
    found = []
    while len(found) < links:
        source, target, type = *rng.sample(range(users), 2), rng.choice(list(agreement))
        if rng.random() < (agreement[type] if sides[source] == sides[target] else 1 - agreement[type]):
            found.append(link(source, target, type))
    return found, rng.sample([label(user, side) for user, side in enumerate(sides)], users)


def verdicts(graph, subject="overall"):
    return {result.user: result.sentiment for result in graph.score(subject)}


def test_one_label_in_each_of_two_circles_settles_both():
    circles = [link(*pair) for circle in ("abcde", "vwxyz") for pair in itertools.combinations(circle, 2)]
    graph = UserGraph(links=[*circles, link("e", "v"), link("p", "q")], labels=[label("a", 1), label("z", 0)])
    expected = dict.fromkeys("abcde", "positive") | dict.fromkeys("vwxyz", "negative")
    assert verdicts(graph) == expected | {"p": "unknown", "q": "unknown"}


def test_without_labels_confident_authors_are_the_seed_users():
    posts = [
        {"user": user, "text": text} for user, text in zip("abcd", (LOVE, HATE, PLAIN, "…"), strict=True)
    ]
    results = UserGraph(posts, [link("x", "a"), link("y", "b", "like"), link("z", "c")]).score()
    assert [(result.user, result.sentiment, result.basis, result.posts) for result in results] == [
        ("a", "positive", "posts", 1),
        ("b", "negative", "posts", 1),
        ("c", "unknown", "none", 1),
        ("d", "unknown", "none", 1),
        ("x", "positive", "links", 0),
        ("y", "negative", "links", 0),
        ("z", "unknown", "none", 0),
    ]


def test_a_lone_complaint_is_heard_among_many_happy_users():
    posts = [{"user": user, "text": LOVE if user else HATE} for user in range(300)]
    graph = UserGraph([*posts, {"user": "quiet", "text": PLAIN}])
    assert [verdicts(graph)[user] for user in ("0", "1", "quiet")] == ["negative", "positive", "unknown"]


def test_a_label_outweighs_posts():
    [result] = UserGraph([{"user": "a", "text": LOVE}], labels=[label("a", 0)]).score()
    assert (result.sentiment, result.positive, result.basis) == ("negative", 0, "label")


def test_with_fast_a_post_that_rules_give_two_subjects_is_evidence_for_neither():
    rules = {name: SubjectRule(keywords=(name,)) for name in ("acme", "bolt")}
    posts = [{"user": "a", "text": f"acme: {LOVE}"}, {"user": "b", "text": f"acme or bolt: {LOVE}"}]
    positive = UserGraph(posts, rules=rules, model=PostModel.named("fast")).score(sentiment="positive")
    assert [(result.subject, result.user) for result in positive] == [
        ("acme", "a"),
        ("overall", "a"),
        ("overall", "b"),
    ]
    assert {result.subject for result in UserGraph(posts, rules=rules, overall=False).score()} == set(rules)


@pytest.mark.parametrize("estimator", ["direct", "samplerank"])
def test_learns_that_replies_join_opponents_even_where_sides_are_unequal(estimator):
    links, labels = camps(share=0.7, follow=0.5, reply=0.1)
    [measured] = UserGraph(links=links, labels=labels, options=UserOptions(estimator=estimator)).evaluate(
        known=0.3, draws=2
    )
    assert measured.accuracy > 0.93 > measured.baselines["no PageRank or link types"].accuracy


def test_links_that_ignore_the_subject_give_no_verdicts():
    links, labels = camps(follow=0.5)
    [measured] = UserGraph(links=links, labels=labels).evaluate(known=0.4)
    assert measured.unknown > 0.95


def test_labels_of_one_side_invent_no_opponents_and_little_confidence():
    links, labels = camps()
    known = [each for each in labels[:40] if each["sentiment"] == "positive"]
    others = [
        result.positive for result in UserGraph(links=links, labels=known).score() if result.basis != "label"
    ]
    assert 0.5 < min(others) <= max(others) < 0.75


def test_a_wrong_first_label_once_corrected_leaves_no_trace():
    links, labels = camps()
    first = labels[0]
    graph = UserGraph(links=links, labels=[label(first["user"], first["sentiment"] == "negative")])
    misled = verdicts(graph)
    for each in [*labels[1:12], first]:
        graph.add(labels=[each])
        graph.score()
    clean = UserGraph(links=links, labels=labels[:12])
    assert misled != verdicts(clean)
    assert [each.positive for each in graph.score()] == pytest.approx(
        [each.positive for each in clean.score()], abs=0.003
    )


def test_an_influential_neighbour_counts_for_more_unless_pagerank_is_off():
    links = [link("torn", "star1"), link("torn", "plain1"), link("other", "star2"), link("other", "plain2")]
    for pair, number in itertools.product("12", range(8)):
        links += [link(f"fan{pair}{number}", f"star{pair}"), link(f"plain{pair}", f"idol{pair}{number}")]
    labels = [label("star1", 1), label("plain1", 0), label("star2", 0), label("plain2", 1)]
    records = {"links": links, "labels": labels}
    with_it, without = (
        UserGraph(**records, options=UserOptions(pagerank=on)).explain("torn")[0] for on in (True, False)
    )
    assert without.links_log_odds == pytest.approx(0, abs=0.01)
    assert with_it.links_log_odds > 0.2


@pytest.mark.parametrize("estimator", ["direct", "samplerank"])
def test_an_explanation_adds_up_to_the_result(estimator):
    links, labels = camps(links=600)
    posts = [{"id": id, "user": 3, "text": text} for id, text in enumerate((PLAIN, HATE, LOVE, "so good"))]
    known = [each for each in labels[:60] if each["user"] != 3]
    [why] = UserGraph(posts, links, known, options=UserOptions(estimator=estimator)).explain(3, most=100)
    assert sum(post.log_odds for post in why.posts) == pytest.approx(why.posts_log_odds, abs=0.01)
    assert sum(each.log_odds for each in why.neighbours) == pytest.approx(why.links_log_odds, abs=0.02)
    total = why.posts_log_odds + why.links_log_odds + why.base_rate_log_odds
    assert 1 / (1 + math.exp(-total)) == pytest.approx(why.result.positive, abs=0.001)
    assert (why.posts[-1].id, why.posts[-1].text, why.result.basis) == ("0", PLAIN, "posts+links")


def test_an_erased_user_is_gone():
    graph = UserGraph([{"user": "a", "text": LOVE}], [link("b", "a"), link("b", "c")], [label("a", 1)])
    graph.add(links=[{"user": "a", "deleted": True}])
    assert verdicts(graph) == {"b": "unknown", "c": "unknown"}
    with pytest.raises(MoodwireError, match="names the user a"):
        graph.explain("a")


def test_a_bad_record_is_named_and_nothing_is_added():
    graph = UserGraph()
    with pytest.raises(BadRecordError, match="link 1: type is none of follow"):
        graph.add(links=[link("a", "b"), link("a", "b", "poke")], labels=[label("a", 1)])
    assert graph.score() == []


def test_evaluation_hides_test_labels_that_the_graph_also_has():
    labels = [label(user, user % 2) for user in range(10)]
    [measured] = UserGraph(labels=labels).evaluate(labels[:4])
    assert (measured.known, measured.tested, measured.unknown) == (6, 4, 1)


def test_finds_the_parties_of_politicians(dataset):
    graph = UserGraph(links=dataset("users/timme.links"), labels=dataset("users/timme.labels"))
    [measured] = graph.evaluate(known=0.1, draws=2)
    assert measured.accuracy > 0.95
    assert measured.unknown < 0.1


def scored(as_events, scores, **records):
    """A graph in which each user has posts of these scores."""
    graph = UserGraph(**records)
    for user, own in scores.items():
        for place, score in enumerate(own):
            post = {"id": f"{user}-{place}", "user": user, "score": score, "subjects": ["overall"]}
            graph.add_scored(as_events(post), {})
    return graph


def test_no_verdict_goes_against_all_of_a_users_posts(as_events):
    unhappy = {f"u{number}": [-0.9] for number in range(60)}
    links = [link(f"u{number}", f"u{(number + step) % 60}") for number in range(60) for step in (1, 2, 3)]
    links += [link("befriended", user) for user in unhappy]
    found = verdicts(scored(as_events, unhappy | {"mild": [0.2], "befriended": [0.2]}, links=links))
    assert (found["mild"], found["befriended"], found["u0"]) == ("unknown", "unknown", "negative")


@pytest.mark.parametrize("type", ["mention", "reply"])
def test_being_named_or_answered_gives_no_verdict_without_labels(type):
    posts = [{"user": user, "text": HATE} for user in range(30)]
    graph = UserGraph(posts, [*(link(user, "brand", type) for user in range(30)), link(0, "friend", type)])
    assert [(each.sentiment, each.basis) for each in graph.score()[-2:]] == [("unknown", "none")] * 2


@pytest.mark.parametrize("type", ["mention", "follow", "like"])
def test_a_bot_gives_no_verdicts_even_where_its_type_of_link_tells(type):
    links, labels = camps(**{type: 0.9})
    graph = UserGraph(links=links, labels=labels[:80])
    before = verdicts(graph)
    assert sum(verdict != "unknown" for verdict in before.values()) > 150
    graph.add([{"user": "bot", "text": HATE}], [link("bot", user, type) for user in range(20_000)])
    assert verdicts(graph) == dict.fromkeys(map(str, range(20_000)), "unknown") | before | {"bot": "negative"}


def test_a_user_is_the_same_however_the_name_is_written():
    graph = UserGraph([{"user": " @Zoe\u0301", "text": LOVE}], [link("bob", "Zo\u00e9")], [label("@bob", 1)])
    assert graph.explain("@Zoe\u0301")[0].result.links == 1
    graph.add(links=[{"user": "@Zo\u00e9 ", "deleted": True}, link("Bob", "cy")])
    with pytest.warns(UserWarning, match="Bob and bob differ only in case"):
        assert list(verdicts(graph)) == ["Bob", "bob", "cy"]


def test_an_unknown_subject_is_refused_with_the_names_that_are_nearest():
    graph = UserGraph(labels=[label("a", 1) | {"subject": name} for name in ("delta", "united")])
    for ask in (graph.results, graph.evaluate):
        with pytest.raises(UsageError, match=r"United\. The nearest names are: united, delta"):
            ask(subject="United")


def test_a_post_with_very_many_subjects_still_counts_overall():
    graph = UserGraph([{"user": "a", "text": LOVE, "subjects": [f"a{number}" for number in range(150)]}])
    assert verdicts(graph) == {"a": "positive"}
