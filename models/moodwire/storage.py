"""Models on disk: a folder with a JSON manifest and arrays in safetensors. Nothing is pickled."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import safetensors.numpy
from numpy.typing import NDArray

from moodwire.errors import MoodwireError, UsageError

Folder = str | PathLike[str]

MANIFEST = "manifest.json"
ARRAYS = "arrays.safetensors"
STARTERS = Path(__file__).with_name("starter")
BUILT_IN = {
    "starter": {"posts": "posts", "qa": "qa"},
    "fast": {"posts": "posts-fast", "qa": "qa-fast"},
}
"""The models that come with the package: for each name and kind, a folder of STARTERS."""

# These details describe one training, and are not true of a model that is adapted from its result.
_TRAINING_NOTES = "sets", "set_aside"


def model_folder(name: Folder, kind: str) -> Path:
    """Find the model that a user named: a built-in one, or else a folder, such as `./starter`."""
    if isinstance(name, str) and name in BUILT_IN:
        return STARTERS / BUILT_IN[name][kind]
    if not (folder := Path(name).expanduser()).is_dir():
        raise UsageError(f"the model {name} is neither a folder nor the word {' or '.join(BUILT_IN)}")
    return folder


@dataclass(frozen=True)
class Stored:
    """A model's whole content: `details` is plain JSON data, such as labels, settings and quality."""

    kind: str
    format: int
    details: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]

    @cached_property
    def version(self) -> str:
        """The kind and a hash of the content, such as `posts-3f9a1c2e`."""
        digest = hashlib.sha256(orjson.dumps([self.format, self.details], option=orjson.OPT_SORT_KEYS))
        for name, array in sorted(self.arrays.items()):
            digest.update(f"{name}{array.dtype}{array.shape}".encode())
            digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        return f"{self.kind}-{digest.hexdigest()[:8]}"

    def with_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> "Stored":
        return replace(self, arrays={**self.arrays, **arrays})

    def adapted(self, details: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> "Stored":
        """A model made from this one. Every part that is not given anew is carried along, known or not."""
        kept = {
            name: value for name, value in self.details.items() if name not in (*details, *_TRAINING_NOTES)
        }
        return replace(self.with_arrays(arrays), details={**details, **kept})

    def files(self) -> dict[str, bytes]:
        """The content of the model's folder, by file name."""
        manifest = {"kind": self.kind, "format": self.format, "version": self.version, **self.details}
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        return {
            ARRAYS: safetensors.numpy.save(arrays),
            MANIFEST: orjson.dumps(manifest, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE),
        }

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> "Stored":
        """Read what `files` gave, and check it against the hash in its manifest."""
        try:
            details = orjson.loads(files[MANIFEST])
            kind, format, version = (details.pop(field) for field in ("kind", "format", "version"))
            stored = cls(kind, format, details, safetensors.numpy.load(files[ARRAYS]))
        except (ValueError, KeyError, TypeError, AttributeError, safetensors.SafetensorError) as error:
            raise MoodwireError(f"the model is damaged ({error})") from error
        if stored.version != version:
            raise MoodwireError("the model is damaged (its content does not match its version)")
        return stored

    def expect(self, kind: str, newest_format: int) -> "Stored":
        """This model, if it is of the kind and in a format that the caller can read."""
        if self.kind != kind:
            raise MoodwireError(f"this is a {self.kind} model, and a {kind} model is needed")
        if self.format > newest_format:
            raise MoodwireError(f"the model has format {self.format}, which needs a newer Moodwire")
        return self

    def save(self, folder: Folder) -> None:
        """Write the folder. A model that is there stays whole until all of the new one is on disk."""
        path = Path(folder)
        try:
            path.mkdir(parents=True, exist_ok=True)
            for name, content in self.files().items():
                (path / f"{name}.part").write_bytes(content)
            for name in (ARRAYS, MANIFEST):
                (path / f"{name}.part").replace(path / name)
        except OSError as error:
            raise MoodwireError(f"cannot write the model to {path}: {error.strerror}") from error

    @classmethod
    def load(cls, folder: Folder, kind: str | None = None, newest_format: int = 0) -> "Stored":
        """Read a folder that `save` wrote. Given a `kind`, it must be as `expect` says."""
        path = Path(folder)
        try:
            files = {name: (path / name).read_bytes() for name in (MANIFEST, ARRAYS)}
            stored = cls.from_files(files)
            return stored.expect(kind, newest_format) if kind else stored
        except OSError as error:
            raise MoodwireError(f"no model in {path}: {error.filename}: {error.strerror}") from error
        except MoodwireError as error:
            raise MoodwireError(f"{path}: {error}") from error
