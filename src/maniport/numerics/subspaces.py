"""Leading subspaces of sets of rows."""

import numpy as np
from scipy.linalg import cholesky, eigh, solve_triangular

from maniport import grassmann
from maniport._types import Array, Matrix
from maniport.numerics.rows import centre, dense

#: Up to this size an exact eigendecomposition of the Gram matrix is as fast as iterating.
_EXACT_SIZE = 1100


def principal_axes(X: Matrix, n_axes: int, *, n_passes: int | None = None) -> tuple[Array, Array]:
    """The leading right singular vectors of `X`, as columns, and their squared singular values.

    Fewer than `n_axes` come back if the rank is lower. Large matrices get subspace iteration
    from a fixed start; giving `n_passes` asks for that at any size, trading precision for time.
    """
    n_rows, n_features = X.shape
    size, width = min(X.shape), n_axes + 10
    if size > (2 * width if n_passes else max(_EXACT_SIZE, 2 * width)):
        frame = np.random.default_rng(0).standard_normal((n_features, width)).astype(X.dtype)
        for _ in range(n_passes or 8):
            frame = _orthonormalise(X.T @ (X @ frame))
        axes, energies = principal_axes(X @ frame, n_axes)
        return frame @ axes, energies
    gram = dense(X @ X.T if n_rows < n_features else X.T @ X)
    if 4 * n_axes < size:
        energies, vectors = eigh(gram, subset_by_index=(size - n_axes, size - 1))
    else:
        energies, vectors = np.linalg.eigh(gram)
    floor = energies[-1] * max(1e-10, 10 * np.finfo(gram.dtype).eps)
    kept = np.flatnonzero(energies > max(floor, 0))[::-1][:n_axes]
    axes = np.ascontiguousarray(vectors[:, kept])
    if n_rows < n_features:
        axes = (X.T @ axes) / np.sqrt(energies[kept])
    return fix_signs(axes), energies[kept]


def leading_subspace(X: Matrix, dimension: int, filler: Array | None = None) -> Array:
    """An orthonormal basis, (n_features, dimension), of the subspace that best fits the rows.

    Rows of too low a rank are completed from the span of `filler`, or else by fixed directions.
    """
    axes = principal_axes(X, dimension)[0].astype(np.float64)
    if missing := dimension - axes.shape[1]:
        if filler is None:
            filler = np.random.default_rng(0).standard_normal((X.shape[1], missing))
        outside = np.linalg.svd(filler - axes @ (axes.T @ filler), full_matrices=False)[0]
        axes = np.hstack([axes, outside[:, :missing]])
    return fix_signs(np.linalg.qr(axes)[0])


def overview(X: Matrix) -> Array:
    """Rows in their two leading principal components, for a picture."""
    centred = centre(X)
    return centred @ leading_subspace(centred, min(2, X.shape[1]))


def flow_factor(start: Array, end: Array) -> Array:
    """``L`` with ``L L'`` the mean projector along the geodesic: the geodesic flow kernel.

    The integrand is a slow sinusoid, so eight Gauss-Legendre nodes are exact to rounding.
    """
    nodes, weights = np.polynomial.legendre.leggauss(8)
    path = grassmann.geodesic(start, end, (nodes + 1) / 2) * np.sqrt(weights / 2)[:, None, None]
    span = np.linalg.qr(np.hstack([start, end]))[0]
    axes, energies = principal_axes(np.vstack(list(path.mT @ span)), span.shape[1])
    return fix_signs(span @ axes) * np.sqrt(energies)


def fix_signs(axes: Array) -> Array:
    """Flip columns to face one generic direction, so that rounding cannot change their signs."""
    facing = np.sqrt(np.arange(2.0, len(axes) + 2)) % 1 @ axes
    return axes * np.where(facing < 0, -1, 1).astype(axes.dtype)


def _orthonormalise(frame: Array) -> Array:
    """Cholesky QR, a few times faster than Householder's. Dependent columns shrink to nothing."""
    wide = frame.astype(np.float64)
    gram = wide.T @ wide
    gram[np.diag_indices_from(gram)] += 1e-14 * gram.trace() + 1e-300
    inverse = solve_triangular(cholesky(gram), np.eye(len(gram)))
    return (wide @ inverse).astype(frame.dtype)
