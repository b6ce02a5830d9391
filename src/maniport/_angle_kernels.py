"""Kernels for the principal angles of large batches, where NumPy's extra passes would dominate."""

import numpy as np
from numba import njit

from maniport._types import Array


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def overlaps(X: Array, Y: Array) -> tuple[Array, float, float]:
    """``X'Y`` for each pair, and the sums of squares of `X` and `Y`, in one pass over memory."""
    count, n, d = X.shape
    block = max(64, 8192 // d)  # BLAS is nearly twice as fast on blocks that fit its cache
    products, part = np.zeros((count, d, d)), np.empty((d, d))
    x_squares = y_squares = 0.0
    for pair in range(count):
        for start in range(0, n, block):
            x, y = X[pair, start : start + block], Y[pair, start : start + block]
            products[pair] += np.dot(x.T, y, part)
            x_flat, y_flat = x.ravel(), y.ravel()
            for i in range(len(x_flat)):
                x_squares += x_flat[i] * x_flat[i]
                y_squares += y_flat[i] * y_flat[i]
    return products, x_squares, y_squares


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def column_lengths(columns: Array) -> Array:
    """Rotate columns in place until orthogonal (one-sided Jacobi), and return their lengths.

    `columns` is (column, entry, matrix): with the batch last, each loop runs in SIMD lanes.
    """
    d, _, n_matrices = columns.shape
    gap, dot, cos, sin = np.empty((4, n_matrices))
    for _ in range(60):
        tangled = 0
        for p in range(d):
            for q in range(p):
                a, b = columns[p], columns[q]
                gap[:] = 0.0
                dot[:] = 0.0
                for i in range(d):
                    for m in range(n_matrices):
                        gap[m] += (b[i, m] * b[i, m] - a[i, m] * a[i, m]) / 2
                        dot[m] += a[i, m] * b[i, m]
                for m in range(n_matrices):
                    radius = np.sqrt(gap[m] * gap[m] + dot[m] * dot[m]) + 1e-150
                    tan = dot[m] / (gap[m] + np.copysign(radius, gap[m]))
                    cos[m] = 1 / np.sqrt(1 + tan * tan)
                    sin[m] = tan * cos[m]
                    # The rotation moves each squared length by this much.
                    tangled += abs(tan * dot[m]) > 1e-13
                for i in range(d):
                    for m in range(n_matrices):
                        x, y = a[i, m], b[i, m]
                        a[i, m], b[i, m] = cos[m] * x - sin[m] * y, sin[m] * x + cos[m] * y
        if not tangled:
            break
    return np.sqrt((columns * columns).sum(axis=1))
