"""The trends role on real Kafka. `moodwire trends` on the same events is the judge."""

import json
import random
import time

import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

HOUR = 3600
START = (int(time.time()) // HOUR - 60) * HOUR
SUBJECTS = ("acme", "bolt", "core", "dart")
MOODS = ("this is terrible, I hate it", "wonderful, I love it", "the shop opens at nine")
WORDS = [
    first + second
    for first in ("bl", "cr", "fl", "gr", "pl", "st", "tr")
    for second in ("ack", "imp", "ond", "ust", "erf")
]
OUTAGE = (
    "login error again, cannot get in",
    "is the login error just me?",
    "Login error on my phone all morning",
    "still a login error, please help",
    "you have a login error on the home page",
    "what does this login error mean",
    "another login error, and I am in a hurry",
    "got a login error twice today",
)


def text_of(rng):
    return f"{' '.join(rng.sample(WORDS, 5))}. {rng.choice(MOODS)}"


def history(seed=0, count=1500):
    """Posts with edits that move them in time and between subjects, deletions, and erasures of users."""
    rng, posts, links = random.Random(seed), [], []
    for number in range(count):
        moment = START + rng.random() * 12 * HOUR
        post = {"id": rng.randrange(count * 2 // 3), "user": f"user-{rng.randrange(150)}", "time": moment}
        post |= {"text": text_of(rng), "subjects": rng.sample(SUBJECTS, rng.randrange(3))}
        if rng.random() < 0.1:
            post["updated"] = moment + rng.random() * HOUR
        posts.append(post | {"deleted": True} if rng.random() < 0.1 else post)
        if number % 150 == 0:
            links.append({"user": post["user"], "time": moment, "deleted": True})
    for at, text in enumerate(OUTAGE):
        posts.append(
            {
                "id": f"out{at}",
                "user": f"o{at}",
                "time": START + 9 * HOUR + at,
                "text": text,
                "subjects": ["acme"],
            }
        )
    lonely = {"id": "lonely", "user": "ada", "time": START - 5 * HOUR, "text": "hello", "subjects": ["acme"]}
    return [lonely, *posts, {"id": "lonely", "time": START, "deleted": True}], links


def published(kafka):
    latest = kafka.latest("trends")
    return {tuple(json.loads(key)): value for key, value in latest.items() if value}


@pytest.fixture
def from_files(cli, tmp_path):
    def windows(posts, links):
        (tmp_path / "links").write_text("\n".join(map(json.dumps, links)))
        done = cli("trends", "--model", "fast", "--links", tmp_path / "links", stdin=posts, check=True)
        return {(each["subject"], each["start"]): each for each in map(json.loads, done.stdout.splitlines())}

    return windows


def test_two_workers_and_a_restart_end_with_the_windows_of_the_file_command(kafka, from_files):
    posts, links = history()
    expected = from_files(posts, links)
    assert len(expected) == 5 * 12
    assert ["login error"] in [window["phrases"] for window in expected.values()]
    assert expected != from_files(posts, [])

    settings = {"trends_partitions": 4, "posts_model": "fast", "users_from_posts": False}
    kafka.create("trends", compacted=True)
    first, second = kafka.worker("posts,trends", **settings), kafka.worker("posts,trends", **settings)
    late_and_repeated = random.Random(1).sample(posts[1:-1] * 2, 2 * len(posts) - 4)
    kafka.produce("posts", [posts[0], *late_and_repeated[:1500]])
    kafka.produce("links", links[::2])
    kafka.wait(lambda: all(each.metrics().total("moodwire_trends_held_posts") for each in (first, second)))

    def manifests(records):
        return {each.partition for each in records if each.key.endswith(b"manifest")}

    checkpoints = kafka.read("trend-checkpoints", until=lambda records: len(manifests(records)) == 4)
    assert not any(
        word in each.value for each in checkpoints if each.value for word in (b"user-", b"terrible")
    )
    first.process.kill()
    kafka.produce("posts", [*late_and_repeated[1500:], posts[-1]])
    kafka.produce("links", links[1::2])
    second.process.kill()
    kafka.worker("posts,trends", **settings)
    kafka.wait(lambda: published(kafka) == expected)

    # A frozen worker's stale window is put right.
    key, window = next(iter(expected.items()))
    kafka.produce("trends", [window | {"posts": 1}], keys=[json.dumps(key, separators=(",", ":")).encode()])
    kafka.wait(lambda: published(kafka) == expected)
    assert not kafka.read("alerts"), "history raises no alert"


def test_a_live_outage_is_one_alert_even_across_a_restart(kafka):
    rng, now = random.Random(2), time.time()
    kafka.create("posts", options=(("retention.ms", "123456789"),))
    settings = {"posts_model": "fast", "trends_max_subjects": 1, "users_from_posts": False}
    worker = kafka.worker("posts,trends", **settings)

    def post(name, text, moment):
        return {"id": name, "user": name, "text": text, "time": moment, "subjects": ["acme"]}

    kafka.produce("posts", [post(f"p{at}", text_of(rng), now - 360 * at) for at in range(400)])
    kafka.produce("posts", [post(f"out{at}", text, time.time()) for at, text in enumerate(OUTAGE[:6])])
    [alert] = kafka.latest("alerts", 1).values()
    assert (alert["subject"], alert["kind"], alert["phrases"]) == ("acme", "phrase", ["login error"])
    assert all(example.startswith("out") for example in alert["examples"])
    kafka.wait(lambda: worker.metrics().total("moodwire_alert_open", id=alert["id"]))

    kafka.produce("posts", [{"text": "one subject too many", "subjects": ["bolt"]}])
    kafka.wait(lambda: worker.metrics().total("moodwire_trends_dropped_total", what="subjects"))
    assert "trends_max_subjects" in worker.log

    worker.process.kill()
    worker = kafka.worker("posts,trends", **settings)
    kafka.produce("posts", [post(f"more{at}", text, time.time()) for at, text in enumerate(OUTAGE[6:])])
    kafka.wait(
        lambda: sum(each["posts"] for each in published(kafka).values() if each["subject"] == "acme") == 408
    )
    # Alerts are held back while history comes in, so wait until a later one shows that they no longer are.
    for other in (
        "refund",
        "Refund?",
        "my refund",
        "refund now",
        "no refund",
        "a refund please",
        "refund it",
    ):
        kafka.produce("posts", [post(other, other, time.time() + 3 * HOUR)])
    alerts = [json.loads(each.value) for each in kafka.read("alerts", 2)]
    assert sorted(each["phrases"] for each in alerts) == [["login error"], ["refund"]]
    assert worker.metrics().total("moodwire_alert_open", id=alert["id"])

    done = kafka.cli("tail", "alerts", "--subject", "ACME", "--since", "1h", "--count", 2)
    assert sorted(map(json.loads, done.stdout.splitlines()), key=str) == sorted(alerts, key=str)
    resource = ConfigResource(ConfigResourceType.TOPIC, kafka.name("trend-events"), {"retention.ms": None})
    assert "123456789" in str(kafka.admin(lambda admin: admin.describe_configs([resource])))
