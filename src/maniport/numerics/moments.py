"""Column statistics of dense or sparse rows."""

import numpy as np
import scipy.sparse as sp

from maniport._types import Array, Matrix
from maniport.numerics.rows import dense, reciprocal, spaced_rows

#: A row whose worst cell is this many times worse than in nine rows of ten is faulty. Heavy tails
#: are common to many rows, and so raise the bar.
_WILD = 30


def moments(X: Matrix, weights: Array | None = None) -> Array:
    """Each column's mean, variance and fourth central moment, as (3, n_features)."""
    n_rows, n_features = X.shape
    weights = np.full(n_rows, 1 / n_rows) if weights is None else weights / weights.sum()
    if sp.issparse(X):
        mean = weights @ X
        shares = np.repeat(weights, np.diff(X.indptr))
        zeros = np.maximum(1 - np.bincount(X.indices, shares, n_features), 0)
        zeros[np.bincount(X.indices, minlength=n_features) == n_rows] = 0
        squares = (X.data - mean[X.indices]) ** 2
        variance = np.bincount(X.indices, shares * squares, n_features) + zeros * mean**2
        fourth = np.bincount(X.indices, shares * squares**2, n_features) + zeros * mean**4
    else:
        squares = X.astype(np.float64)
        mean = weights @ squares
        squares -= mean
        variance = weights @ np.square(squares, out=squares)
        fourth = weights @ np.square(squares, out=squares)
    varies = variance > (4 * np.finfo(X.dtype).eps * mean) ** 2 + (1e-13 * mean) ** 2
    return np.stack([mean, variance * varies, fourth * varies])


def tame_rows(X: Matrix, wild: float = _WILD) -> Array:
    """A mask that leaves out rows with wild cells, up to a tenth of all rows.

    A column's typical deviation is the geometric mean of those that are not 0, which neither a
    few huge cells nor many zeros can move. Blanks are never wild.
    """
    if count_blanks(X).any():
        X = _with_typical_blanks(X)
    probe = spaced_rows(X, 200)
    if sp.issparse(X):
        # Columns that are mostly zero have median 0, and the others are dense in all but name.
        full = 2 * (probe != 0).sum(axis=0) >= probe.shape[0]
        thin = abs(probe[:, ~full])
        thin.eliminate_zeros()
        logs = np.bincount(thin.indices, np.log(thin.data), thin.shape[1])
        unit = _per_deviation(logs, np.bincount(thin.indices, minlength=thin.shape[1]))
        wildness = _wildness(dense(X[:, full]), dense(probe[:, full]))
        if len(unit):
            wildness = np.maximum(wildness, dense((abs(X[:, ~full]) * unit).max(axis=1)).ravel())
    else:
        wildness = _wildness(X, probe)
    return wildness <= wild * max(1, np.quantile(wildness, 0.9, method="higher"))


def _with_typical_blanks(X: Matrix) -> Matrix:
    if sp.issparse(X):
        return sp.csr_array((np.nan_to_num(X.data), X.indices, X.indptr), X.shape)
    medians = np.ma.median(np.ma.masked_invalid(spaced_rows(X, 200)), axis=0).filled(0)
    return np.where(np.isnan(X), medians.astype(X.dtype), X)


def _wildness(X: Array, probe: Array) -> Array:
    median = np.median(probe, axis=0)
    deviations = np.abs(probe - median)
    logs = np.log(np.where(deviations > 0, deviations, 1)).sum(axis=0)
    cells = X - median
    with np.errstate(over="ignore"):
        cells *= _per_deviation(logs, (deviations > 0).sum(axis=0)).astype(X.dtype)
    return np.abs(cells, out=cells).max(axis=1, initial=0)


def _per_deviation(logs: Array, counts: Array) -> Array:
    return np.exp(np.minimum(-logs * reciprocal(counts.astype(float)), 80)) * (counts > 0)


def count_blanks(X: Matrix) -> Array:
    """How many of each column's cells are NaN."""
    if sp.issparse(X):
        return np.bincount(X.indices[np.isnan(X.data)], minlength=X.shape[1])
    return np.isnan(X).sum(axis=0)


def blank_means(X: Matrix, otherwise: Array) -> Array:
    """Each column's mean over the cells that are not NaN, or `otherwise` if there are none."""
    counts = X.shape[0] - count_blanks(X)
    if sp.issparse(X):
        sums = np.bincount(X.indices, np.nan_to_num(X.data), X.shape[1])
    else:
        sums = X.sum(axis=0, dtype=np.float64, where=X == X)
    return np.where(counts > 0, sums / np.maximum(counts, 1), otherwise)


def two_valued(X: Matrix) -> Array:
    """Which columns take exactly two values."""
    low, high = dense(X.min(axis=0)), dense(X.max(axis=0))
    if not sp.issparse(X):
        return (low < high) & ((low == X) | (high == X)).all(axis=0)
    between = (X.data > low[X.indices]) & (X.data < high[X.indices])
    stored, others = (np.bincount(X.indices, w, X.shape[1]) for w in (None, between))
    return (low < high) & (others == 0) & ((stored == X.shape[0]) | (low == 0) | (high == 0))
