import asyncio
import json
import random
import ssl
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import trustme

from benchmarks.formats.schema_registry import local_registry
from moodwire.errors import UsageError
from moodwire.ingest.reading import tombstone_id
from moodwire.messages.batch import Batch
from stream_app.kafka.registry import client
from stream_app.kafka.registry.decoder import MessageDecoder
from stream_app.settings import load_settings

NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)


def record(name="Post", /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def framed(registry, schema, payload, **more):
    text = schema if isinstance(schema, str) else json.dumps(schema)
    return b"\0" + registry.register("any", {"schema": text, **more}).to_bytes(4) + payload


def decoder(registry, always=(), **options):
    variables = {f"MOODWIRE_SCHEMA_REGISTRY_{name.upper()}": str(value) for name, value in options.items()}
    return MessageDecoder(
        load_settings({}, {"MOODWIRE_SCHEMA_REGISTRY_URL": registry.url} | variables), always
    )


def batch(*values, keys=None):
    return Batch(values, keys or [None] * len(values), [0.0] * len(values))


def read(registry, *values, **options):
    """Each value's JSON, or the cause of its refusal."""
    decoded = asyncio.run(decoder(registry, **options).decode(batch(*values)))
    return [json.loads(value) if value else value.cause for value in decoded.values]


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(client, "_RETRY_SECONDS", 0.01)
    client._client.cache_clear()  # A later registry may get an earlier one's port.


def test_each_avro_message_is_read_with_the_version_and_references_that_wrote_it(registry, write):
    author = record("Author", name="string")
    second = record(id="long", text=["null", "string"], by="Author", to=["null", "Author"])
    newer = {"id": -62, "text": "Superb", "by": {"name": "ada"}, "to": {"name": "bob"}}
    values = write.avro(record(id="long"), {"id": 7}), write.avro(second, newer, [author])
    assert values[1][5:6] == b"{"  # Avro can start as JSON does.
    assert read(registry, *values, b'{"id": 1}', values[0]) == [{"id": 7}, newer, {"id": 1}, {"id": 7}]


def test_avros_logical_types_become_what_json_would_have(registry, write):
    def logical(type, name, **more):
        return {"type": type, "logicalType": name, **more}

    schema = record(
        millis=logical("long", "timestamp-millis"),
        micros=logical("long", "timestamp-micros"),
        nanos=logical("long", "timestamp-nanos"),
        day=logical("int", "date"),
        id=logical("string", "uuid"),
        price=logical("bytes", "decimal", precision=4, scale=2),
    )
    given = {"millis": NOON, "micros": NOON, "nanos": int(NOON.timestamp()) * 10**9, "day": date(2026, 1, 2)}
    [plain] = read(registry, write.avro(schema, given | {"id": uuid.UUID(int=1), "price": Decimal("4.50")}))
    times = dict.fromkeys(["millis", "micros", "nanos"], "2026-01-02T12:00:00Z")
    assert plain == times | {"day": "2026-01-02", "id": str(uuid.UUID(int=1)), "price": 4.5}


@pytest.mark.parametrize("as_text", [False, True])
def test_protobuf_is_read_from_a_descriptor_or_from_its_text(registry, write, protos, as_text):
    link = protos.Events.Link(
        from_user={"id": 2**60}, others=[{"id": 1}], stars={"value": 0}, seen={3: {"id": 4}}
    )
    values = write.protobuf(protos.Post(time=NOON, subjects=["acme"])), write.protobuf(link)
    if as_text:
        for subject, name in (
            ("shop_author.proto", "shop_author.proto"),
            ("protobuf-value", "shop_post.proto"),
        ):
            registry.schemas[registry.subjects[subject][0] - 1]["schema"] = protos.TEXTS[name]
    assert read(registry, *values, always=["text"]) == [
        {"text": "", "time": "2026-01-02T12:00:00Z", "subjects": ["acme"]},
        {
            "from_user": {"id": 2**60},
            "others": [{"id": 1}],
            "type": "FOLLOW",
            "stars": 0,
            "seen": {"3": {"id": 4}},
        },
    ]


def test_a_tombstones_key_may_be_in_any_of_the_formats(registry, write, protos):
    keys = [
        write.avro({"type": "string"}, "7"),
        write.avro({"type": "long"}, 7),
        write.avro(record("Key", review_id="int"), {"review_id": 7}),
        write.protobuf(protos.Post(id=7)),
        framed(registry, "{}", b'"7"', schemaType="JSON"),
        b"7",
    ]
    decoded = asyncio.run(decoder(registry).decode(batch(*[None] * len(keys), keys=keys)))
    assert list(map(tombstone_id, decoded.keys)) == ["7"] * len(keys)


def test_a_few_bytes_cannot_make_the_reader_hang_or_crash(registry):
    endless = b"\xfe" + b"\xff" * 7 + b"\x01"
    causes = read(
        registry,
        framed(registry, record(a={"type": "array", "items": record("Empty", b="null")}), endless),
        framed(registry, record(a={"type": "array", "items": "int"}), endless),
        framed(registry, record(a={"type": "map", "values": "null"}), endless),
        framed(registry, record(a="string"), endless),
        framed(registry, record(next=["null", "Post"]), b"\2" * 1_000_000),
        framed(
            registry,
            record(a={"type": "bytes", "logicalType": "decimal", "precision": 9}),
            b"\x80\x89\x7a" + b"7" * 10**6,
        ),
        framed(registry, "no schema", b""),
        framed(registry, "message {", b"\0", schemaType="PROTOBUF"),
        b"\0\0\0",
    )
    assert [type(cause) for cause in causes] == [str] * 9
    assert "endless" in causes[0]
    assert read(registry, framed(registry, record(next=["null", "Post"]), b"\2\0")) == [
        {"next": {"next": None}}
    ]


def test_damaged_payloads_are_refused_or_read_and_raise_nothing(registry, write, protos):
    draw = random.Random(0)
    for good in (
        write.avro(record(id="long", text="string"), {"id": 1, "text": "Superb"}),
        write.protobuf(protos.Post(id=1, text="Superb", time=NOON)),
    ):
        cuts = [draw.randrange(5, len(good)) for _ in range(500)]
        *damaged, last = read(
            registry, *(good[:cut] + draw.randbytes(draw.randrange(9)) for cut in cuts), good
        )
        assert last["text"] == "Superb"
        assert sum("does not fit its schema" in each for each in damaged) > 200


def test_made_up_ids_cost_few_requests_and_no_real_message(registry, write):
    good = write.avro(record(id="long"), {"id": 7})
    made_up = [b"\0" + id.to_bytes(4) + b"\0" for id in [*range(1000, 6000), 2**31]]
    registry.requests.clear()
    *causes, last = read(registry, *made_up, good)
    assert (causes[0], last) == ("schema 1000: the Schema Registry does not have it", {"id": 7})
    assert "replay it later" in causes[-2]
    assert len(registry.requests) < 200


@pytest.mark.parametrize("failures", [{"/": 503}, {"/": 500}, {"/": 404}, {"/": 403}, {"/schemas": 401}])
def test_a_registry_that_does_not_work_is_waited_for(registry, write, failures, caplog):
    value = write.avro(record(id="long"), {"id": 7})
    registry.failures, before = failures, len(registry.requests)

    async def outage():
        decoding = asyncio.create_task(decoder(registry).decode(batch(value)))
        while len(registry.requests) < before + 40:
            assert not decoding.done()
            await asyncio.sleep(0.01)
        registry.failures = {}
        return await decoding

    assert asyncio.run(outage()).values == [b'{"id":7}']
    assert caplog.text.count("Cannot use the Schema Registry") == 1


@pytest.mark.parametrize("status", [403, 500])
def test_one_schema_that_a_working_registry_withholds_does_not_hold_up_the_rest(registry, write, status):
    values = write.avro(record(id="long"), {"id": 7}), write.avro(record(id="int"), {"id": 8})
    registry.failures = {"/schemas/ids/1": status}
    assert read(registry, *values) == [
        f"schema 1: the Schema Registry says: HTTP {status}, A failure",
        {"id": 8},
    ]


def test_a_login_and_mutual_tls_are_used_and_a_strange_certificate_is_not_trusted(tmp_path, caplog):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("worker").private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
    options = {"ssl_certificate_location": tmp_path / "own.pem", "basic_auth_user_info": "ada:secret"}
    with local_registry(tls) as registry:
        registry.login = "ada:secret"
        value = framed(registry, record(id="long"), b"\x0e")
        assert read(registry, value, ssl_ca_location=tmp_path / "ca.pem", **options) == [{"id": 7}]

        async def untrusted():
            decoding = asyncio.create_task(decoder(registry, **options).decode(batch(value)))
            while "CERTIFICATE_VERIFY_FAILED" not in caplog.text:
                assert not decoding.done()
                await asyncio.sleep(0.01)

        asyncio.run(untrusted())
    assert "secret" not in caplog.text


def test_without_the_extra_the_error_says_what_to_install(registry, monkeypatch):
    monkeypatch.setattr(client, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"moodwire\[registry\]"):
        decoder(registry)
