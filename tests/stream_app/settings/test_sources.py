from pathlib import Path

import click
import msgspec
import pytest
from click.testing import CliRunner

from moodwire.errors import UsageError
from stream_app.settings import Setting, load_settings, with_settings
from stream_app.settings.kafka import BOOTSTRAP_SERVERS, LINKS_TOPIC, POSTS_TOPIC, PREFIX, START_FROM
from stream_app.settings.posts import KEEP
from stream_app.settings.security import SASL_PASSWORD, SECURITY_PROTOCOL
from stream_app.settings.worker import DATA_DIR, HTTP_PORT


@pytest.fixture
def toml(tmp_path):
    def write(text):
        (tmp_path / "moodwire.toml").write_text(text)
        return tmp_path / "moodwire.toml"

    return write


def test_a_flag_beats_a_variable_which_beats_the_file(toml):
    config = toml('prefix = "file"\nhttp_port = 1\nstart_from = "latest"\ndata_dir = "a/b"')
    settings = load_settings({PREFIX: "flag"}, {"MOODWIRE_PREFIX": "var", "MOODWIRE_HTTP_PORT": "2"}, config)
    assert [settings[each] for each in (PREFIX, HTTP_PORT, START_FROM)] == ["flag", 2, "latest"]
    assert settings[DATA_DIR] == Path("a/b")
    assert settings[BOOTSTRAP_SERVERS] == ("localhost:9092",)


def test_names_follow_the_prefix_unless_set_alone():
    settings = load_settings({}, {"MOODWIRE_PREFIX": "shop", "MOODWIRE_POSTS_TOPIC": "reviews"})
    assert (settings[POSTS_TOPIC], settings[LINKS_TOPIC]) == ("reviews", "shop.links")


@pytest.mark.parametrize(
    ("environment", "file", "message"),
    [
        ({"MOODWIRE_BOOTSTRAP_SERVER": "a:1"}, "", "Did you mean MOODWIRE_BOOTSTRAP_SERVERS"),
        ({"MOODWIRE_START_FROM": "earlist"}, "", "MOODWIRE_START_FROM.*Did you mean earliest"),
        ({"MOODWIRE_HTTP_PORT": "70000"}, "", "MOODWIRE_HTTP_PORT.*65535"),
        ({"MOODWIRE_PREFIX": "a b"}, "", "MOODWIRE_PREFIX"),
        ({"MOODWIRE_BOOTSTRAP_SERVERS": ","}, "", "MOODWIRE_BOOTSTRAP_SERVERS"),
        ({}, "http-port = 1", "Did you mean http_port"),
        ({}, 'http_port = "many"', "moodwire.toml: http_port"),
        ({}, "http_port =", "is not TOML"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(toml, environment, file, message):
    with pytest.raises(UsageError, match=message):
        load_settings({}, environment, toml(file))


def test_the_variables_that_kubernetes_makes_for_a_service_are_ignored():
    links = {
        "MOODWIRE_SERVICE_HOST": "127.0.0.1",
        "MOODWIRE_PORT_6066_TCP_PROTO": "tcp",
        "MOODWIRE_HTTP_PORT": "tcp://127.0.0.1:80",
    }
    assert load_settings({}, links)[HTTP_PORT] == 6066


def test_a_misspelt_key_inside_a_table_gets_the_nearest_name():
    class Rule(msgspec.Struct, forbid_unknown_fields=True):
        keywords: tuple[str, ...] = ()
        exclude: tuple[str, ...] = ()

    rules = Setting("rules", dict[str, Rule], {}, "")
    assert rules.check('{"acme": {"keywords": ["a"]}}', "here") == {"acme": Rule(("a",))}
    with pytest.raises(UsageError, match="Did you mean exclude"):
        rules.check({"acme": {"excludes": []}}, "here")


def test_a_list_flag_can_be_repeated_or_hold_commas():
    @click.command()
    @with_settings(KEEP)
    def command(settings):
        click.echo(settings[KEEP])

    assert CliRunner().invoke(command, ["--keep", "a, b", "--keep", "c"]).output == "('a', 'b', 'c')\n"


def test_librdkafkas_dotted_names_work_in_the_file_and_a_secret_is_never_shown(tmp_path):
    config = tmp_path / "moodwire.toml"
    config.write_text('security.protocol = "sasl_ssl"\n"sasl.password" = "hunter2"\nssl.ca.location = "ca"')
    settings = load_settings({}, {}, config)
    assert (settings[SECURITY_PROTOCOL], SASL_PASSWORD.reveal(settings)) == ("SASL_SSL", "hunter2")
    assert "hunter2" not in repr(settings)
    config.write_text("sasl.password = 123456")
    with pytest.raises(UsageError) as caught:
        load_settings({}, {}, config)
    assert "123456" not in str(caught.value)
