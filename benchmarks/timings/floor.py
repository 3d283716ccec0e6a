"""Moodwire's own drivers with no model: `floor file FILE`, or `floor worker`."""

import os
import sys

from moodwire.messages.batch import Batch, Results


def echo(batch: Batch) -> Results:
    """Keys of its own, so that the results are spread over the partitions as real ones are."""
    places = range(len(batch.values))
    return Results(list(map(str, places)), batch.values, places, [])


def through_files(file: str) -> None:
    from stream_app.files.inputs import FileOptions
    from stream_app.files.scoring import run_pipeline

    run_pipeline("posts", lambda: echo, [file], FileOptions(), None, keeps=False)


def through_kafka() -> None:
    from stream_app.cli.worker import serve
    from stream_app.kafka.public import input_topic, result_topic
    from stream_app.settings import Settings, load_settings
    from stream_app.settings.posts import POSTS_GROUP
    from stream_app.worker.role import Role

    def build(settings: Settings) -> Role:
        role = Role("posts", settings[POSTS_GROUP], settings)
        role.transform(input_topic(settings, "posts"), result_topic(settings, "posts"), echo)
        return role

    serve([build], load_settings({}, os.environ))


if __name__ == "__main__":
    through_files(sys.argv[2]) if sys.argv[1] == "file" else through_kafka()
