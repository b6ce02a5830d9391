"""Gaussian kernels, and the ridge regression that is built on them."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, get_lapack_funcs

from maniport._arrays import exp_in_place, namespace
from maniport._types import Array


def gaussian(A: Array, B: Array) -> Array:
    """``exp(-|a - b|^2 / 2)`` for every pair of rows."""
    return exp_in_place(squared_distances(A, B, -0.5))


def squared_distances(A: Array, B: Array, factor: float = 1.0) -> Array:
    """``factor |a - b|^2`` for every pair. Two more columns put all of it into one product."""
    xp = namespace(A)
    a, b = xp.vecdot(A, A)[:, None], xp.vecdot(B, B)[:, None]
    left = xp.concat([A * (-2 * factor), factor * a, xp.full_like(a, factor)], axis=1)
    return left @ xp.concat([B, xp.ones_like(b), b], axis=1).T


def whitener(gram: Array, ridge: float) -> Array:
    """An upper triangular ``W`` with ``W W' = (gram + ridge I)^-1``."""
    shifted = gram.copy()
    shifted[np.diag_indices_from(shifted)] += ridge
    factor = cholesky(shifted.T, lower=False, overwrite_a=True, check_finite=False)
    (invert,) = get_lapack_funcs(("trtri",), (factor,))
    return invert(factor, lower=0, overwrite_c=1)[0]


def leave_one_out(hat: Array) -> Callable[[Array, Array], Array]:
    """What turns fitted and wanted values into each row's fit without its own.

    ``hat @ hat.T`` is the ridge's hat matrix.
    """
    leverage = np.minimum(np.vecdot(hat, hat), 0.99)[:, None]
    return lambda fitted, wanted: (fitted - leverage * wanted) / (1 - leverage)
