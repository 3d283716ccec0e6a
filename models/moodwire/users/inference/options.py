"""The choices that make one user model differ from another."""

import hashlib
from typing import Literal

import msgspec

Estimator = Literal["direct", "samplerank"]

# Raise this with any change to the model that changes its results.
_REVISION = 1


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """`pagerank=False` and `link_types=False` give the paper's baseline, the model of Tan et al. (2011)."""

    estimator: Estimator = "direct"
    pagerank: bool = True
    link_types: bool = True

    @property
    def version(self) -> str:
        """The weights are estimated from the table as it stands, so a version names only the method."""
        return "users-" + hashlib.sha256(msgspec.json.encode([_REVISION, self])).hexdigest()[:8]
