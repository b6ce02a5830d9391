"""Learning a dictionary, and moving one towards other rows."""

import numpy as np

from maniport._types import Array, Matrix
from maniport.numerics.pursuit import encode
from maniport.numerics.rows import dense, unit_rows


def ksvd(X: Matrix, n_atoms: int, n_nonzero: int, n_rounds: int, rng: np.random.Generator) -> Array:
    """K-SVD (Aharon, Elad and Bruckstein, 2006): (n_atoms, n_features), with unit rows.

    Each atom's SVD is one step of the power method, so the residual is never formed.
    """
    noise = unit_rows(rng.standard_normal((n_atoms, X.shape[1])))
    starts = dense(X[np.resize(rng.permutation(X.shape[0]), n_atoms)])
    # The noise separates atoms that start from equal rows, and stands in for zero rows.
    atoms = unit_rows(unit_rows(starts) + 1e-3 * noise)
    for _ in range(n_rounds):
        codes = encode(X, atoms, n_nonzero)
        owners = np.repeat(np.arange(X.shape[0]), np.diff(codes.indptr))
        for a in range(n_atoms):
            if not len(entries := np.flatnonzero(codes.indices == a)):
                continue
            weights = codes.data[entries] / np.abs(codes.data[entries]).max()
            codes.data[entries] = 0
            rows, others = X[owners[entries]], codes[owners[entries]]
            direction = weights @ rows - (weights @ others) @ atoms
            if (length := np.linalg.norm(direction)) > 0:
                atoms[a] = direction / length
            codes.data[entries] = rows @ atoms[a] - others @ (atoms @ atoms[a])
    return atoms


def interpolate(
    atoms: Array, X: Matrix, n_nonzero: int, damping: float, max_steps: int, tol: float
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
        pull = dense(codes.T @ X) - gram @ atoms
        step = np.linalg.solve(gram + ridge * np.eye(len(atoms)), pull)
        atoms = unit_rows(atoms + step)
        path.append(atoms)
        if np.sqrt(np.vecdot(step, step).mean()) <= tol:
            break
    return np.array(path)
