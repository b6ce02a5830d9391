"""Pairs from shapes alone."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from benchmarks.correspondence import guess
from maniport import InputError, ManifoldAligner
from maniport.align._guess import guess_pairs
from maniport.datasets import make_triplets
from maniport.numerics.graphs import hop_counts
from maniport.numerics.matching import transport

CLASSES = np.repeat(range(4), [150, 80, 40, 30])


def clusters(width, rng):
    """A fresh sample of a shape with no symmetry, turned into `width` dimensions."""
    points = np.array([[0, 0], [5, 0], [6, 4], [-1, 8]])[CLASSES] + rng.normal(size=(300, 2)) * 0.7
    return points @ np.linalg.qr(rng.normal(size=(width, 2)))[0].T


@pytest.fixture
def rings(rng):
    angles = (rng.permutation(200) + rng.random((2, 200))) * np.pi / 100
    places = [np.column_stack([np.cos(own), np.sin(own)]) for own in angles]
    return [places[0], 50 * places[1][:, ::-1]], places


def test_hops_are_shortest_paths(rng):
    X = np.vstack([rng.random((60, 2)), rng.random((20, 2)) + 9])[rng.permutation(80)]
    squares = cdist(X, X, "sqeuclidean")
    expected = shortest_path(squares.argsort().argsort() <= 5, directed=False, unweighted=True)
    expected[np.isinf(expected)] = expected[np.isfinite(expected)].max()
    assert_array_equal(hop_counts(squares, 5, 80), expected)


@pytest.mark.parametrize("grouped", [False, True])
def test_transport_equals_sinkhorn_in_logs(grouped, rng):
    A, B = rng.normal(size=(40, 3)), rng.normal(size=(30, 3))
    masses, potential = (rng.dirichlet(np.full(40, 9)), rng.dirichlet(np.full(30, 9))), np.zeros(30)
    for _ in range(5):
        plan, potential = transport(A, B, masses, potential, np.arange(30) % 4 if grouped else None)
    logs = A @ B.T
    for _ in range(300):
        logs += np.log(masses[1]) - logsumexp(logs, axis=0)
        logs += (np.log(masses[0]) - logsumexp(logs, axis=1))[:, None]
    assert_allclose(plan @ np.eye(30), np.exp(logs), rtol=0.02, atol=1e-7)


def test_a_shape_with_no_symmetry_is_matched(rng):
    sets = {"a": clusters(3, rng), "b": 1e3 * clusters(7, rng), "c": clusters(2, rng)}
    with warnings.catch_warnings(action="error"):
        guessed = guess_pairs(sets)
    assert list(guessed) == [("a", "b"), ("a", "c")]
    assert guessed.agreement > 0.9
    for first, second in (own.T for own in guessed.values()):
        assert len(set(first)) == len(set(second)) == len(first) > 200
    model = ManifoldAligner().fit(sets, pairs=guessed)
    assert np.mean(model.transfer(CLASSES, "b", "c") == CLASSES) > 0.97


def test_distances_do_as_well_and_a_seed_repeats(rng):
    sets = [cdist(X, X) for X in (clusters(3, rng), clusters(4, rng))]
    found, again = (guess_pairs(sets, metric="precomputed")[0, 1] for _ in range(2))
    assert_array_equal(found, again)
    assert np.mean(CLASSES[found[:, 0]] == CLASSES[found[:, 1]]) > 0.97


def test_a_symmetric_shape_draws_a_warning(rings):
    with pytest.warns(UserWarning, match="restarts disagree"):
        assert guess_pairs(rings[0]).agreement < 0.5


@pytest.mark.parametrize("kind", ["pairs", "triplets"])
def test_a_few_facts_settle_it(kind, rings):
    sets, places = rings
    given = np.arange(5)[:, None].repeat(2, axis=1)
    told = {"pairs": {(1, 0): given}, "triplets": make_triplets(places, 25, random_state=0)}
    found = guess_pairs(sets, **{kind: told[kind]})[0, 1]
    assert np.vecdot(places[0][found[:, 0]], places[1][found[:, 1]]).mean() > 0.9
    if kind == "pairs":
        assert_array_equal(found[np.isin(found, given).any(axis=1)], given)


def test_facts_that_the_shapes_contradict_draw_a_warning(rng):
    shuffled = {(0, 1): np.column_stack([rng.permutation(300)[:30], np.arange(0, 300, 10)])}
    with pytest.warns(UserWarning, match="with what you gave"):
        guess_pairs([clusters(3, rng), clusters(4, rng)], pairs=shuffled)


def test_refusals(sheets):
    for datasets, message in (
        ([sheets.places], "two data sets"),
        ([sheets.places, np.eye(4)], "4 different rows"),
    ):
        with pytest.raises(InputError, match=message):
            guess_pairs(datasets)
    for datasets in sheets.sets, sheets.sets[:1]:
        with pytest.raises(InputError, match="guess_pairs"):
            ManifoldAligner().fit(datasets)


@pytest.mark.parametrize(("task", "bar"), [("snareseq", 0.17), ("pbmc", 0.10)])
def test_single_cells(task, bar, real_data):
    assert guess(task, 0)[0] <= bar
