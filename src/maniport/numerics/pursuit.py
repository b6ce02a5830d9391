"""Orthogonal matching pursuit on many dictionaries at once, from correlations and Gram matrices."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from numba import njit

from maniport._chunks import map_chunks
from maniport._types import Array, Matrix
from maniport.numerics.rows import row_width

#: Gram matrices grow with the square of this.
MOST_ATOMS = 4096
#: An atom whose squared distance from the chosen ones is below this adds only rounding error.
_DEPENDENT = 1e-11
#: A row is fitted exactly once the best correlation has fallen by this factor.
_FITTED = 1e-11


def sparse_codes(
    X: Matrix, correlate: Callable[[Matrix], Array], grams: Array, which: Array, n_nonzero: int
) -> Matrix:
    """Greedy solutions of ``min |x - D z|`` with at most `n_nonzero` entries in ``z``.

    Parameters
    ----------
    X : matrix of shape (n_rows, n_features)
    correlate : callable
        Maps rows to their products with every atom, (n_rows, n_dictionaries, n_atoms).
    grams : ndarray of shape (n_grams, n_atoms, n_atoms)
        Atoms have unit length.
    which : ndarray of shape (n_dictionaries,)
        The Gram matrix of each dictionary; rotated copies of a dictionary share one.

    Returns
    -------
    CSR array of shape (n_rows, n_dictionaries * n_atoms)
    """
    n_rows, n_columns = X.shape[0], len(which) * grams.shape[1]
    per_row = len(which) * n_nonzero
    index = np.int32 if max(n_rows * per_row, n_columns) < 2**31 else np.int64
    columns = np.zeros((n_rows, len(which), n_nonzero), index)
    values = np.zeros(columns.shape)

    def run(rows: slice) -> None:
        correlations = np.ascontiguousarray(correlate(X[rows]), dtype=np.float64)
        _pursue(correlations, grams, which, columns[rows], values[rows])

    map_chunks(run, n_rows, n_columns + row_width(X))
    starts = np.arange(n_rows + 1, dtype=index) * per_row
    codes = sp.csr_array((values.ravel(), columns.ravel(), starts), shape=(n_rows, n_columns))
    codes.eliminate_zeros()
    return codes


def encode(X: Matrix, dictionary: Array, n_nonzero: int) -> Matrix:
    """`sparse_codes` on one dictionary, (n_atoms, n_features)."""
    gram = (dictionary @ dictionary.T)[None]
    atoms = np.ascontiguousarray(dictionary.T)
    return sparse_codes(X, lambda rows: (rows @ atoms)[:, None], gram, np.zeros(1, int), n_nonzero)


@njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def _pursue(correlations: Array, grams: Array, which: Array, columns: Array, values: Array) -> None:
    """Fill `columns` and `values`, using up `correlations`.

    ``W[k]`` holds every atom's product with the k-th chosen atom, after Gram-Schmidt. That makes
    each step one update of the residual's correlations, and leaves one triangular solve at the end.
    """
    n_rows, n_dictionaries, n_atoms = correlations.shape
    n_nonzero = values.shape[2]
    W = np.empty((n_nonzero, n_atoms))
    chosen = np.empty(n_nonzero, np.int64)
    z, inverse = np.empty(n_nonzero), np.empty(n_nonzero)
    # Magnitudes order as their bits do. With the atom's number in the lowest bits, one integer
    # maximum, which vectorises, finds the best atom.
    bits = correlations.view(np.int64)
    low = 1
    while low < n_atoms:
        low = 2 * low + 1
    high = 0x7FFFFFFFFFFFFFFF ^ low
    for row in range(n_rows):
        for step in range(n_dictionaries):
            g = which[step]
            floor = 0.0
            k = 0
            while k < n_nonzero:
                key = 0
                for a in range(n_atoms):
                    key = max(key, (bits[row, step, a] & high) | (low - a))
                best = low - (key & low)
                correlation = correlations[row, step, best]
                outside = grams[g, best, best]
                for i in range(k):
                    outside -= W[i, best] * W[i, best]
                if abs(correlation) <= floor or outside <= _DEPENDENT:
                    break
                floor = max(floor, _FITTED * abs(correlation))
                scale = 1 / np.sqrt(outside)
                weight = correlation * scale
                chosen[k], z[k], inverse[k] = best, weight, scale
                if k + 1 < n_nonzero:
                    for a in range(n_atoms):
                        W[k, a] = grams[g, best, a] * scale
                    for i in range(k):
                        factor = W[i, best] * scale
                        for a in range(n_atoms):
                            W[k, a] -= factor * W[i, a]
                    for a in range(n_atoms):
                        correlations[row, step, a] -= weight * W[k, a]
                    correlations[row, step, best] = 0.0
                k += 1
            for i in range(k - 1, -1, -1):
                for j in range(i + 1, k):
                    z[i] -= W[i, chosen[j]] * z[j]
                z[i] *= inverse[i]
            for i in range(k):
                place = 0
                for j in range(k):
                    place += chosen[j] < chosen[i]
                columns[row, step, place] = step * n_atoms + chosen[i]
                values[row, step, place] = z[i]
