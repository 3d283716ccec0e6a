import random

import pytest

from benchmarks.formats.shapes import SHAPES, Said, stackexchange
from moodwire.ingest.joins import Join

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
        whole.translate.survey(whole.batch(messages))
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


def test_what_is_overheard_is_joined_but_not_answered(stream):
    pairs = stream("qa", format="stackexchange")
    pairs.translate.overhear(pairs.batch([stackexchange(ANSWER)]))
    assert pairs.feed(stackexchange(QUESTION)).pairs == {"11": ("Is it loud?", "No.")}


def test_the_window_ends_a_wait(stream):
    pairs = stream("qa", Join(window=60), format="stackexchange").feed(stackexchange(ANSWER))
    pairs.feed({"items": []}, later=61).feed(stackexchange(QUESTION))
    assert pairs.pairs == {"11": ("", "No.")}
    assert pairs.feed({"items": []}, later=61).translate.join.size == 0


def test_beyond_its_memory_a_join_forgets_the_oldest(stream):
    pairs = stream("qa", Join(memory=20_000), format="stackexchange")
    for number in range(100, 400):
        pairs.feed(stackexchange(QUESTION._replace(id=number)))
        assert pairs.translate.join.size <= 20_000
    pairs.feed(*(stackexchange(Said(id - 90, 2, "No.", QUESTION._replace(id=id))) for id in (100, 399)))
    assert pairs.pairs == {"10": ("", "No."), "309": ("Is it loud?", "No.")}
    assert pairs.translate.join.evicted > 200
