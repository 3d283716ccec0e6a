import pytest
from jgo.maven import Artifact

from moodwire.errors import MoodwireError
from stream_app.local import jars


def test_a_download_that_is_not_the_pinned_jar_is_refused_and_not_kept(tmp_path, monkeypatch):
    def download(artifact):
        path = artifact.context.repo_cache / "download.jar"
        path.write_bytes(b"something else")
        return path

    monkeypatch.setattr(Artifact, "resolve", download)
    with pytest.raises(MoodwireError, match="SHA-256"):
        jars.class_path(tmp_path, print)
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_jar_in_the_cache_is_fetched_again(tmp_path, monkeypatch):
    jar = jars.pinned_jars()[0]
    jar.path_in(tmp_path).write_bytes(b"half a jar")
    fetched = []
    monkeypatch.setattr(jars, "fetch", lambda jar, folder: fetched.append(jar))
    jars.class_path(tmp_path, print)
    assert jar in fetched
