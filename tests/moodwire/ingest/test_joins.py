import random
import re

import pytest

from benchmarks.formats.shapes import SHAPES, Said, stackexchange
from moodwire.ingest.joins import Join
from moodwire.ingest.version_table import user_keys

QUESTION = Said(10, 1, "Is it loud?")
ANSWER = Said(11, 2, "No.", QUESTION)


@pytest.mark.parametrize("name", ["stackexchange", "discourse"])
def test_in_any_order_and_any_batches_the_last_pairs_are_those_of_the_whole_file(stream, name):
    draw = random.Random(0)
    questions = [Said(10 * n, n, f"Question {n}?") for n in range(1, 30)]
    answers = [Said(each.id + n, 50 + n, f"Answer {n}.", each) for each in questions for n in (1, 2)]
    messages = [SHAPES[name].write(said) for said in questions[5:] + answers]
    expected = {
        str(each.id): (each.parent.text if each.parent.id > 50 else "", each.text) for each in answers
    }
    for _ in range(5):
        draw.shuffle(messages)
        whole, worker, size = stream("qa", format=name), stream("qa", format=name), draw.randrange(1, 9)
        whole.translate.learn_ahead(whole.batch(messages))
        for start in range(0, len(messages), size):
            whole.feed(*messages[start : start + size])
            worker.feed(*messages[start : start + size])
        assert worker.pairs == whole.pairs == expected
        assert len(whole.entries) == len(answers)


def test_an_answer_that_was_deleted_does_not_come_back_with_its_question(stream):
    pairs = stream("qa", format="stackexchange").feed(stackexchange(ANSWER))
    assert pairs.feed({"answer_id": 11, "deleted": True}).feed(stackexchange(QUESTION)).pairs == {}


def test_a_question_that_cannot_be_read_costs_its_answer_nothing(stream):
    pairs = stream("qa", format="stackexchange")
    pairs.feed(stackexchange(QUESTION) | {"body": "<b>" * 300}, stackexchange(ANSWER))
    assert (pairs.pairs, [place for place, _ in pairs.refusals]) == ({"11": ("", "No.")}, [0])


def test_what_is_observed_is_joined_but_not_answered(stream):
    pairs = stream("qa", format="stackexchange")
    pairs.translate.observe(pairs.batch([stackexchange(ANSWER)]))
    assert pairs.feed(stackexchange(QUESTION)).pairs == {"11": ("Is it loud?", "No.")}


def test_the_window_ends_a_wait(stream):
    now = 0
    pairs = stream("qa", Join(window=60, clock=lambda: now), format="stackexchange").feed(
        stackexchange(ANSWER)
    )
    now = 61
    pairs.feed({"items": []}).feed(stackexchange(QUESTION))
    assert pairs.pairs == {"11": ("", "No.")}
    now = 122
    assert pairs.feed({"items": []}).translate.join.size == 0


def test_one_message_with_a_wild_timestamp_does_not_empty_a_join(stream):
    pairs = stream("qa", Join(window=60), format="stackexchange").feed(stackexchange(QUESTION))
    pairs.feed(stackexchange(QUESTION._replace(id=20)), later=80_000)
    assert pairs.feed(stackexchange(ANSWER), later=-80_000).pairs == {"11": ("Is it loud?", "No.")}


def test_a_link_whose_parent_never_comes_is_counted_by_its_own_worker_alone(stream):
    now = 0
    ours, theirs = (stream("links", Join(60, clock=lambda: now), format="stackexchange") for _ in range(2))
    messages = stackexchange(ANSWER), stackexchange(Said(21, 2, "Yes.", QUESTION._replace(id=20)))
    ours.feed(*messages).feed(stackexchange(QUESTION))
    theirs.translate.observe(theirs.batch(messages))
    now = 61
    assert [each.feed({"items": []}).translate.join.unjoined for each in (ours, theirs)] == [1, 0]


def held(join):
    return repr(vars(join))


@pytest.mark.parametrize("kind", ["links", "qa"])
def test_a_join_keeps_nothing_of_a_deleted_post_even_if_it_comes_again(stream, kind):
    question = stackexchange(QUESTION._replace(user=4242))
    read = stream(kind, format="stackexchange").feed(question)
    assert "4242" in held(read.translate.join)
    read.feed({"question_id": 10, "deleted": True}).feed(question).feed(stackexchange(ANSWER))
    assert not re.search(r"user=4242|loud", held(read.translate.join))
    assert read.links == [] if kind == "links" else read.pairs == {"11": ("", "No.")}


@pytest.mark.parametrize("kind", ["links", "qa"])
def test_a_join_gives_and_keeps_nothing_of_an_erased_user(stream, kind):
    write, join = SHAPES["discourse"].write, Join()
    orphan = Said(31, 1, "My secret.", QUESTION._replace(id=30))
    read = stream(kind, join, format="discourse").feed(write(QUESTION), write(orphan))
    join.erase(user_keys(["user1"]).tolist(), [QUESTION.seconds + 100])
    read.feed(write(ANSWER))
    assert read.links == [] if kind == "links" else read.pairs["11"] == ("", "No.")
    assert "user1" in held(join)
    join.purge()
    assert not re.search("user1|loud|secret", held(join))


def test_an_erasure_in_the_source_itself_reaches_the_join_at_once(stream):
    write, closed = SHAPES["discourse"].write, {"event": "user_destroyed", "user": {"username": "user1"}}
    links = stream("links", format="discourse").feed(write(QUESTION)).feed(closed, write(ANSWER))
    assert (links.links, links.erased) == ([], ["user1"])


def test_beyond_its_memory_a_join_forgets_the_oldest(stream):
    pairs = stream("qa", Join(memory=20_000), format="stackexchange")
    for number in range(100, 400):
        pairs.feed(stackexchange(QUESTION._replace(id=number)))
        assert pairs.translate.join.size <= 20_000
    pairs.feed(*(stackexchange(Said(id - 90, 2, "No.", QUESTION._replace(id=id))) for id in (100, 399)))
    assert pairs.pairs == {"10": ("", "No."), "309": ("Is it loud?", "No.")}
    assert pairs.translate.join.evicted > 200
