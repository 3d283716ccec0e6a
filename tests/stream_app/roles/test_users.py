"""The users role on real Kafka. `moodwire users` on the same events is the judge."""

import asyncio
import base64
import json
import random
import signal
import time
from pathlib import Path

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewPartitions, NewTopic

from moodwire.ingest.reading import from_python
from moodwire.messages.links import LINK_TYPES
from moodwire.messages.posts import Post
from moodwire.users.table.events import post_events
from moodwire.users.table.segments import pack

TEXTS = (
    ("this is terrible, I hate it", "awful, so disappointed", "not good at all", "the shop opens at nine"),
    ("this is wonderful, I love it", "brilliant, thank you", "pretty good", "the shop opens at nine"),
)
START = int(time.time()) - 10_000


def community(seed=0, users=300, count=3000):
    """Events in the order of their times, each after the name of its input. Even users are negative."""
    rng, events = random.Random(seed), []
    for number in range(count):
        user, roll = rng.randrange(users), rng.random()
        side = (user + (rng.random() < 0.1)) % 2
        record = {"time": START + number, "deleted": rng.random() < 0.05}
        if roll < 0.75:
            other = rng.randrange(users // 2) * 2 + side
            link = {"source": f"u{user}", "target": f"u{other}", "type": rng.choice(LINK_TYPES)}
            events.append(("links", record | link))
        elif roll < 0.98:
            post = {"id": rng.randrange(count // 4), "user": f"u{user // 4 * 2 + user % 2}"}
            post |= {"text": rng.choice(TEXTS[side]), "subjects": [rng.choice(["acme", "bolt", "core"])]}
            events.append(("posts", record | post))
        elif roll < 0.998:
            label = {"user": f"u{user}", "subject": "acme", "sentiment": ("negative", "positive")[side]}
            events.append(("labels", record | label))
        else:
            events.append(("links", record | {"user": f"u{user}", "deleted": True}))
    return events


def produce(kafka, events):
    for kind in ("labels", "links", "posts"):
        kafka.produce(kind, [record for name, record in events if name == kind])


def published(kafka):
    latest = {each.key: each.value for each in kafka.read("user-sentiment") if each.key != b"?"}
    return {tuple(json.loads(key)): json.loads(value) for key, value in latest.items() if value}


def stored(kafka):
    """The table's live segments, in all partitions."""
    latest = {(each.partition, each.key): each.value for each in kafka.read("user-table")}
    return b"".join(filter(None, latest.values()))


def users(kafka, subject="overall"):
    return {user for about, user in published(kafka) if about == subject}


def produce_at(kafka, ending, value, seconds_ahead):
    async def send():
        async with AIOKafkaProducer(bootstrap_servers=kafka.address) as producer:
            timestamp = int((time.time() + seconds_ahead) * 1000)
            await producer.send_and_wait(
                kafka.name(ending), json.dumps(value).encode(), timestamp_ms=timestamp
            )

    asyncio.run(send())


def praise(user, **fields):
    return {"id": f"by-{user}", "user": user, "text": "this is wonderful, I love it", **fields}


def sentiments(kafka):
    return {key: result["sentiment"] for key, result in published(kafka).items()}


def differences(found, expected):
    """Probabilities must be within 0.02, and verdicts the same outside that margin."""
    wrong = [found[key] for key in found.keys() - expected.keys()]
    for key, result in expected.items():
        low, high = (result["positive"] + margin for margin in (-0.02, 0.02))
        if key not in found:
            wrong += [result] * (low > 0.6 or high < 0.4)
        elif not low <= found[key]["positive"] <= high:
            wrong.append(found[key])
    return wrong


@pytest.fixture
def ends_as_the_files_do(kafka, cli, tmp_path):
    def check(events):
        arguments = []
        for kind in ("posts", "links", "labels"):
            lines = [json.dumps(record) for name, record in events if name == kind]
            (tmp_path / kind).write_text("\n".join(lines))
            arguments += [f"--{kind}", tmp_path / kind]
        results = map(json.loads, cli("users", *arguments, check=True).stdout.splitlines())
        expected = {(result["subject"], result["user"]): result for result in results}
        assert sum(result["sentiment"] != "unknown" for result in expected.values()) > 500
        kafka.wait(lambda: not differences(published(kafka), expected))

    return check


def test_one_worker_ends_with_the_results_of_the_file_command(kafka, ends_as_the_files_do):
    events = community()
    worker = kafka.worker("posts,users", users_interval=0.1)
    late_and_repeated = random.Random(0).sample(events * 2, 2 * len(events))
    for start in range(0, len(late_and_repeated), 600):
        produce(kafka, late_and_repeated[start : start + 600])
    ends_as_the_files_do(events)

    def live_is_what_is_published():
        live = map(json.loads, kafka.cli("users", "--live").stdout.splitlines())
        return {(result["subject"], result["user"]): result for result in live} == published(kafka)

    kafka.wait(live_is_what_is_published)
    metrics = worker.metrics()
    assert (
        metrics.total("moodwire_users") == metrics.total("moodwire_users_by_sentiment", subject="acme") > 290
    )
    assert 1500 < metrics.total("moodwire_user_links") < metrics.total("moodwire_user_table_events")
    assert (
        metrics.total("moodwire_bp_seconds_count")
        > 0
        == metrics.total("moodwire_bp_convergence_failures_total")
    )


def test_two_workers_share_the_subjects_and_one_takes_over(kafka, ends_as_the_files_do):
    events, settings = community(1), {"users_partitions": 4, "users_interval": 0.2}
    first = kafka.worker("posts,users", **settings)
    produce(kafka, events[:1000])
    second = kafka.worker("posts,users", **settings)
    produce(kafka, events[1000:2500])
    ends_as_the_files_do(events[:2500])

    def subjects_are_shared():
        held = [
            set(worker.metrics().by("subject", "moodwire_users_by_sentiment")) for worker in (first, second)
        ]
        return sorted([*held[0], *held[1]]) == ["acme", "bolt", "core", "overall"] and all(held)

    kafka.wait(subjects_are_shared)
    first.process.terminate()
    produce(kafka, events[2500:])
    ends_as_the_files_do(events)


def test_a_worker_killed_mid_stream_is_made_good_from_kafka_alone(kafka, ends_as_the_files_do, tmp_path):
    events = community(2)
    worker = kafka.worker("posts,users", users_interval=0.1)
    produce(kafka, events[:1500])
    kafka.read("user-sentiment", 100)
    produce(kafka, events[1500:2200])
    worker.process.kill()
    produce(kafka, events[2200:])
    # What the old owner published may be wrong by now in any way.
    stale = {"positive": 0.9}
    kafka.produce("user-sentiment", [stale, stale, b"?"], [b'["acme","gone"]', b'["old","u1"]', b"?"])
    kafka.worker("posts,users", data_dir=tmp_path / "empty")
    kafka.wait(
        lambda: sum(each.value is None and b"gone" in each.key for each in kafka.read("user-sentiment"))
    )
    ends_as_the_files_do(events)


def test_results_follow_labels_and_links_and_bad_ones_are_dead_letters(kafka):
    worker = kafka.worker("users", users_interval=0.1)
    follow = {"source": "bob", "target": "ada", "type": "follow"}
    label = {"user": "ada", "subject": "acme", "sentiment": "positive"}
    kafka.produce(
        "links", [b"{", follow | {"type": "poke"}, {"source": "x"}, follow | {"target": "bob"}, follow]
    )
    kafka.produce(
        "labels", [label | {"sentiment": "fine"}, {"text": "so good", "sentiment": ["positive"]}, label]
    )
    kafka.wait(lambda: sentiments(kafka) == {("acme", "ada"): "positive", ("acme", "bob"): "positive"})
    causes = [
        dict(each.headers)["__connect.errors.exception.message"] for each in kafka.read("dead-letters", 4)
    ]
    assert len(causes) == 4
    assert {b"target is missing", b"a user's sentiment is positive or negative"} < set(causes)

    kafka.produce("labels", [label | {"sentiment": "negative"}])
    kafka.wait(lambda: sentiments(kafka) == {("acme", "ada"): "negative", ("acme", "bob"): "negative"})
    explanation = json.loads(kafka.cli("users", "--live", "--explain", "bob", "--json").stdout)
    assert [each["user"] for each in explanation["neighbours"]] == ["ada"]

    # As a former owner would, on waking from a freeze.
    kafka.produce(
        "user-sentiment",
        [published(kafka)["acme", "bob"] | {"positive": 0.9, "sentiment": "positive"}],
        [b'["acme","bob"]'],
    )
    kafka.wait(lambda: sentiments(kafka)["acme", "bob"] == "negative")

    kafka.produce("links", [follow | {"deleted": True}])
    kafka.wait(lambda: sentiments(kafka) == {("acme", "ada"): "negative"})
    count = len(kafka.read("user-sentiment"))
    worker.process.send_signal(signal.SIGTERM)
    assert worker.process.wait() == 0
    kafka.worker("users")
    assert len(kafka.read("user-sentiment")) == count


def test_an_erased_user_leaves_the_results_and_the_stored_table(kafka):
    worker = kafka.worker("users", users_interval=0.1, users_max_events=4)
    kafka.produce("labels", [{"user": user, "sentiment": "positive"} for user in ("forget-me", "keep-me")])
    kafka.produce("links", [{"source": "a", "target": "b", "type": "like", "id": id} for id in range(9)])
    kafka.wait(lambda: len(published(kafka)) == 2)
    assert b"forget-me" in stored(kafka)
    kafka.produce("links", [{"user": "forget-me", "deleted": True}])
    kafka.wait(
        lambda: list(published(kafka)) == [("overall", "keep-me")] and b"forget-me" not in stored(kafka)
    )
    assert "because of MOODWIRE_USERS_MAX_EVENTS" in worker.log
    assert worker.metrics().total("moodwire_user_table_dropped_events_total", cause="cap") > 0
    assert (
        json.loads(kafka.cli("users", "--live", "--explain", "keep-me", "--json").stdout)["result"][
            "positive"
        ]
        == 1
    )


def test_posts_wait_outside_the_table_for_a_users_role_that_comes_later(kafka):
    kafka.worker("posts")
    kafka.produce("posts", [{"user": "ada", "text": "this is wonderful, I love it"}])
    kafka.read("user-evidence", 1)
    assert kafka.read("user-table") == []
    kafka.worker("users", start_from="latest")
    kafka.wait(lambda: sentiments(kafka) == {("overall", "ada"): "positive"})


def test_fast_clocks_do_not_outlast_a_deletion_or_an_erasure(kafka):
    kafka.worker("posts,users", users_interval=0.1)
    kafka.produce("posts", [praise("minute", time=time.time() + 60), praise("hour", time=time.time() + 3600)])
    kafka.produce("posts", [praise("stays")])
    produce_at(kafka, "posts", praise("producer"), 3000)
    kafka.wait(lambda: len(users(kafka)) == 4)
    kafka.produce("posts", [None], [b"by-minute"])
    kafka.produce("links", [{"user": user, "deleted": True} for user in ("@hour", "producer")])
    kafka.wait(lambda: users(kafka) == {"stays"})


def test_no_name_stays_after_deletions_and_an_erasure_nor_after_a_replay(kafka):
    worker = kafka.worker("posts,users", users_interval=0.1)
    kafka.produce("posts", [praise("forget-me"), praise("keep-me")])
    kafka.wait(lambda: len(users(kafka)) == 2)
    kafka.produce("posts", [None], [b"by-forget-me"])
    kafka.wait(lambda: users(kafka) == {"keep-me"})
    assert b"forget-me" in stored(kafka)
    kafka.produce("links", [{"user": "forget-me", "deleted": True}])
    kafka.wait(lambda: b"forget-me" not in stored(kafka))

    kafka.produce("user-evidence", [kafka.read("user-evidence")[0].value])
    kafka.produce("posts", [praise("marker")])
    kafka.wait(lambda: "marker" in users(kafka) and b"forget-me" not in stored(kafka))
    assert users(kafka) == {"keep-me", "marker"}
    assert "forget-me" not in worker.log


def test_a_deletion_does_not_end_a_backfill_and_a_misspelled_subject_is_refused(kafka):
    worker = kafka.worker("posts,users", users_interval=0.1)
    old = {"time": time.time() - 90 * 86_400, "subjects": ["united"]}
    kafka.produce("posts", [praise(user, **old) for user in ("ada", "Ada", "bob")])
    kafka.wait(lambda: len(users(kafka)) == 3)
    refused = kafka.cli("users", "--live", "--subject", "United")
    kafka.produce("posts", [None], [b"by-bob"])
    kafka.wait(lambda: "bob" not in users(kafka))
    assert users(kafka) == {"ada", "Ada"}
    assert (refused.returncode, "nearest names are: united" in refused.stderr) == (2, True)
    kafka.produce("posts", [praise("cy", **old)])
    kafka.wait(lambda: "differ only in case" in worker.log)


def test_a_timestamp_a_year_ahead_is_harmless(kafka):
    config = {"message.timestamp.after.max.ms": str(2**62)}
    kafka.admin(
        lambda admin: admin.create_topics([NewTopic(kafka.name("posts"), 1, 1, topic_configs=config)])
    )
    kafka.worker("posts,users", users_interval=0.1)
    kafka.produce("posts", [praise("before")])
    produce_at(kafka, "posts", praise("ahead"), 365 * 86_400)
    kafka.produce("posts", [praise("after")])
    kafka.wait(lambda: users(kafka) == {"before", "ahead", "after"})


def test_a_table_of_the_first_format_opens_whole_recovers_from_future_times_and_can_be_erased(kafka):
    fixture = json.loads((Path(__file__).parents[2] / "moodwire/users/table-0.2.0.json").read_text())
    segments = [base64.b64decode(each) for each in fixture["ordinary"] + fixture["future"]]
    kafka.create("user-table", partitions=2, compacted=True)
    for partition in (0, 1):
        keys = [b"%d" % key for key in range(len(segments))]
        kafka.produce("user-table", segments, keys, partitioner=lambda *_, chosen=partition: chosen)
    kafka.produce("user-evidence", segments[-1:])
    for _ in range(2):
        kafka.worker("users", users_interval=0.1, users_window_days=36_500)
    expected = {(subject, user): {"positive": positive} for subject, user, positive, *_ in fixture["results"]}

    def ordinary_users_are_published():
        found = {key: result for key, result in published(kafka).items() if key in expected}
        return found and all(
            (key in found) or abs(result["positive"] - 0.5) < 0.15 for key, result in expected.items()
        )

    kafka.wait(lambda: ordinary_users_are_published() and "fast-clock" in users(kafka, "acme"))
    kafka.produce("links", [{"user": "fast-clock", "deleted": True}])
    kafka.wait(lambda: "fast-clock" not in users(kafka, "acme") and b"fast-clock" not in stored(kafka))
    assert "fast-post" in users(kafka, "acme")


def test_a_post_with_subjects_too_long_for_the_kafka_topics_keeps_those_that_fit(kafka):
    topics = [
        NewTopic(
            kafka.name(name), 1, 1, topic_configs={"max.message.bytes": "20000", "cleanup.policy": policy}
        )
        for name, policy in (("user-evidence", "delete"), ("user-table", "compact"))
    ]
    kafka.admin(lambda admin: admin.create_topics(topics))
    worker = kafka.worker("posts,users", users_interval=0.1)
    subjects = [f"{number:01000}" for number in range(30)]
    kafka.produce("posts", [praise("ada", subjects=[*subjects, "acme"]), praise("bob")])
    kafka.wait(lambda: worker.check() or users(kafka) == {"ada", "bob"})
    kafka.wait(lambda: users(kafka, "acme") == {"ada"})
    assert worker.metrics().total("moodwire_user_oversized_total", what="event") == 1


def test_more_partitions_give_the_same_results(kafka):
    subjects = [f"subject{number}" for number in range(10)]
    first = kafka.worker("posts,users", users_interval=0.1)
    kafka.produce("posts", [praise("ada", subjects=subjects)])
    kafka.wait(lambda: len(published(kafka)) == 11)
    kafka.admin(lambda admin: admin.create_partitions({kafka.name("user-table"): NewPartitions(2)}))
    second = kafka.worker("users", users_interval=0.1, users_partitions=3)

    def shares():
        return [len(each.metrics().by("subject", "moodwire_users_by_sentiment")) for each in (first, second)]

    kafka.wait(lambda: all(shares()) and sum(shares()) == 11)
    kafka.produce("posts", [praise("bob", subjects=subjects)])
    kafka.wait(lambda: len(published(kafka)) == 22)
    assert len(kafka.create("user-table")) == 3
    assert all(each.value for each in kafka.read("user-sentiment"))


def test_workers_that_divide_the_posts_follow_edits_and_merge_together(kafka):
    subjects = [f"subject{number}" for number in range(8)]
    settings = {
        "users_interval": 0.1,
        "users_partitions": 2,
        "overall_subject": False,
        "users_max_subjects": 8,
    }
    workers = [kafka.worker(roles, **settings) for roles in ("posts,users", "users")]
    expected = {(subject, f"{subject}-{number}") for subject in subjects for number in range(20)}
    kafka.produce("posts", [praise(user, subjects=[subject]) for subject, user in expected])
    kafka.produce("posts", [praise("forget-me", subjects=subjects), praise("left-out", subjects=["rare"])])
    kafka.wait(lambda: published(kafka).keys() == expected | {(subject, "forget-me") for subject in subjects})

    def held():
        return [each.metrics().total("moodwire_user_table_events") for each in workers]

    kafka.wait(lambda: all(held()) and sum(held()) == 162)
    kafka.wait(lambda: sum(each.metrics().total("moodwire_users") for each in workers) == 162)

    # The posts role would hold back some of the versions that come late, so these go straight to the table.
    segments = []
    for subject in subjects[1:]:
        versions = [(START, subjects[0]), (START + 1, subject)]
        for user, order in ((f"in-order-{subject}", versions), (f"late-{subject}", versions[::-1])):
            for moment, about in order:
                entries = from_python(Post, [praise(user, time=moment)])
                segments += pack(post_events(entries, [0.9], [(about,)]), 10_000)
            expected.add((subject, user))
    kafka.produce("user-evidence", segments)
    kafka.wait(lambda: {key for key in published(kafka) if key[1] != "forget-me"} == expected)
    kafka.produce("links", [{"user": "forget-me", "deleted": True}])
    kafka.wait(lambda: published(kafka).keys() == expected and b"forget-me" not in stored(kafka))

    for worker in workers:
        worker.process.terminate()
        assert worker.process.wait() == 0
    last = kafka.worker("users", **settings | {"users_partitions": 3})
    assert last.metrics().total("moodwire_user_table_events") == len(expected) + 3
    assert published(kafka).keys() == expected


def test_a_table_that_outgrows_its_memory_drops_the_oldest_and_says_so(kafka):
    worker = kafka.worker("users", users_interval=0.1, users_memory_mb=1)
    links = [
        {"source": f"a{at}", "target": f"b{at}", "type": "like", "time": START + at} for at in range(5000)
    ]
    kafka.produce("links", links)

    def counts():
        metrics = worker.metrics()
        dropped = metrics.total("moodwire_user_table_dropped_events_total", cause="memory")
        return metrics.total("moodwire_user_table_events"), dropped

    kafka.wait(lambda: sum(counts()) == 5000)
    assert 500 < counts()[0] < 2000
    assert "because of its 1 MB of memory" in worker.log
