import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import orthogonal_mp
from sklearn.preprocessing import normalize

from benchmarks.adaptation_tasks import table1
from maniport import ParallelTransportClassifier, ParallelTransportEncoder, grassmann
from tests import literal


@pytest.fixture(scope="module")
def union():
    """Three classes on nearby planes in R^12, where the Karcher mean is unique."""
    rng = np.random.default_rng(0)
    centre = np.linalg.qr(rng.normal(size=(12, 2)))[0]
    planes = centre + 0.08 * rng.normal(size=(3, 12, 2))
    y = np.arange(90) % 3
    X, target = (
        normalize(
            (moved[y] @ rng.normal(size=(90, 2, 1)))[..., 0] + 0.01 * rng.normal(size=(90, 12))
        )
        for moved in (planes, planes + 0.1 * rng.normal(size=(12, 2)))
    )
    return X, y, target


def pca(rows, d):
    return np.linalg.svd(rows)[2][:d].T


def test_dictionaries_match_the_literal_algorithms(union):
    X, y, target = union
    model = ParallelTransportEncoder(2, n_transported=4, n_closing=2, step_size=0.3, n_neighbors=8)
    found = model.fit_domains(X, y, target).dictionaries_
    sources, targets = [pca(X[y == c], 2) for c in range(3)], []
    for S in sources:
        seed = target[np.linalg.norm(target - target @ S @ S.T, axis=1).argmin()]
        targets.append(pca(target[np.linalg.norm(target - seed, axis=1).argsort()[:8]], 2))
    means = [literal.karcher_mean(group, group[0]) for group in (sources, targets)]
    expected = literal.dictionaries(sources, targets, *means, K=4, t=0.3, K1=2)
    # The mean's basis is arbitrary, and turns every subspace's basis alike.
    turn = np.kron(np.eye(3), found[0, :2] @ expected[0, :2].T)
    assert_allclose(found, turn @ expected, atol=1e-8)


def test_codes_and_reconstructions_match_scikit_learn(shifted):
    model = ParallelTransportEncoder(4, n_nonzero=5).fit_domains(*shifted.data)
    rows = shifted.target[:20]
    expected = [orthogonal_mp(D.T, rows.T, n_nonzero_coefs=5).T for D in model.dictionaries_]
    assert_allclose(model.transform(rows).toarray(), np.hstack(expected), atol=1e-8)
    rebuilt = np.array(expected) @ model.dictionaries_
    assert_allclose(model.reconstruct(rows), rebuilt.swapaxes(0, 1), atol=1e-8)


def test_the_path_ends_near_the_target(shifted):
    model = ParallelTransportEncoder(n_closing=9).fit_domains(*shifted.data)
    subspaces = model.dictionaries_[5:].reshape(10, 4, 5, 24).mT
    gaps = grassmann.distance(subspaces, model.target_subspaces_)
    assert_allclose(gaps, np.linspace(1, 0.1, 10)[:, None] * gaps[0], atol=1e-9)


def test_many_or_tiny_classes_are_clustered(rng):
    X = rng.normal(size=(400, 20))
    for y, n_subspaces in [(np.arange(400) % 8, 8), (np.arange(400) % 100, 40), (None, 10)]:
        assert len(ParallelTransportEncoder().fit_domains(X, y, X).source_subspaces_) == n_subspaces


@pytest.mark.parametrize("Estimator", [ParallelTransportEncoder, ParallelTransportClassifier])
@pytest.mark.parametrize(
    "setting",
    [
        {"n_components": 3},
        {"n_nonzero": 2},
        {"n_transported": 2},
        {"n_closing": 0},
        {"step_size": 0.5},
        {"n_neighbors": 50},
        {"n_subspaces": 6},
        {"n_rounds": 2},
    ],
)
def test_each_setting_takes_effect(Estimator, setting, shifted):
    def result(**options):
        model = Estimator(**{"step_size": 0.3, "n_rounds": 1} | options).fit_domains(*shifted.data)
        return model.dictionaries_.sum(), model.n_nonzero_

    assert result(**setting) != result()


def test_table1(real_data):
    scores = [
        ParallelTransportClassifier().fit_domains(X, y, target).score(target, truth)
        for _, X, y, target, truth in table1(range(3))
    ]
    assert np.mean(scores) >= 0.415
