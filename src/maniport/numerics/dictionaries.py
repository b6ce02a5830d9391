"""Learning a dictionary, and moving one towards other rows."""

import numpy as np

from maniport._types import Array
from maniport.numerics.pursuit import encode
from maniport.numerics.rows import unit_rows


def ksvd(X: Array, n_atoms: int, n_nonzero: int, n_rounds: int, rng: np.random.Generator) -> Array:
    """K-SVD (Aharon, Elad and Bruckstein, 2006): (n_atoms, n_features), with unit rows.

    Each atom's SVD is one step of the power method, as in Rubinstein, Zibulevsky and Elad (2008).
    """
    noise = unit_rows(rng.standard_normal((n_atoms, X.shape[1])))
    # The noise separates atoms that start from equal rows, and stands in for zero rows.
    atoms = unit_rows(unit_rows(X[np.resize(rng.permutation(len(X)), n_atoms)]) + 1e-3 * noise)
    for _ in range(n_rounds):
        codes = encode(X, atoms, n_nonzero).tocsc()
        residual = X - codes @ atoms
        for a in range(n_atoms):
            own = slice(codes.indptr[a], codes.indptr[a + 1])
            users, weights = codes.indices[own], codes.data[own]
            wanted = residual[users] + np.outer(weights, atoms[a])
            direction = weights / np.abs(weights).max(initial=1e-300) @ wanted
            if (length := np.linalg.norm(direction)) > 0:
                atoms[a] = direction / length
                residual[users] = wanted - np.outer(wanted @ atoms[a], atoms[a])
    return atoms


def interpolate(
    atoms: Array, X: Array, n_nonzero: int, damping: float, max_steps: int, tol: float
) -> Array:
    """The path of dictionaries of Ni, Qiu and Chellappa (2013), from `atoms` towards `X`.

    With codes ``G`` and residuals ``J``, each step adds ``(lambda I + G'G)^-1 G'J`` and
    renormalises. ``lambda`` is `damping` times the mean of the first ``G'G``'s diagonal.
    """
    path, ridge = [atoms], None
    for _ in range(max_steps):
        codes = encode(X, atoms, n_nonzero)
        gram = (codes.T @ codes).toarray()
        ridge = ridge or damping * gram.diagonal().mean() + 1e-300
        step = np.linalg.solve(gram + ridge * np.eye(len(atoms)), codes.T @ X - gram @ atoms)
        atoms = unit_rows(atoms + step)
        path.append(atoms)
        if np.sqrt(np.vecdot(step, step).mean()) <= tol:
            break
    return np.array(path)
