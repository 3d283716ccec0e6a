"""What users stored with earlier releases must open whole.

The archive was written by 0.2.0 from made-up text. It has a model folder of each kind, and the messages of
the three Kafka topics after both were published and retrained. `expected.json` is what 0.2.0 printed.
"""

import json
import tarfile
from pathlib import Path

import msgspec
import pytest

COMMANDS = {"posts": "score", "qa": "qa"}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("0.2.0")
    with tarfile.open(Path(__file__).with_name("written-by-0.2.0.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def as_much_as(new, old):
    """`new` without the fields that `old` lacks, since later releases may add some."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: as_much_as(new[name], value) for name, value in old.items()}
    if isinstance(new, list) and isinstance(old, list):
        return [as_much_as(*pair) for pair in zip(new, old, strict=True)]
    return new


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_model_folder_scores_as_it_did(cli, stored, expected, kind):
    done = cli(COMMANDS[kind], "--model", stored / kind, stdin=expected["inputs"][kind])
    assert as_much_as(list(map(json.loads, done.stdout.splitlines())), expected[kind]) == expected[kind]


def test_a_store_and_a_buffer_open_whole_and_retraining_goes_on_from_them(kafka, stored, expected, tmp_path):
    def listed():
        kinds = json.loads(kafka.cli("models", "list", "--json").stdout)
        return {kind: each | {"default": expected["list"][kind]["default"]} for kind, each in kinds.items()}

    for ending in ("training-buffer", "models", "model-catalogue"):
        keys, values = zip(*msgspec.msgpack.decode((stored / f"{ending}.msgpack").read_bytes()), strict=True)
        kafka.create(ending, partitions=1, compacted=True)
        kafka.produce(ending, values, keys)
    assert as_much_as(listed(), expected["list"]) == expected["list"]

    worker = kafka.worker("posts,qa,training", retrain_interval=1e10, training_from_inputs="false")
    for kind, results in (("posts", "post-sentiment"), ("qa", "qa-sentiment")):
        kafka.produce(kind, expected["inputs"][kind])
        old = expected[f"served-{kind}"]
        latest = kafka.latest(results, len(old))
        assert as_much_as([latest[each["id"]] for each in old], old) == old
    sizes = {"posts": 386, "qa": 386, "sample": 12}
    kafka.wait(
        lambda: (
            sizes
            == {kind: worker.metrics().total("moodwire_training_buffer_items", kind=kind) for kind in sizes}
        )
    )

    # That release kept words of one author, so what it trained is replaced, here ahead of time.
    def knows_the_rare_word():
        kafka.cli("models", "export", "--out", tmp_path)
        return b"quixley" in (tmp_path / "arrays.safetensors").read_bytes()

    assert knows_the_rare_word()
    assert kafka.cli("models", "retrain", "posts").returncode == 0
    assert not knows_the_rare_word()
    assert [bool(each["expires"]) for each in listed()["posts"]["versions"]] == [False, True, False]
    scored = kafka.cli("score", "--model", tmp_path, stdin=expected["inputs"]["posts"][2:4]).stdout
    assert [json.loads(line)["sentiment"] for line in scored.splitlines()] == ["positive", "negative"]
    newest = max(filter(None, kafka.latest("model-catalogue").values()), key=lambda each: each["revision"])
    assert {"parcel"} <= newest["shelves"]["posts"]["versions"][-1].keys()
    assert {"litter"} <= newest.keys()
    assert {"looked", "next_topic"} <= newest["shelves"]["posts"].keys()
