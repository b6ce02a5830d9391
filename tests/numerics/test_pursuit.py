import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import orthogonal_mp
from sklearn.preprocessing import normalize

from maniport.numerics.pursuit import encode


@pytest.mark.parametrize(
    ("n_atoms", "n_features", "n_nonzero"), [(1, 3, 1), (40, 16, 6), (129, 50, 20), (8, 30, 8)]
)
def test_it_matches_scikit_learn(n_atoms, n_features, n_nonzero, rng):
    atoms, X = normalize(rng.normal(size=(n_atoms, n_features))), rng.normal(size=(50, n_features))
    codes = encode(X, atoms, n_nonzero)
    expected = orthogonal_mp(atoms.T, X.T, n_nonzero_coefs=n_nonzero).T.reshape(50, n_atoms)
    assert_allclose(codes.toarray(), expected, atol=1e-9)
    assert codes.has_canonical_format


@pytest.mark.parametrize("size", [1e-100, 1, 1e100])
def test_it_stops_at_an_exact_fit(size, rng):
    atoms = normalize(rng.normal(size=(20, 60)))
    codes = encode(size * np.array([3 * atoms[4] - atoms[11], np.zeros(60)]), atoms, 10)
    assert codes.indices.tolist() == [4, 11]
    assert_allclose(codes.data / size, [3, -1])


def test_dependent_atoms_are_safe(rng):
    basis = rng.normal(size=(4, 12))
    atoms = normalize(
        np.vstack([basis, basis, basis + 1e-9 * rng.normal(size=(4, 12)), basis.sum(axis=0)])
    )
    X = rng.normal(size=(200, 12))
    codes = encode(X, atoms, 10)
    assert np.diff(codes.indptr).max() == 4
    assert_allclose(codes @ atoms, X @ np.linalg.pinv(basis) @ basis, atol=1e-7)
