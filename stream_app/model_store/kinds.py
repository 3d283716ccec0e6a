"""The kinds of model that are retrained and stored, and a model as one string of bytes."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from moodwire.errors import MoodwireError
from moodwire.model import Model
from moodwire.posts.model import PostModel
from moodwire.qa.model import QAModel
from moodwire.storage import Stored, model_folder
from stream_app.settings import Setting, Settings
from stream_app.settings.posts import POSTS_GROUP, POSTS_MODEL
from stream_app.settings.qa import QA_GROUP, QA_MODEL


class ModelKind(NamedTuple):
    """A model's class, the setting that names the default model, and the group of the role that serves it."""

    model_type: type[Model[Any]]
    default: Setting[str]
    group: Setting[str]


KINDS = {
    PostModel.kind: ModelKind(PostModel, POSTS_MODEL, POSTS_GROUP),
    QAModel.kind: ModelKind(QAModel, QA_MODEL, QA_GROUP),
}


def default_folder(settings: Settings, kind: str) -> Path:
    """The model that a worker serves until the store has one for it."""
    return model_folder(settings[KINDS[kind].default], kind)


def checked_model(stored: Stored) -> Model[Any]:
    """The model, once it has shown that it can score a text."""
    try:
        model = KINDS[stored.kind].model_type.of(stored)
        model.warm_up()
    except (LookupError, ValueError, TypeError) as error:
        raise MoodwireError(f"the model is damaged ({type(error).__name__}: {error})") from error
    return model


def packed(stored: Stored) -> bytes:
    return msgspec.msgpack.encode(stored.files())


def unpacked(content: bytes) -> Stored:
    return Stored.from_files(msgspec.msgpack.decode(content, type=dict[str, bytes]))
