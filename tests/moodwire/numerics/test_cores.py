import threading
import time

import pytest

from moodwire import PostModel, QAModel
from moodwire.numerics import cores, sparse
from moodwire.qa import chain
from moodwire.topics import gibbs


@pytest.fixture
def with_cores(monkeypatch):
    """Has work spread as if the machine had that many cores."""

    def pretend(count):
        monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: range(count), raising=False)
        cores.use_cores(None)

    yield pretend
    cores.use_cores(None)


def test_parts_run_at_once_and_come_back_in_order(with_cores):
    with_cores(3)
    together = threading.Barrier(3, timeout=60)
    assert cores.on_all_cores(lambda part: (together.wait(), part)[1], "abc") == ["a", "b", "c"]


def test_parts_with_parts_of_their_own_never_wait_for_a_thread(with_cores):
    with_cores(2)
    sums = cores.on_all_cores(lambda count: sum(cores.on_all_cores(abs, range(count))), range(20))
    assert sums == [sum(range(count)) for count in range(20)]


def test_a_limit_of_one_core_starts_no_thread(with_cores):
    with_cores(4)
    cores.use_cores(1)
    assert set(cores.on_all_cores(lambda _: threading.get_ident(), range(50))) == {threading.get_ident()}


def test_the_other_parts_stop_when_the_caller_is_interrupted(with_cores):
    with_cores(2)
    begun, stopped = threading.Event(), threading.Event()

    def endless_but_for_the_caller(_):
        if threading.current_thread() is threading.main_thread():
            begun.wait(60)
            raise KeyboardInterrupt
        begun.set()
        try:
            while True:
                cores.on_all_cores(time.sleep, [0.01])
        finally:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        cores.on_all_cores(endless_but_for_the_caller, "ab")
    assert stopped.wait(60)


def test_an_error_in_any_part_is_raised_and_costs_no_core(with_cores):
    with_cores(3)
    for _ in range(20):
        with pytest.raises(ZeroDivisionError):
            cores.on_all_cores(lambda part: 1 / part, [3, 2, 1, 0, 1, 2])
    time.sleep(0.5)
    together = threading.Barrier(3, timeout=60)
    assert sorted(cores.on_all_cores(lambda _: together.wait(), "abc")) == [0, 1, 2]


def test_a_seed_gives_one_model_on_any_number_of_cores(with_cores, monkeypatch):
    for module, name in ((gibbs, "_BITERMS_FOR_FOUR_GROUPS"), (sparse, "_WORTH_A_CORE"), (chain, "_PART")):
        monkeypatch.setattr(module, name, 200)
    things, words = (
        ["battery", "screen", "speaker", "cable", "charger", "handle", "lid"],
        ("awful", "plain", "lovely"),
    )
    labels = []
    for number in range(400):
        text = (
            f"{things[number % 7]} seems {words[number % 3]} beside {things[number % 5]} model{number % 11}"
        )
        sentiment = ("negative", "neutral", "positive")[number % 3]
        labels.append({"id": number, "text": text, "sentiment": sentiment, "emotions": words[number % 3]})
    keywords = [{"start": 0, "end": 3}]
    pairs = [{**label, "text": None, "answer": label["text"], "keywords": keywords} for label in labels]

    def versions(count):
        with_cores(count)
        posts = PostModel.train(labels, sweeps=10)
        adapted = PostModel.train(labels[:200], base=posts, sweeps=10)
        qa = QAModel.train(pairs, trainer="lbfgs+swarm", swarm_size=6, swarm_steps=2)
        return posts.version, adapted.version, qa.version

    assert versions(1) == versions(2) == versions(5)
