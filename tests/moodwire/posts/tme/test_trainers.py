import numpy as np
import pytest
from scipy import sparse, special

from moodwire import PostModel
from moodwire.numerics.sparse import Sparse
from moodwire.posts.tme import gis, lbfgs, prior
from moodwire.text.tokens import tokenize


def as_sparse(dense):
    rows, columns = np.nonzero(dense)
    return Sparse.of(rows, columns, dense[rows, columns], dense.shape)


def random_problem(rng, texts=40, features=12, classes=3):
    design = rng.normal(size=(texts, features)) * (rng.random((texts, features)) < 0.4)
    spread = np.eye(features) + rng.random((features, features)) * (rng.random((features, features)) < 0.2)
    shares = rng.dirichlet(np.ones(classes), texts).astype(np.float32)
    return lbfgs.Problem(as_sparse(design), shares, rng.random(texts, np.float32) + 0.5, as_sparse(spread))


@pytest.mark.parametrize("classes", [1, 3, 5, 6, 13])
def test_sparse_products_agree_with_scipy(classes):
    rng = np.random.default_rng(classes)
    theirs = sparse.random_array((30, 20), density=0.1, rng=rng).tocsr()
    ours, dense = as_sparse(theirs.toarray()), rng.random((30, classes), np.float32)
    np.testing.assert_allclose(ours.times(dense[:20]), theirs @ dense[:20], atol=1e-5)
    np.testing.assert_allclose(ours.transposed().times(dense), theirs.T @ dense, atol=1e-5)
    rows = np.array([7, 2, 2, 29])
    np.testing.assert_allclose(ours.take(rows).times(dense[:20]), theirs[rows] @ dense[:20], atol=1e-5)


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    problem, point = random_problem(rng), rng.normal(size=(12, 3)).astype(np.float32) / 3
    _, gradient = problem.objective(point, 2.0)
    for place in np.ndindex(point.shape):
        step = np.zeros_like(point)
        step[place] = 0.01
        slope = (problem.objective(point + step, 2.0)[0] - problem.objective(point - step, 2.0)[0]) / 0.02
        assert gradient[place] == pytest.approx(slope, abs=0.01)


def test_lbfgs_stops_where_the_gradient_vanishes():
    problem, start = random_problem(np.random.default_rng(1)), np.zeros((12, 3), np.float32)
    found = lbfgs.fit(problem, 1.0, start, 100, lambda: None)
    assert (
        np.abs(problem.objective(found, 1.0)[1]).max() < 0.03 * np.abs(problem.objective(start, 1.0)[1]).max()
    )


def test_gis_meets_the_papers_moment_constraints():
    rng = np.random.default_rng(2)
    design, shares = (
        (rng.random((60, 6)) < 0.5).astype(float),
        rng.dirichlet(np.ones(3), 60).astype(np.float32),
    )
    weights = gis.train(as_sparse(design), shares, 500, lambda: None)
    np.testing.assert_allclose(
        design.T @ special.softmax(design @ weights, axis=1), design.T @ shares, atol=0.01
    )


def test_a_known_word_folds_in_the_grams_that_it_would_have_if_unknown():
    model = PostModel.starter()
    features, reading = model.heads.features, model.reader.read(tokenize(["wonderful"]))
    folded = prior.word_grams(features, model.reader.vocabulary, reading.rows)
    unknown = features.of(reading._replace(rows=np.array([-1], np.int32)))
    assert len(folded.columns) > 10
    assert unknown.columns[unknown.columns >= features.first_key].tolist() == folded.columns.tolist()
