"""The two-level CRF and its particle swarm (Wang, Cui and Li), on four public sets."""

from statistics import mean
from typing import Any

from benchmarks.figures import dataset
from benchmarks.pages import table
from benchmarks.papers.claims import claims
from benchmarks.qa.quality import TARGETS, items, levels_of
from benchmarks.qa.rivals import RIVALS, Items, Rival
from moodwire.messages.qa import QA_SENTIMENTS
from moodwire.numerics.measures import Classification, classification
from moodwire.qa.evaluation import Levels
from moodwire.qa.model import QAModel

LBFGS, BEST_SWARM, SMALL_SWARM, NARROW_SWARM, BOTH = (
    "L-BFGS, the default",
    "a swarm of 80 in 30 dimensions",
    "a swarm of 20 in 30 dimensions",
    "a swarm of 80 in 20 dimensions",
    "L-BFGS, and then the swarm of 80",
)
# Each trainer's options, and its F1 in the paper's table 3.
TRAINERS: dict[str, tuple[dict[str, Any], str | None]] = {
    LBFGS: ({}, None),
    SMALL_SWARM: ({"trainer": "swarm", "swarm_size": 20}, "0.793"),
    "a swarm of 40 in 30 dimensions": ({"trainer": "swarm", "swarm_size": 40}, "0.812"),
    NARROW_SWARM: ({"trainer": "swarm", "swarm_dimension": 20}, "0.818"),
    BEST_SWARM: ({"trainer": "swarm"}, "0.821"),
    BOTH: ({"trainer": "lbfgs+swarm"}, None),
}
_STRENGTHS = 1.0, 5.0
# About two standard errors of a difference in the mean over the four sets.
_LEAST = 0.01


def parts() -> dict[str, str]:
    levels = {
        title: [_trained(name, options) for name in TARGETS] for title, (options, _) in TRAINERS.items()
    }
    scores = {title: [each.sentiment for each in found] for title, found in levels.items()}
    for name in TARGETS:
        train, test = items(name, "train"), items(name, "test")
        for title, rival in RIVALS.items():
            scores.setdefault(title, []).append(_scored(rival, train, test))
    f1 = {title: mean(each.macro_f1 for each in found) for title, found in scores.items()}
    baseline = max(f1[title] for title in RIVALS)
    published = {title: figure for title, (_, figure) in TRAINERS.items()}
    return {
        "qa_models": table(
            ("Model", *TARGETS, "Mean macro-F1", "The paper's F1"),
            (
                (
                    title,
                    *(f"{each.macro_f1:.3f} ({each.accuracy:.3f})" for each in found),
                    f1[title],
                    published.get(title),
                )
                for title, found in scores.items()
            ),
        ),
        "qa_levels": table(
            ("Macro-F1", *TARGETS, "The paper's"),
            (
                (
                    f"{level}, by {title}",
                    *(getattr(each, level).macro_f1 for each in levels[title]),
                    figure if title == BEST_SWARM else None,
                )
                for level, figure in (("subjectivity", "0.84"), ("polarity", "0.78"))
                for title in (LBFGS, BEST_SWARM)
            ),
        ),
        "qa_claims": claims(
            [
                (
                    "The CRF by its swarm beats a plain CRF and an SVM",
                    "mean macro-F1, less the best baseline's",
                    f1[BEST_SWARM] - baseline,
                    _LEAST,
                ),
                ("The same, if L-BFGS trains it", "likewise", f1[LBFGS] - baseline, _LEAST),
                (
                    "The swarm trains better than L-BFGS",
                    "the swarm of 80, less L-BFGS",
                    f1[BEST_SWARM] - f1[LBFGS],
                    _LEAST,
                ),
                ("The swarm adds to L-BFGS", "the two in turn, less L-BFGS", f1[BOTH] - f1[LBFGS], _LEAST),
                ("More particles do better", "80, less 20", f1[BEST_SWARM] - f1[SMALL_SWARM], _LEAST),
                ("More dimensions do better", "30, less 20", f1[BEST_SWARM] - f1[NARROW_SWARM], _LEAST),
            ]
        ),
    }


def _trained(name: str, options: dict[str, Any]) -> Levels:
    labels = (label | {"keywords": None} for label in dataset(f"qa/{name}.train"))
    return levels_of(QAModel.train(labels, **options).evaluate(dataset(f"qa/{name}.test")))


def _scored(rival: Rival, train: Items, test: Items) -> Classification:
    """A rival's regularisation is chosen on a quarter of the training part."""
    rest, held = train.take(train.chains % 4 > 0), train.take(train.chains % 4 == 0)
    strength = max(
        _STRENGTHS,
        key=lambda each: classification(QA_SENTIMENTS, held.labels, rival(rest, held, each)).macro_f1,
    )
    return classification(QA_SENTIMENTS, test.labels, rival(train, test, strength))
