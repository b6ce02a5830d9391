import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles

from maniport import grassmann
from tests import literal

SHAPES = [(12, 3), (7, 1), (6, 3), (7, 5), (4, 4), (50, 20)]


def bases(rng, *shape):
    return np.linalg.qr(rng.normal(size=shape))[0]


def tangent_at(rng, X):
    noise = rng.normal(size=X.shape)
    return noise - X @ (X.mT @ noise)


def assert_same_span(X, Y, atol=1e-12):
    assert_allclose(X @ X.mT, Y @ Y.mT, atol=atol)


def pair_at(rng, angles, batch):
    d = len(angles)
    frame = bases(rng, *batch, 2 * d + 3, 2 * d)
    X, U = frame[..., :d], frame[..., d:]
    Y = X * np.cos(angles) + U * np.sin(angles)
    return X @ bases(rng, *batch, d, d), Y @ bases(rng, *batch, d, d)


@pytest.mark.parametrize("shape", SHAPES)
def test_exp_undoes_log(rng, shape):
    X, Y = bases(rng, 2, 30, *shape)
    tangent = grassmann.log(X, Y)
    end = grassmann.exp(X, tangent)
    assert_allclose(X.mT @ tangent, 0, atol=1e-13)
    assert_same_span(end, Y)
    assert_allclose(np.linalg.norm(tangent, axis=(1, 2)), grassmann.distance(X, Y), atol=1e-11)


@pytest.mark.parametrize("count", [1, 64])
@pytest.mark.parametrize("shape", SHAPES)
def test_angles_match_scipy(rng, shape, count):
    X, Y = bases(rng, 2, count, *shape)
    expected = [np.sort(subspace_angles(x, y)) for x, y in zip(X, Y, strict=True)]
    assert_allclose(grassmann.principal_angles(X, Y), expected, atol=1e-7)


@pytest.mark.parametrize("batch", [(), (64,)])
@pytest.mark.parametrize(
    "angles",
    [
        [0, 0, 0],
        [np.pi / 2] * 3,
        [1e-10, 2e-10, 3e-10],
        [0, 1e-10, np.pi / 2],
        [1e-12, 1e-8, 0.3, np.pi / 2 - 1e-9],
        [0.01, 0.5, 0.5, 0.5 + 1e-8, 1.56],
    ],
)
def test_exact_at_extreme_angles(rng, angles, batch):
    X, Y = pair_at(rng, np.array(angles), batch)
    expected = np.broadcast_to(angles, (*batch, len(angles)))
    assert_allclose(grassmann.principal_angles(X, Y), expected, rtol=1e-10, atol=5e-15)
    speeds = np.linalg.svd(grassmann.log(X, Y), compute_uv=False)[..., ::-1]
    assert_allclose(speeds, expected, rtol=0, atol=1e-14)
    halfway = grassmann.geodesic(X, Y, 0.5)
    assert_allclose(grassmann.principal_angles(halfway, Y), expected / 2, rtol=1e-10, atol=1e-14)
    assert_same_span(grassmann.geodesic(X, Y, 1), Y, atol=1e-14)


def test_matches_the_papers_formulas(rng):
    X, Y = bases(rng, 2, 11, 3)
    Q = literal.complete(X)
    A, B = literal.direction(Q, Y), rng.normal(size=(8, 3))
    direction = grassmann.log(X, Y)
    assert_allclose(direction, Q[:, 3:] @ A, atol=1e-12)
    assert_allclose(grassmann.geodesic(X, Y, 0.3), literal.move(Q, A, 0.3), atol=1e-12)
    carried = grassmann.parallel_transport(X, direction, Q[:, 3:] @ B, t=0.3)
    assert_allclose(carried, (Q @ literal.flow(A, 0.3))[:, 3:] @ B, atol=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
def test_transport_is_a_reversible_isometry(rng, shape):
    X = bases(rng, *shape)
    direction, a, b = (tangent_at(rng, X) for _ in range(3))
    end = grassmann.exp(X, 0.7 * direction)
    carried = grassmann.parallel_transport(X, direction, [a, b, direction], t=0.7)
    assert_allclose(end.T @ carried, 0, atol=1e-11)
    assert_allclose(carried[0].T @ carried[1], a.T @ b, atol=1e-11)
    back = grassmann.parallel_transport(end, carried[2], carried[0], t=-0.7)
    assert_allclose(back, a, atol=1e-11)


def test_batches_broadcast_and_equal_single_calls(rng):
    X, Y = bases(rng, 3, 1, 40, 4), bases(rng, 500, 40, 4)
    assert_allclose(grassmann.log(X, Y)[2, 377], grassmann.log(X[2, 0], Y[377]), atol=1e-13)
    assert grassmann.distance(X, Y)[1, 499] == pytest.approx(grassmann.distance(X[1, 0], Y[499]))
    assert grassmann.distance(Y[:0], Y[0]).shape == (0,)
    times = np.linspace(0, 1, 5)
    path = grassmann.geodesic(Y[0], Y[1], times)
    assert_allclose(grassmann.distance(Y[0], path), times * grassmann.distance(*Y[:2]), atol=1e-12)


def test_karcher_mean_matches_algorithm_1(rng):
    centre = bases(rng, 2, 1, 14, 2)
    points = grassmann.exp(centre, 0.1 * rng.normal(size=(2, 5, 14, 2)))
    means = grassmann.karcher_mean(points)
    for mean, group in zip(means, points, strict=True):
        assert_same_span(mean, literal.karcher_mean(group, group[0]), atol=1e-9)
    assert_same_span(grassmann.karcher_mean(points[:, ::-1]), means, atol=1e-9)
    assert_same_span(grassmann.karcher_mean(points[0, :2]), grassmann.geodesic(*points[0, :2], 0.5))


def test_karcher_mean_says_when_it_stops_early(rng):
    with pytest.warns(RuntimeWarning, match="did not reach"):
        grassmann.karcher_mean(bases(rng, 6, 20, 3), max_iter=2)


@pytest.mark.parametrize("count", [1, 64])
@pytest.mark.parametrize("function", [grassmann.log, grassmann.distance])
def test_bad_bases_are_refused(rng, function, count):
    X = bases(rng, count, 8, 3)
    holed, skewed = X.copy(), X.copy()
    holed[-1, 0, 0] = np.nan
    skewed[..., 0] = skewed[..., 1]
    for bad, message in [
        (2 * X, "Y must have finite, orthonormal"),
        (holed, "Y must have finite, orthonormal"),
        (skewed, "Y must have finite, orthonormal"),
        (X.mT, "its columns"),
        (X[..., :2], "must agree"),
    ]:
        with pytest.raises(ValueError, match=message):
            function(X, bad)
