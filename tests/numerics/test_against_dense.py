"""The fast and the sparse routines, against slow and obvious ones."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from scipy.optimize import approx_fprime
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.special import log_expit
from scipy.stats import moment

from maniport.numerics import ordinal, rows
from maniport.numerics.discrepancy import mean_discrepancy
from maniport.numerics.graphs import affinity_graph, own_neighbors
from maniport.numerics.kernels import gaussian, whitener
from maniport.numerics.moments import moments, tame_rows
from maniport.numerics.neighbors import nearest
from maniport.numerics.procrustes import matching_rotation
from maniport.numerics.spaces import Space
from maniport.numerics.subspaces import leading_subspace


@pytest.fixture
def sparse(rng):
    return sp.csr_array(rng.random((60, 9)) * (rng.random((60, 9)) < np.linspace(0.1, 1, 9)))


def test_centred_sparse_rows_act_like_dense_ones(sparse, rng):
    X = rows.stack_rows(
        [rows.unit_rows(rows.centre(sparse)), sparse, rows.centre(sparse, np.ones(9))]
    )
    plain = sparse.toarray()
    centred = plain - plain.mean(axis=0)
    D = np.vstack([centred / np.linalg.norm(centred, axis=1, keepdims=True), plain, plain - 1])
    assert_allclose(X[5:150].toarray(), D[5:150], atol=1e-12)
    assert_allclose(X @ X.T, D @ D.T, atol=1e-12)
    assert_allclose(X.T @ X, D.T @ D, atol=1e-11)
    assert_allclose(rows.squared_norms(X), np.sum(D**2, axis=1))


def test_moments_and_outliers(sparse):
    plain = sparse.toarray()
    expected = [plain.mean(axis=0), plain.var(axis=0), moment(plain, 4)]
    assert_allclose(moments(sparse), expected)
    assert_allclose(moments(plain), expected)
    plain[[3, 8], [2, 8]] = 1e7
    for X in (plain, sp.csr_array(plain)):
        assert np.flatnonzero(~tame_rows(X)).tolist() == [3, 8]


@pytest.mark.parametrize("shape", [(50, 20), (2500, 3), (2500, 20)])
def test_nearest(shape, rng):
    X = rng.normal(size=shape)
    exact = cdist(X, X, "sqeuclidean")
    for skip in (0, 1):
        squares, indices = nearest(X, X, 4, skip_self=bool(skip))
        assert_array_equal(indices, exact.argsort()[:, skip : 4 + skip])
        assert_allclose(squares, np.sort(exact)[:, skip : 4 + skip], atol=1e-12)


@pytest.mark.parametrize(
    ("metric", "name", "power"),
    [
        ("cosine",) * 2 + (1,),
        ("correlation",) * 2 + (1,),
        ("standardized", "seuclidean", 2),
        ("manhattan", "cityblock", 2),
    ],
)
def test_spaces_are_proportional_to_scipys_distances(metric, name, power, sparse):
    expected = cdist(sparse.toarray(), sparse.toarray(), name) ** power
    for X in (sparse, sparse.toarray()):
        found = Space.around(X, metric).distances(sparse.toarray())
        assert_allclose(found / found.mean(), expected / expected.mean(), atol=1e-9)


def test_a_graph_in_pieces_is_joined(rng):
    X = rng.normal(size=(90, 2)) + 1000 * rng.integers(6, size=(90, 1))
    graph = affinity_graph(own_neighbors(lambda at: cdist(X[at], X, "sqeuclidean"), 90, 3))
    assert connected_components(graph)[0] == 1
    assert (graph != graph.T).nnz == 0


@pytest.mark.parametrize("shape", [(30, 200), (200, 30), (1200, 1300)])
def test_leading_subspace(shape, rng):
    X = rng.normal(size=(shape[0], 4)) @ rng.normal(size=(4, shape[1])) + 0.01 * rng.normal(
        size=shape
    )
    assert subspace_angles(leading_subspace(X, 4), np.linalg.svd(X)[2][:4].T).max() < 1e-8
    padded = leading_subspace(X[:2], 4)
    assert_allclose(padded.T @ padded, np.eye(4), atol=1e-12)


def test_kernels(rng):
    X = rng.normal(size=(300, 3))
    kernel = gaussian(X, X)
    assert_allclose(kernel, np.exp(-0.5 * cdist(X, X, "sqeuclidean")))
    W = whitener(kernel, 0.1)
    assert_allclose(W @ W.T, np.linalg.inv(kernel + 0.1 * np.eye(300)), atol=1e-10)
    discrepancy, noise = mean_discrepancy(kernel, np.full(150, 1 / 150))
    assert abs(discrepancy) < 3 * noise < 0.03


def test_procrustes_finds_a_planted_rotation(rng):
    centres = rng.normal(size=(12, 6))
    moving, fixed = (
        rows.unit_rows(centres[np.arange(600) % 12] + 0.1 * rng.normal(size=(600, 6))) for _ in "ab"
    )
    turn = np.eye(6)
    turn[:2, :2] = [[np.cos(0.5), np.sin(0.5)], [-np.sin(0.5), np.cos(0.5)]]
    assert_allclose(
        matching_rotation(moving, np.ones(600), fixed @ turn, 0.0, rng), turn, atol=0.05
    )


def test_the_ordinal_loss_and_its_gradient(rng):
    H, votes = rng.normal(size=(9, 3)), rng.random((40, 2))
    triplets = rng.random((40, 9)).argsort()[:, :3]

    def loss(flat):
        margins = ordinal.margins(flat.reshape(9, 3), triplets)
        return -(votes[:, 0] @ log_expit(margins) + votes[:, 1] @ log_expit(-margins))

    gradient = np.zeros_like(H)
    assert ordinal._loss(H, triplets, votes, gradient) == pytest.approx(loss(H))
    assert_allclose(gradient.ravel(), approx_fprime(H.ravel(), loss), atol=1e-5)
