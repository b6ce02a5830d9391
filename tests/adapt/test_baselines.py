import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad_vec
from scipy.spatial.distance import pdist
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import orthogonal_mp
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

from benchmarks.adaptation_tasks import published_features, surf
from maniport import KSVD, DictionaryInterpolation, GeodesicFlowKernel, SampledGeodesicFlow
from tests import literal


def literal_flow(X, target, d):
    Q = literal.complete(PCA(d).fit(X).components_.T)
    A = literal.direction(Q, PCA(d).fit(target).components_.T)
    return lambda t: literal.move(Q, A, t)


def test_gfk_is_the_integral_of_projectors(shifted):
    F = literal_flow(shifted.X, shifted.target, 5)
    kernel = quad_vec(lambda t: F(t) @ F(t).T, 0, 1)[0]
    rows = GeodesicFlowKernel(5).fit_domains(*shifted.data).transform(np.eye(24))
    assert_allclose(rows @ rows.T, kernel, atol=1e-9)


def test_gfk_stops_where_the_domains_disagree(rng):
    shared = np.array([9, 7, 5, 0, 0, *[0.1] * 15])
    X, target = rng.normal(size=(2, 3000, 20)) * shared
    X[:, 3], target[:, 4] = 2 * rng.normal(size=3000), 1 * rng.normal(size=3000)
    X[:, 5], target[:, 5] = 1.7 * rng.normal(size=3000), 0.9 * rng.normal(size=3000)
    X[:, 6], target[:, 6] = 0.5 * rng.normal(size=3000), 0.5 * rng.normal(size=3000)
    assert 4 <= GeodesicFlowKernel().fit_domains(X, None, target).n_components_ <= 10


def test_sgf_is_pls_on_sampled_projections(shifted):
    F = literal_flow(shifted.X, shifted.target, 5)
    projection = np.hstack([F(t) for t in np.linspace(0, 1, 4)])
    pls = PLSRegression(4, scale=False).fit(shifted.X @ projection, np.eye(4)[shifted.y])
    for n_latent, expected in [
        (None, shifted.target @ projection),
        ("auto", pls.transform(shifted.target @ projection)),
    ]:
        model = SampledGeodesicFlow(5, n_subspaces=4, n_latent=n_latent).fit_domains(*shifted.data)
        assert_allclose(pdist(model.transform(shifted.target)), pdist(expected), rtol=1e-6)


def test_ksvd_recovers_a_planted_dictionary(rng):
    atoms = normalize(rng.normal(size=(12, 40)))
    codes = rng.normal(size=(1500, 12)) * (rng.random((1500, 12)).argsort(axis=1) < 2)
    model = KSVD(16, n_nonzero=2).fit(codes @ atoms)
    assert np.median(np.abs(atoms @ model.components_.T).max(axis=1)) > 0.99


def test_interpolation_follows_the_formula(shifted):
    X, _, target = shifted.data
    model = DictionaryInterpolation(n_atoms=12, n_nonzero=3, damping=2, max_steps=3)
    path = model.fit_domains(*shifted.data).dictionaries_
    assert_allclose(path[0], KSVD(12, n_nonzero=3).fit(X).components_)
    codes = [orthogonal_mp(D.T, target.T, n_nonzero_coefs=3) for D in path]
    ridge = 2 * np.sum(codes[0] ** 2) / 12
    for D, G, following in zip(path, codes, path[1:], strict=False):
        step = (target.T - D.T @ G) @ G.T @ np.linalg.inv(ridge * np.eye(12) + G @ G.T)
        assert_allclose(following, normalize(D + step.T), atol=1e-9)
    joined = np.hstack(list(codes[-1].T @ path)) / np.sqrt(len(path))
    assert_allclose(pdist(model.transform(target)), pdist(joined), rtol=1e-6)


def test_gfk_lands_near_its_published_figure(real_data):
    scores = []
    for _, X, y, target, truth in surf():
        X, target = published_features(X), published_features(target)
        model = GeodesicFlowKernel().fit_domains(X, y, target)
        neighbour = KNeighborsClassifier(1).fit(model.transform(X), y)
        scores.append(neighbour.score(model.transform(target), truth))
    assert 100 * np.mean(scores) == pytest.approx(43.1, abs=1.5)
