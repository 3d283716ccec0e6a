import numpy as np
import pytest

from moodwire.errors import UsageError
from moodwire.qa.model import QAModel
from moodwire.qa.options import QATrainingOptions
from moodwire.qa.trainers import swarm


def test_the_swarm_finds_the_bottom_of_a_bowl():
    bottom = np.linspace(-2, 2, 30)
    *_, best = swarm(lambda at: ((at - bottom) ** 2).sum(), QATrainingOptions(swarm_steps=300))
    assert best == pytest.approx(bottom, abs=0.05)


def test_no_particle_moves_faster_than_its_bounds():
    visited = []
    options = QATrainingOptions(
        swarm_size=5, swarm_dimension=18, swarm_steps=20, min_velocity=-0.1, max_velocity=0.2
    )
    list(swarm(lambda at: visited.append(at) or at[0] - at[1], options))
    moves = np.diff(np.reshape(visited, (20, 5, 18)), axis=0)
    assert (moves.min(), moves.max()) == pytest.approx((-0.1, 0.2))


def test_the_origin_is_kept_when_nothing_beats_it():
    *_, best = swarm(lambda at: abs(at).sum(), QATrainingOptions(swarm_size=5, swarm_steps=3))
    assert not best.any()


@pytest.mark.parametrize("trainer", ["lbfgs", "swarm", "lbfgs+swarm"])
def test_each_trainer_learns_and_repeats_itself(invented, trainer):
    first, second = (
        QAModel.train(invented(80, "sentences"), trainer=trainer, swarm_size=20, swarm_steps=30)
        for _ in range(2)
    )
    assert first.version == second.version
    assert first.evaluate(invented(50, "sentences", seed=1)).sentences.sentiment.accuracy > 0.9


@pytest.mark.parametrize(
    "option", [{"swarm_dimension": 17}, {"inertia": 0}, {"min_velocity": 1}, {"trainer": "x"}]
)
def test_senseless_options_are_refused_by_name(invented, option):
    with pytest.raises(UsageError, match=next(iter(option))):
        QAModel.train(invented(5, "sentences"), **option)
