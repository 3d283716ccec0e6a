"""The two kinds of model that are retrained and stored, and a model as one string of bytes."""

from pathlib import Path
from typing import Literal

import msgspec

from moodwire.errors import MoodwireError
from moodwire.posts.model import PostModel
from moodwire.qa.model import QAModel
from moodwire.storage import Stored, model_folder
from stream_app.settings import Settings
from stream_app.settings.posts import POSTS_MODEL
from stream_app.settings.qa import QA_MODEL

Kind = Literal["posts", "qa"]
KINDS: tuple[Kind, ...] = "posts", "qa"


def default_folder(settings: Settings, kind: Kind) -> Path:
    """The model that a worker serves until the store has one for it."""
    return model_folder(settings[POSTS_MODEL if kind == "posts" else QA_MODEL], kind)


def usable(stored: Stored) -> PostModel | QAModel:
    """The model, if it really can score a text."""
    try:
        if stored.kind == "qa":
            (pairs := QAModel.of(stored)).score([{"answer": "It works."}])
            return pairs
        (posts := PostModel.of(stored)).score("It works.")
        return posts
    except (LookupError, ValueError, TypeError) as error:
        raise MoodwireError(f"the model is damaged ({type(error).__name__}: {error})") from error


def packed(stored: Stored) -> bytes:
    return msgspec.msgpack.encode(stored.files())


def unpacked(content: bytes) -> Stored:
    return Stored.from_files(msgspec.msgpack.decode(content, type=dict[str, bytes]))
