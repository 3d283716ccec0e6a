"""What the model store holds, which version serves, and what each training decided. Times are Unix's."""

from typing import Literal

import msgspec

from moodwire.errors import MoodwireError
from moodwire.retraining.gate import RetrainingReport

FORMAT = 1
DEFAULT = "default"
"""Stands for the version that each worker has of its own: the starter, or the folder in its settings."""

_DECISIONS_KEPT = 20

Origin = Literal["published", "promoted", "refreshed"]


class BlobRef(msgspec.Struct, frozen=True):
    """A model's bytes in the Kafka topic of models: so many pieces, none of them before `offset`."""

    id: str
    pieces: int
    sha256: str
    offset: int

    def keys(self) -> list[bytes]:
        return [f"{self.id}/{piece}".encode() for piece in range(self.pieces)]


class OrphanBlob(msgspec.Struct, frozen=True):
    """A parcel that no version names, and from when it may be removed."""

    parcel: BlobRef
    due: float


class Version(msgspec.Struct):
    """`base` is what retraining adapts while this version serves, and `replaced` is where a rollback goes."""

    name: str
    origin: Origin
    time: float
    base: str
    parcel: BlobRef
    replaced: str = DEFAULT
    rolled_back: bool = False


class Run(msgspec.Struct, frozen=True):
    """A training under way. Only its owner may finish it. `request` is the last one that it answers."""

    id: str
    started: float
    request: int
    is_retry: bool


class Decision(msgspec.Struct, frozen=True):
    """`serving` is the version that a candidate had to beat, and `version` the one that came of it."""

    time: float
    seconds: float
    request: int
    serving: str
    version: str | None
    report: RetrainingReport


class ModelHistory(msgspec.Struct):
    """One kind of model. Versions and decisions run from the oldest.

    `looked` is when an interval last came round. The buffer's rows from the offsets `labels_from` and
    `sample_from` on are new to training.
    """

    versions: list[Version] = []
    serving: str = DEFAULT
    pinned: bool = False
    decisions: list[Decision] = []
    running: Run | None = None
    looked: float | None = None
    requests: int = 0
    labels_from: int = 0
    sample_from: int = 0
    next_topic: int = 0

    def find(self, name: str) -> Version | None:
        return next((version for version in self.versions if version.name == name), None)

    @property
    def base(self) -> str:
        return version.base if (version := self.find(self.serving)) else DEFAULT

    @property
    def answered(self) -> int:
        return self.decisions[-1].request if self.decisions else 0

    def fallbacks(self) -> list[Version]:
        """The serving version, the one that it replaced, and so on while they are kept."""
        found: list[Version] = []
        name = self.serving
        while (version := self.find(name)) and version not in found:
            found.append(version)
            name = version.replaced
        return found

    def record(self, decision: Decision) -> None:
        self.decisions = [*self.decisions, decision][-_DECISIONS_KEPT:]
        self.running = None

    def pin(self, name: str) -> None:
        if name != DEFAULT and not self.find(name):
            raise MoodwireError(f"the store has no {name}")
        self._serve(name)
        self.pinned = True

    def unpin(self) -> None:
        """Serve the newest version that was not rolled back."""
        self._serve(next((each.name for each in reversed(self.versions) if not each.rolled_back), DEFAULT))
        self.pinned = False

    def roll_back(self) -> None:
        if not (version := self.find(self.serving)):
            raise MoodwireError("the workers' own model is serving, and there is none before it")
        self.pin(version.replaced)
        version.rolled_back = True

    def prune(self, kept: int) -> None:
        """Hourly refreshes of topics must not push out the way back from the last change to the scores."""
        line = self.fallbacks()
        changed = next((place for place, each in enumerate(line) if each.origin != "refreshed"), 0)
        wanted = [*self.versions[-kept:], *line[:2], *line[changed : changed + 2]]
        names = {name for each in wanted for name in (each.name, each.base)}
        for gone in [each for each in self.versions if each.name not in names]:
            self.versions.remove(gone)
            for each in self.versions:
                if each.replaced == gone.name:
                    each.replaced = DEFAULT if gone.replaced == each.name else gone.replaced

    def _serve(self, name: str) -> None:
        self.serving = name
        if version := self.find(name):
            version.rolled_back = False


class Catalogue(msgspec.Struct):
    """Each change is written as a whole new catalogue, with the next revision."""

    format: int = FORMAT
    revision: int = 0
    shelves: dict[str, ModelHistory] = {}
    litter: list[OrphanBlob] = []

    def shelf(self, kind: str) -> ModelHistory:
        return self.shelves.setdefault(kind, ModelHistory())

    def add(self, kind: str, version: Version, kept: int) -> None:
        """Add a version whose parcel is whole, serve it unless another is pinned, and prune."""
        if all(each.parcel != version.parcel for each in self.litter):
            raise MoodwireError("sending the model took so long that its pieces were removed")
        shelf = self.shelf(kind)
        same = shelf.find(version.name)
        version.replaced = same.replaced if same and same.name == shelf.serving else shelf.serving
        before, shelf.versions = (
            shelf.versions,
            [*(each for each in shelf.versions if each is not same), version],
        )
        if not shelf.pinned:
            shelf.serving = version.name
        shelf.prune(kept)
        self.litter = [each for each in self.litter if each.parcel != version.parcel]
        self.litter += [OrphanBlob(each.parcel, 0) for each in before if each not in shelf.versions]
