"""TLS, SASL and ACLs, against the listeners of a real broker on loopback."""

import asyncio
import base64
import hmac
import json
import os
import re
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
import trustme
from aiokafka.protocol.admin import CreateAclsRequest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from moodwire.errors import MoodwireError, UsageError
from stream_app.kafka.connection import connected, connection_arguments, new_admin
from stream_app.kafka.topics import KafkaTopic, ensure_topics
from stream_app.local.broker import HOST, free_ports, local_broker
from stream_app.roles import ROLES
from stream_app.settings import Settings, load_settings
from stream_app.settings.security import SASL_MECHANISM
from stream_app.settings.worker import DATA_DIR

PASSWORD = "s3cret pässword"
PLAIN = {"sasl_mechanism": "PLAIN", "sasl_username": "ada", "sasl_password": PASSWORD}
LOGIN = "org.apache.kafka.common.security"
MANUAL = Path(__file__).parents[3] / "docs/security.md"
TOPIC, GROUP, PREFIXED, ALLOW = 2, 3, 4, 3
READ, WRITE, DESCRIBE_CONFIGS = 3, 4, 10


def pkcs8(certificate, password=None):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    lock = (
        serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
    )
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)


def without_key_identifier(issued, authority):
    """The certificate as Strimzi would issue it, with no Authority Key Identifier."""
    old = x509.load_pem_x509_certificate(issued.cert_chain_pems[0].bytes())
    extensions = [each for each in old.extensions if each.oid != x509.OID_AUTHORITY_KEY_IDENTIFIER]
    times = (each.replace(tzinfo=None) for each in (old.not_valid_before_utc, old.not_valid_after_utc))
    builder = x509.CertificateBuilder(old.issuer, old.subject, old.public_key(), 1, *times, extensions)
    key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def token(seconds=600):
    """An unsigned JWT, which is what Kafka's own validator for tests takes."""
    parts = {"alg": "none"}, {"sub": "ada", "iat": int(time.time()) - 900, "exp": int(time.time()) + seconds}
    return "".join(base64.urlsafe_b64encode(json.dumps(p).encode()).decode().rstrip("=") + "." for p in parts)


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """A broker whose certificate names 127.0.0.1 alone. Clients who give no name may do anything."""
    files, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    server, client = authority.issue_cert(HOST), authority.issue_cert("ada.test", common_name="ada")
    authority.cert_pem.write_to_path(files / "ca")
    (files / "server").write_bytes(pkcs8(server) + without_key_identifier(server, authority))
    (files / "key").write_bytes(pkcs8(client, PASSWORD))
    client.cert_chain_pems[0].write_to_path(files / "certificate")
    ports = dict(zip(("TLS", "MUTUAL", "LOGIN", "CLEAR"), free_ports(0, 0, 0, 0), strict=True))
    properties = {
        "listeners": ",".join(f"{name}://{HOST}:{port}" for name, port in ports.items()),
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,"
        "TLS:SSL,MUTUAL:SSL,LOGIN:SASL_SSL,CLEAR:SASL_PLAINTEXT",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": files / "server",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": files / "ca",
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.login.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.clear.sasl.enabled.mechanisms": "SCRAM-SHA-256",
        "listener.name.login.plain.sasl.jaas.config": f"{LOGIN}.plain.PlainLoginModule required "
        f"user_ada={json.dumps(PASSWORD)};",
        "listener.name.login.oauthbearer.sasl.jaas.config": f"{LOGIN}.oauthbearer.OAuthBearerLoginModule "
        'required unsecuredLoginStringClaim_sub="broker";',
        **{
            f"listener.name.{name}.sasl.jaas.config": f"{LOGIN}.scram.ScramLoginModule required;"
            for name in ("login.scram-sha-256", "login.scram-sha-512", "clear.scram-sha-256")
        },
        "listener.name.login.plain.connections.max.reauth.ms": 2000,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "auto.create.topics.enable": "false",
    }
    with local_broker(Settings()[DATA_DIR], properties=properties) as broker:
        for mechanism in ("SCRAM-SHA-256", "SCRAM-SHA-512"):
            user = f"--entity-type users --entity-name ada --add-config {mechanism}=[password=scram-secret]"
            tool = f"kafka.admin.ConfigCommand --bootstrap-server {broker.address} --alter {user}"
            subprocess.run([*broker.java, *tool.split()], check=True, capture_output=True)

        def at(listener, host=HOST, **more):
            protocol = {"LOGIN": "sasl_ssl", "CLEAR": "sasl_plaintext"}.get(listener, "ssl")
            given = {"bootstrap_servers": f"{host}:{ports[listener]}", "security_protocol": protocol}
            return given | ({} if listener == "CLEAR" else {"ssl_ca_location": files / "ca"}) | more

        yield SimpleNamespace(at=at, files=files, address=broker.address, server=server)


@pytest.fixture
def broker(secured):
    return secured.address


@pytest.fixture
def token_endpoint(secured):
    """Gives tokens over HTTPS to the client ada, and keeps each request's form."""
    forms = []

    class Grants(BaseHTTPRequestHandler):
        def do_POST(self):
            forms.append(self.rfile.read(int(self.headers["Content-Length"])))
            known = self.headers["Authorization"] == "Basic " + base64.b64encode(b"ada:a%3Ab").decode()
            self.send_response(200 if known else 401)
            self.end_headers()
            self.wfile.write(
                json.dumps({"access_token": token(), "expires_in": 600} if known else {}).encode()
            )

    with ExitStack() as stack:
        server, context = (
            stack.enter_context(HTTPServer((HOST, 0), Grants)),
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        )
        secured.server.configure_cert(context)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        stack.callback(server.shutdown)
        yield f"https://{HOST}:{server.server_port}/token", forms


def settings_of(given):
    return load_settings({}, {f"MOODWIRE_{name.upper()}": str(value) for name, value in given.items()})


def brokers_seen(given):
    async def ask(settings):
        async with connected(new_admin(settings), settings) as admin:
            return len((await admin.describe_cluster())["brokers"])

    return asyncio.run(ask(settings_of(given)))


def refusal(given):
    with pytest.raises(MoodwireError) as caught:
        brokers_seen(given)
    return str(caught.value)


def test_certificates_and_host_names_are_verified_unless_that_is_switched_off(secured):
    assert brokers_seen(secured.at("TLS")) == 1
    assert "certificate is not accepted" in refusal(secured.at("TLS", ssl_ca_location=""))
    assert "not valid for 'localhost'" in refusal(secured.at("TLS", "localhost"))
    assert brokers_seen(secured.at("TLS", "localhost", ssl_endpoint_identification_algorithm="none")) == 1
    assert brokers_seen(secured.at("TLS", ssl_ca_location="", enable_ssl_certificate_verification=False)) == 1


def test_mutual_tls_needs_our_certificate(secured):
    ours = {
        "ssl_certificate_location": secured.files / "certificate",
        "ssl_key_location": secured.files / "key",
    }
    assert brokers_seen(secured.at("MUTUAL", **ours, ssl_key_password=PASSWORD)) == 1
    assert "ssl_certificate_location" in refusal(secured.at("MUTUAL"))
    assert "wrong password" in refusal(secured.at("MUTUAL", **ours))


@pytest.mark.parametrize(
    ("listener", "mechanism", "password"),
    [
        ("LOGIN", "PLAIN", PASSWORD),
        ("LOGIN", "SCRAM-SHA-256", "scram-secret"),
        ("LOGIN", "SCRAM-SHA-512", "scram-secret"),
        ("CLEAR", "SCRAM-SHA-256", "scram-secret"),
    ],
)
def test_a_login_works_with_a_password_from_a_file_and_only_the_right_one(
    secured, tmp_path, listener, mechanism, password
):
    (tmp_path / "password").write_text(f"{password}\r\n", encoding="utf-8-sig")
    login = secured.at(listener, sasl_mechanism=mechanism, sasl_username="ada")
    assert brokers_seen(login | {"sasl_password_file": tmp_path / "password"}) == 1
    assert refusal(login | {"sasl_password": "wrong"}).endswith(f"it refused the {mechanism} login")


def test_a_token_is_read_from_its_file_for_each_connection(secured, tmp_path):
    login = secured.at("LOGIN", sasl_mechanism="OAUTHBEARER", sasl_oauthbearer_token_file=tmp_path / "token")
    (tmp_path / "token").write_text(token(seconds=-600))
    assert "it refused the OAUTHBEARER login" in refusal(login)
    provider = connection_arguments(settings_of(login))["sasl_oauth_token_provider"]
    (tmp_path / "token").write_text(renewed := token())
    assert asyncio.run(provider.token()) == renewed
    assert brokers_seen(login | {"sasl_oauthbearer_extensions": "logicalCluster=one,pool=two"}) == 1


def test_tokens_are_fetched_from_a_verified_endpoint_and_kept_while_they_last(secured, token_endpoint):
    url, forms = token_endpoint
    oauth = {"token_endpoint_url": url, "client_id": "ada", "client_secret": "a:b", "scope": "kafka"}
    login = secured.at("LOGIN", sasl_mechanism="OAUTHBEARER")
    login |= {f"sasl_oauthbearer_{name}": value for name, value in oauth.items()}
    assert "certificate verify failed" in refusal(login)
    login["https_ca_location"] = secured.files / "ca"
    assert brokers_seen(login) == 1
    assert forms == [b"grant_type=client_credentials&scope=kafka"]
    assert refusal(login | {"sasl_oauthbearer_client_secret": "wrong"}).endswith("it answered 401")


def test_the_wrong_protocol_or_mechanism_is_named(secured):
    assert "security_protocol (PLAINTEXT)" in refusal(
        {"bootstrap_servers": secured.at("TLS")["bootstrap_servers"]}
    )
    assert "security_protocol (SSL)" in refusal(secured.at("TLS", bootstrap_servers=secured.address))
    assert "security_protocol (SSL)" in refusal(secured.at("LOGIN", security_protocol="SSL"))
    assert "does not offer PLAIN" in refusal(secured.at("CLEAR", **PLAIN))


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"sasl_password": PASSWORD}, "security_protocol must be SASL_SSL"),
        ({"ssl_ca_location": "ca.pem"}, "security_protocol must be SSL"),
        ({"security_protocol": "SSL", "ssl_ca_location": "/missing"}, "No such file"),
        ({"security_protocol": "SASL_SSL"}, "needs the setting sasl_mechanism"),
        ({"security_protocol": "SASL_SSL", **PLAIN, "sasl_password": ""}, "needs the setting sasl_password"),
        ({"security_protocol": "SASL_SSL", **PLAIN, "sasl_password_file": "/missing"}, "both set"),
        ({"sasl_user": "ada"}, "Did you mean MOODWIRE_SASL_USERNAME"),
        (
            {"security_protocol": "SASL_SSL", "sasl_mechanism": "OAUTHBEARER"}
            | {"sasl_oauthbearer_client_id": "ada", "sasl_oauthbearer_client_secret": PASSWORD}
            | {"sasl_oauthbearer_token_endpoint_url": "http://login.invalid/token"},
            "in the clear",
        ),
    ],
)
def test_settings_that_would_not_do_what_they_seem_to_are_refused_before_connecting(given, complaint):
    with pytest.raises(UsageError, match=complaint) as caught:
        connection_arguments(settings_of(given))
    assert PASSWORD not in str(caught.value)


def test_a_worker_needs_only_the_documented_acls_and_kafka_topics_and_logs_no_secret_or_text(secured, kafka):
    login = secured.at("LOGIN", **PLAIN, prefix=kafka.prefix)
    kept = KafkaTopic(kafka.name("kept"), partitions=1, compacted=True)
    with pytest.raises(MoodwireError, match=r"\.kept \(compacted, partitions: 1\); Kafka would not create"):
        asyncio.run(ensure_topics(settings_of(login), [kept]))
    with pytest.raises(MoodwireError, match="create_topics is off"):
        asyncio.run(ensure_topics(settings_of(secured.at("TLS", create_topics=False)), [kept]))

    for kind, operation in ((TOPIC, READ), (TOPIC, WRITE), (TOPIC, DESCRIBE_CONFIGS), (GROUP, READ)):
        request = CreateAclsRequest(kind, kafka.name(""), PREFIXED, "User:ada", "*", operation, ALLOW)
        kafka.admin(lambda admin, request=request: admin._send_request(request))
    for row in re.findall(
        r"^\| (`.*`) \| [^|]+ \| `(delete|compact)`.*\|$", MANUAL.read_text(), re.MULTILINE
    ):
        for ending in re.findall("`(.*?)`", row[0]):
            kafka.create(ending, partitions=1, compacted=row[1] == "compact")

    worker = kafka.worker(",".join(ROLES), **login, create_topics=False, log_format="json")
    private, ready_at = "marigold", time.monotonic()
    good = {"id": "p1", "user": private, "text": f"I love {private}, it is wonderful"}
    kafka.produce("posts", [{"text": private, "time": private}, good])
    kafka.produce("links", [{"source": private, "target": "bob", "type": private}])
    kafka.produce("qa", [{"answer": private, "format": private}])
    kafka.produce("labels", [{"text": private, "sentiment": private}])
    assert kafka.latest("post-sentiment", 1)["p1"]["sentiment"] == "positive"
    kafka.read("user-sentiment", 1)
    kafka.wait(lambda: worker.log.count("went to") >= 2)
    time.sleep(max(0, ready_at + 7 - time.monotonic()))  # A check of the brokers finds its session expired.
    worker.process.terminate()
    assert worker.process.wait(30) == 0
    assert {json.loads(line)["level"] for line in worker.log.splitlines()} == {"info", "warning"}
    assert private not in worker.log
    assert "Cannot reach" not in worker.log

    refused = kafka.worker(**login | {"sasl_password": private}, log_level="debug", ready=False)
    assert refused.process.wait(60) == 1
    assert "it refused the PLAIN login" in refused.log
    assert private not in refused.log


def test_the_login_is_checked_before_any_role_is_built(secured, kafka):
    script = (
        "import os; from stream_app.cli.worker import serve; from stream_app.settings import load_settings; "
        "serve([lambda settings: 1 / 0], load_settings({}, os.environ))"
    )
    login = secured.at("LOGIN", **PLAIN | {"sasl_password": "wrong"})
    worker = kafka.worker(command=(sys.executable, "-c", script), ready=False, **login)
    assert worker.process.wait(60) == 1
    assert worker.log.endswith("it refused the PLAIN login\n")


def test_librdkafkas_other_name_for_the_mechanism_is_accepted(secured, tmp_path):
    login = {"sasl_mechanisms": "PLAIN", "sasl_username": "ada", "sasl_password": PASSWORD}
    assert brokers_seen(secured.at("LOGIN", **login)) == 1
    (tmp_path / "config").write_text('sasl.mechanisms = "PLAIN"')
    assert load_settings({}, {}, tmp_path / "config")[SASL_MECHANISM] == "PLAIN"


def test_a_certificate_with_no_authority_key_identifier_is_accepted_and_still_verified(secured, monkeypatch):
    """The broker's certificate has none. Python 3.13's strict default is put in place on any version."""
    usual = ssl.create_default_context

    def strict(*arguments, **options):
        context = usual(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    login = secured.at("TLS")
    with socket.create_connection((HOST, int(login["bootstrap_servers"].split(":")[1]))) as plain:
        wrap = strict(cafile=login["ssl_ca_location"]).wrap_socket
        with pytest.raises(ssl.SSLCertVerificationError, match="Authority Key Identifier"):
            wrap(plain, server_hostname=HOST)
    assert brokers_seen(login) == 1
    assert "certificate is not accepted" in refusal(login | {"ssl_ca_location": ""})


@pytest.fixture
def no_aws(monkeypatch):
    """AWS's library finds no credentials, and looks for none on the network or in this machine's files."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)


def test_the_msk_login_sends_a_token_signed_for_the_clusters_region(secured, no_aws, monkeypatch):
    """The local broker knows nothing of IAM, so it refuses the token, and the signature is checked here."""
    login = secured.at("LOGIN", sasl_mechanism="AWS_MSK_IAM")
    assert "needs the setting sasl_aws_region" in refusal(login)
    assert "no AWS credentials were found" in refusal(login | {"sasl_aws_region": "eu-west-1"})
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "MADEUP")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-secret")
    assert "it refused the OAUTHBEARER login" in refusal(login | {"sasl_aws_region": "eu-west-1"})

    # Only the region is taken from this name. Nothing connects to it.
    named = settings_of(
        login | {"bootstrap_servers": "b-1.made.up.kafka.eu-west-1.amazonaws.com.invalid:9098"}
    )
    encoded = asyncio.run(connection_arguments(named)["sasl_oauth_token_provider"].token())
    url = urlsplit(base64.urlsafe_b64decode(encoded + "==").decode())
    query = {name: value for name, value in parse_qsl(url.query) if name != "User-Agent"}
    signature, (key_id, scope) = query.pop("X-Amz-Signature"), query["X-Amz-Credential"].split("/", 1)
    assert (key_id, *scope.split("/")[1:3]) == ("MADEUP", "eu-west-1", "kafka-cluster")
    request = f"GET\n/\n{urlencode(sorted(query.items()))}\nhost:{url.netloc}\n\nhost\n{sha256().hexdigest()}"
    text = f"AWS4-HMAC-SHA256\n{query['X-Amz-Date']}\n{scope}\n{sha256(request.encode()).hexdigest()}"
    key = b"AWS4made-up-secret"
    for part in (*scope.split("/"), text):
        key = hmac.digest(key, part.encode(), "sha256")
    assert key.hex() == signature
