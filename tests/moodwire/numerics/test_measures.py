import numpy as np
import pytest
from sklearn.metrics import f1_score

from moodwire.numerics.measures import NO_ANSWER, calibration_error, classification


def test_figures_match_a_case_worked_by_hand():
    figures = classification("abc", truth=[0, 0, 0, 1, 1], answers=[0, 0, 1, 1, NO_ANSWER])
    assert figures.accuracy == pytest.approx(3 / 5)
    assert figures.micro.precision == pytest.approx(3 / 4)
    assert {name: scores.f1 for name, scores in figures.classes.items()} == pytest.approx(
        {"a": 0.8, "b": 0.5}
    )
    assert figures.macro_f1 == pytest.approx(0.65)
    assert figures.confusion["b"] == {"a": 0, "b": 1, "c": 0, "unread": 1}


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.4, 1, 100_000)
    assert calibration_error(confidence, rng.random(100_000) < confidence) < 0.01
    assert calibration_error(confidence, rng.random(100_000) < confidence - 0.2) == pytest.approx(
        0.2, abs=0.01
    )


def test_macro_f1_leaves_out_a_class_that_only_the_answers_have():
    truth, answers = [0, 0, 1, 1], [0, 0, 1, 2]
    expected = f1_score(truth, answers, labels=[0, 1], average="macro")
    assert classification("abc", truth, answers).macro_f1 == pytest.approx(expected)
