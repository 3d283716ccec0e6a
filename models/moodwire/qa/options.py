"""The choices that training a Q&A model offers."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

Trainer = Literal["lbfgs", "swarm", "lbfgs+swarm"]

_VARIANCE, _VARIANCE_AROUND_A_BASE = 2.5, 1.0


class QATrainingOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The swarm's size and dimension default to the best in the paper."""

    seed: Annotated[int, Meta(ge=0, description="Seeds the swarm. L-BFGS draws nothing at random.")] = 0
    trainer: Annotated[
        Trainer, Meta(description="L-BFGS, the paper's particle swarm, or the swarm from where L-BFGS ends.")
    ] = "lbfgs"
    encoder: Annotated[
        bool, Meta(description="Read with the packaged encoder. A base that has it always does.")
    ] = False
    variance: Annotated[
        Annotated[float, Meta(ge=1e-9, le=1e9)] | None,
        Meta(
            description="The prior's variance: 2.5, or 1 with a base. A lower one stays closer to the base."
        ),
    ] = None
    firmness: Annotated[
        float,
        Meta(ge=1, le=1e6, description="How many times stronger the prior is on a base's weights."),
    ] = 10.0
    min_count: Annotated[
        int, Meta(ge=1, description="How often a new feature must occur to get a weight.")
    ] = 2
    swarm_size: Annotated[int, Meta(ge=1, le=10_000, description="Particles in the swarm.")] = 80
    swarm_dimension: Annotated[
        int, Meta(ge=18, le=1000, description="17 for the transitions; the rest scale groups of features.")
    ] = 30
    swarm_steps: Annotated[int, Meta(ge=1, description="How often each particle moves.")] = 60
    inertia: Annotated[float, Meta(gt=0, le=10, description="How much of its velocity a particle keeps.")] = (
        0.7
    )
    cognitive: Annotated[float, Meta(ge=0, le=10, description="The pull of a particle's own best place.")] = (
        1.5
    )
    social: Annotated[float, Meta(ge=0, le=10, description="The pull of the swarm's best place.")] = 1.5
    min_velocity: Annotated[float, Meta(ge=-10, lt=0, description="A particle's lowest velocity.")] = -0.5
    max_velocity: Annotated[float, Meta(gt=0, le=10, description="A particle's highest velocity.")] = 0.5

    def prior_variance(self, adapting: bool) -> float:
        return self.variance or (_VARIANCE_AROUND_A_BASE if adapting else _VARIANCE)
