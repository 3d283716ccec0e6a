"""The choices that training a posts model offers."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from moodwire.posts.tme.features import Form

Trainer = Literal["lbfgs", "gis"]

_MOST_TOPICS_BY_DEFAULT = 64
_TEXTS_PER_TOPIC = 100
# In a corpus this large, what occurs only once is noise. In a smaller one it may be all there is.
_LARGE_CORPUS = 20_000


def min_count(texts: int) -> int:
    """How often a word or a feature must occur in so many texts to be learned."""
    return 2 if texts >= _LARGE_CORPUS else 1


class PostTrainingOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    seed: Annotated[int, Meta(ge=0, description="The same seed and labels give the same model.")] = 0
    topics: Annotated[
        Annotated[int, Meta(ge=0, le=1000)] | None,
        Meta(
            description="How many topics; 0 for none. By default one for every 100 posts, from 4 to 64, "
            "or at most 16 more than a base has."
        ),
    ] = None
    window: Annotated[int, Meta(ge=2, le=30, description="Words this near each other make a biterm.")] = 5
    sweeps: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Meta(description="Gibbs sweeps over the biterms. By default 200, or 60 from a base."),
    ] = None
    trainer: Annotated[
        Trainer,
        Meta(description="gis is the TME paper's own form: iterative scaling on words and topics alone."),
    ] = "lbfgs"
    iterations: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Meta(description="Steps of the trainer. By default 40, or 100 for gis."),
    ] = None
    precision: Annotated[
        Annotated[float, Meta(gt=0, le=1e9)] | None,
        Meta(
            description="The strength of lbfgs's Gaussian prior. By default it is chosen on held-out labels."
        ),
    ] = None

    @property
    def form(self) -> Form:
        return "paper" if self.trainer == "gis" else "rich"

    def topic_count(self, texts: int) -> int:
        by_size = min(max(texts // _TEXTS_PER_TOPIC, 4), _MOST_TOPICS_BY_DEFAULT)
        return by_size if self.topics is None else self.topics

    def sweep_count(self, adapting: bool = False) -> int:
        return self.sweeps or (60 if adapting else 200)

    def iteration_count(self) -> int:
        return self.iterations or (100 if self.trainer == "gis" else 40)
