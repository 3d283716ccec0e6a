import asyncio
import json

import pytest

from moodwire.errors import MoodwireError
from stream_app.model_store.catalogue import DEFAULT, BlobRef, Catalogue, OrphanBlob, Version
from stream_app.model_store.store import DamagedModelError, connect_store
from stream_app.roles.retraining.child import TrainingTask, train_in_child


def add(catalogue, name, base=DEFAULT, kept=2, origin="promoted", trained_to=0, in_place=False):
    blob = BlobRef(name, 1, "", 0)
    catalogue.orphans.append(OrphanBlob(blob, 1e12))
    catalogue.add("posts", Version(name, origin, 0, base, blob, trained_to=trained_to), kept, in_place)
    return catalogue.history("posts")


def test_pruning_spares_the_pinned_the_previous_and_their_bases():
    catalogue = Catalogue()
    for name, base in (("a", "a"), ("b", "a"), ("c", "a"), ("d", "a")):
        history = add(catalogue, name, base, kept=1)
    assert [version.name for version in history.versions] == ["a", "c", "d"]
    history.pin("d")
    for name in "efg":
        add(catalogue, name, name)
    assert ([version.name for version in history.versions], history.serving) == (
        ["a", "c", "d", "f", "g"],
        "d",
    )
    assert [each.blob.id for each in catalogue.orphans] == ["b", "e"]
    history.unpin()
    assert (history.serving, history.base) == ("g", "g")


def test_refreshes_leave_the_way_back_from_the_last_promotion():
    catalogue = Catalogue()
    for name in "abcdefgh":
        history = add(catalogue, name, origin="promoted" if name in "ac" else "refreshed")
    assert [version.name for version in history.fallbacks()] == ["h", "g", "c", "b"]
    assert history.find("b").replaced == DEFAULT


def test_rollbacks_go_ever_further_back_and_unpinning_does_not_undo_them():
    catalogue = Catalogue()
    add(catalogue, "a")
    history = add(catalogue, "b")
    history.roll_back()
    assert (history.serving, history.pinned) == ("a", True)
    history.unpin()
    assert (history.serving, history.pinned) == ("a", False)
    history.roll_back()
    assert history.serving == DEFAULT
    with pytest.raises(MoodwireError, match="none before it"):
        history.roll_back()


def test_an_erasure_expires_what_was_trained_before_it_and_a_pin_moves_to_the_replacement():
    catalogue = Catalogue()
    add(catalogue, "base", "base", 9, "published", None)
    for name, trained_to in (("a", 10), ("b", 20), ("c", 30)):
        history = add(catalogue, name, "base", 9, trained_to=trained_to)
    history.pin("b")
    assert not catalogue.expire(range(5, 40), now=0, seconds=100)
    assert catalogue.expire(range(25, 40), now=0, seconds=100)
    assert not catalogue.expire(range(25, 40), now=99, seconds=100)
    assert [each.expires for each in history.versions] == [None, 100, 100, None]

    assert catalogue.expire(range(25, 40), now=100, seconds=100)
    assert [each.name for each in history.fallbacks()] == ["b", "base"]
    add(catalogue, "clean", "base", 9, "refreshed", 39, in_place=True)
    assert ([each.name for each in history.fallbacks()], history.pinned) == (["clean", "base"], True)
    assert [each.blob.id for each in catalogue.orphans] == ["a", "b"]
    history.unpin()
    assert [each.name for each in history.fallbacks()] == ["c", "clean", "base"]


def test_racing_changes_are_all_kept_and_outlive_compaction(kafka):
    def ask(catalogue):
        catalogue.history("posts").requests += 1

    async def writer():
        async with connect_store(kafka.settings) as store:
            for _ in range(5):
                await store.change(ask)

    async def requests():
        async with connect_store(kafka.settings) as store:
            return (await store.read()).history("posts").requests

    async def race():
        await requests()
        await asyncio.gather(writer(), writer(), writer())
        return await requests()

    assert asyncio.run(race()) == 15
    left = [value for value in kafka.latest("model-catalogue").values() if value]
    assert len(left) <= 4
    assert max(value["revision"] for value in left) == 15

    kafka.produce("model-catalogue", [b"junk"], [b"junk"])
    assert asyncio.run(requests()) == 15
    kafka.produce("model-catalogue", [json.dumps({"format": 2, "revision": 16}).encode()], [b"later"])
    with pytest.raises(MoodwireError, match="newer Moodwire"):
        asyncio.run(requests())


def test_a_model_comes_back_whole_or_not_at_all_and_a_pruned_one_is_removed(kafka):
    async def run():
        async with connect_store(kafka.settings) as store:
            versions = []
            for name in "abc":
                version = Version(name, "published", 0, name, await store.send(name.encode() * 2_500_000))
                await store.change(lambda catalogue, version=version: catalogue.add("qa", version, 1))
                versions.append(version)
            await store.remove_orphans()
            assert await store.fetch(versions[1]) == b"b" * 2_500_000
            assert not (await store.read()).orphans

            blob = versions[2].blob
            versions[2].blob = BlobRef(blob.id, blob.pieces, blob.sha256, 10**9)
            assert await store.fetch(versions[2]) == b"c" * 2_500_000
            for wrong, cause in (
                (BlobRef(blob.id, 4, blob.sha256, 0), "missing"),
                (BlobRef(blob.id, 2, blob.sha256, 0), "hash"),
            ):
                with pytest.raises(DamagedModelError, match=cause):
                    await store.fetch(Version("c", "published", 0, "c", wrong))
            return versions[0].blob.piece_keys()

    pruned = asyncio.run(run())
    assert [record.key for record in kafka.read("models") if record.value is None] == pruned


def test_a_training_that_hangs_or_cannot_load_its_base_is_a_failure_with_a_reason(tmp_path):
    task = TrainingTask("posts", str(tmp_path), None, None, True, False, 0)
    for seconds, reason in ((0.01, "ended after 0.01 s"), (300, "no model in")):
        report = asyncio.run(train_in_child(task, [], seconds)).report
        assert report.outcome == "failed"
        assert reason in report.reason
