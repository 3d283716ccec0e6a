"""What the model store holds, which version serves, and what each training decided. Times are Unix seconds.

The catalogue is stored as JSON. Where a field is given a `name`, that is its stored spelling.
"""

from typing import Literal

import msgspec
from msgspec import field

from moodwire.errors import MoodwireError
from moodwire.retraining.gate import RetrainingReport

FORMAT = 1
DEFAULT = "default"
"""Stands for the version that each worker has of its own: the one that its settings name."""

_DECISIONS_KEPT = 20

Origin = Literal["published", "promoted", "refreshed"]


class BlobRef(msgspec.Struct, frozen=True):
    """Where a model's bytes are in the Kafka topic of models: in so many pieces, from `offset` on."""

    id: str
    pieces: int
    sha256: str
    offset: int

    def piece_keys(self) -> list[bytes]:
        return [f"{self.id}/{piece}".encode() for piece in range(self.pieces)]


class OrphanBlob(msgspec.Struct, frozen=True):
    """A blob that no version names, and the time from which it may be removed."""

    blob: BlobRef = field(name="parcel")
    due: float


class Version(msgspec.Struct):
    """`base` is what retraining adapts while this version serves, and `replaced` is where a rollback goes.

    `trained_to` is the offset up to which a worker had read the training buffer when it trained this version.
    Published versions and 0.2.0's have none. `expires` is set once a user has been erased since.
    `sampled` is how many sampled posts there were for its topics.
    """

    name: str
    origin: Origin
    time: float
    base: str
    blob: BlobRef = field(name="parcel")
    replaced: str = DEFAULT
    rolled_back: bool = False
    trained_to: int | None = None
    expires: float | None = None
    sampled: int = 0

    @property
    def may_hold_rare_words(self) -> bool:
        """Whether 0.2.0 trained it from the stream. That release did not count a word's authors."""
        return self.origin != "published" and self.trained_to is None

    def has_expired(self, now: float) -> bool:
        return self.expires is not None and self.expires <= now


class TrainingRun(msgspec.Struct, frozen=True):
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

    `requests` counts the retrainings that users have asked for. The training buffer's rows from the offsets
    `labels_from` and `sample_from` on are new since the last training.
    """

    versions: list[Version] = []
    serving: str = DEFAULT
    pinned: bool = False
    decisions: list[Decision] = []
    running: TrainingRun | None = None
    interval_start: float | None = field(default=None, name="looked")
    requests: int = 0
    labels_from: int = 0
    sample_from: int = 0
    next_topic_id: int = field(default=0, name="next_topic")

    def find(self, name: str) -> Version | None:
        return next((version for version in self.versions if version.name == name), None)

    @property
    def base(self) -> str:
        return version.base if (version := self.find(self.serving)) else DEFAULT

    @property
    def answered(self) -> int:
        """The last request that has had its decision."""
        return self.decisions[-1].request if self.decisions else 0

    def fallbacks(self) -> list[Version]:
        """The serving version, the one that it replaced, and so on for as long as they are kept."""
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

    def add(self, version: Version) -> None:
        """Add the newest version, and serve it unless another is pinned."""
        same = self.find(version.name)
        version.replaced = same.replaced if same and same.name == self.serving else self.serving
        self.versions = [*(each for each in self.versions if each is not same), version]
        if not self.pinned:
            self.serving = version.name

    def replace_serving(self, version: Version) -> None:
        """Put a version in the place of the serving one, in the history and under any pin."""
        if version.name != self.serving and (same := self.find(version.name)):
            self.remove(same)
        [old, *_] = self.fallbacks()
        version.origin, version.replaced = old.origin, old.replaced
        self.versions = [version if each is old else each for each in self.versions]
        for each in self.versions:
            each.replaced = version.name if each.replaced == old.name else each.replaced
        self.serving = version.name

    def remove(self, gone: Version) -> None:
        self.versions = [each for each in self.versions if each is not gone]
        for each in self.versions:
            if each.replaced == gone.name:
                each.replaced = DEFAULT if gone.replaced == each.name else gone.replaced

    def prune(self, kept: int) -> None:
        """Hourly refreshes of topics must not push out the way back from the last change to the scores."""
        line = self.fallbacks()
        changed = next((place for place, each in enumerate(line) if each.origin != "refreshed"), 0)
        wanted = [*self.versions[-kept:], *line[:2], *line[changed : changed + 2]]
        names = {name for each in wanted for name in (each.name, each.base)}
        for gone in [each for each in self.versions if each.name not in names]:
            self.remove(gone)

    def _serve(self, name: str) -> None:
        self.serving = name
        if version := self.find(name):
            version.rolled_back = False


class Catalogue(msgspec.Struct):
    """Each change is written as a whole new catalogue, with the next revision.

    `trainer_seen` is when a worker with the training role last said that it is there.
    """

    format: int = FORMAT
    revision: int = 0
    histories: dict[str, ModelHistory] = field(default_factory=dict, name="shelves")
    orphans: list[OrphanBlob] = field(default_factory=list, name="litter")
    trainer_seen: float = 0.0

    def history(self, kind: str) -> ModelHistory:
        return self.histories.setdefault(kind, ModelHistory())

    def add(self, kind: str, version: Version, kept: int, in_place_of_serving: bool = False) -> None:
        """Add a version whose blob has been sent whole, and keep only so many of the newest."""
        if all(each.blob != version.blob for each in self.orphans):
            raise MoodwireError("sending the model took so long that its pieces were removed")
        history = self.history(kind)
        before = history.versions
        (history.replace_serving if in_place_of_serving else history.add)(version)
        history.prune(kept)
        self.orphans = [each for each in self.orphans if each.blob != version.blob]
        self.orphans += [OrphanBlob(each.blob, 0) for each in before if each not in history.versions]

    def expire(self, since_erasure: range, now: float, seconds: float) -> bool:
        """Give `seconds` to each version that was trained before an erasure, and say if anything changed.

        `since_erasure` holds the buffer's offsets after the last erasure.
        A version whose time is up is removed. If it is serving, it stays until the trainer has replaced it.
        """
        changed = False
        for history in self.histories.values():
            for version in history.versions:
                before_erasure = version.trained_to is not None and version.trained_to not in since_erasure
                if version.expires is None and (before_erasure or version.may_hold_rare_words):
                    version.expires, changed = now + seconds, True
                if version.has_expired(now) and version.name != history.serving:
                    history.remove(version)
                    self.orphans.append(OrphanBlob(version.blob, 0))
                    changed = True
        return changed
