"""Bring raw features to one scale, whatever their units and outliers."""

import numpy as np
import scipy.sparse as sp

from maniport._arrays import beside, namespace
from maniport._types import Array, Matrix
from maniport.numerics.rows import (
    centre,
    dense,
    scale_rows,
    squared_norms,
    stack_rows,
)

#: Rows of standardised features are divided by ``sqrt(|z|^2 + this)``. Wide rows end near length
#: 1, narrow ones keep their length's information, and no outlier goes far.
SOFTENING = 4.0
#: Roots and shares turn a larger background than this into a change of shape.
_BACKGROUND = 0.05
#: This share of the rows may ignore a background, as blank ones do.
_STRAYS = 0.03
#: Its square, summed over a row, still fits in float32.
_LARGEST = 1e15


def rescaled(X: Matrix, factors: Array, offsets: Array) -> Matrix:
    """``x * factors + offsets``, kept finite. Sparse rows fill only the columns with an offset."""
    if sp.issparse(X):
        values = rescaled(X.data, factors[X.indices], np.zeros(1))
        ones = sp.csr_array(np.ones((X.shape[0], 1), X.dtype))
        moves = ones @ sp.csr_array(beside(X, offsets)[None])
        return sp.csr_array((values, X.indices, X.indptr), X.shape) + moves.sorted_indices()
    xp = namespace(X)
    largest = float(xp.finfo(X.dtype).max) / 1e3
    with np.errstate(over="ignore"):
        return xp.clip(X * beside(X, factors) + beside(X, offsets), -largest, largest)


def suits_roots(first: Matrix, second: Matrix) -> bool:
    """Whether 0 means the same in both: features keep their sign, and neither has a background."""
    X = stack_rows([first, second])
    signs = X.sign() if sp.issparse(X) else np.sign(X)
    if np.abs(signs.sum(axis=0)).sum() < 0.95 * abs(signs).sum():
        return False
    first, second = abs(first), abs(second)
    return max(_background(first, second), _background(second, first)) <= _BACKGROUND


def _background(X: Matrix, other: Matrix) -> float:
    """The share of all of `X` by which its least values exceed the lower quartiles of `other`."""
    if not (full := (X != 0).mean(axis=0) > 1 - _STRAYS).any():
        return 0.0
    floors = np.quantile(dense(X[:, full]), _STRAYS, axis=0, method="lower")
    excess = floors - np.quantile(dense(other[:, full]), 0.25, axis=0)
    return float(np.maximum(excess, 0).sum() / X.mean(axis=0, dtype=float).sum())


def standardise(X: Matrix, mean: Array, gain: Array) -> Matrix:
    """``(x - mean) * gain``, kept small enough to square."""
    with np.errstate(over="ignore"):
        if sp.issparse(X):
            values = np.clip(X.data * gain[X.indices], -_LARGEST, _LARGEST).astype(X.dtype)
            scaled = sp.csr_array((values, X.indices, X.indptr), X.shape)
            Z = centre(scaled, mean * gain)
        else:
            Z = X - beside(X, mean)
            Z *= beside(X, gain)
            Z = namespace(X).clip(Z, -_LARGEST, _LARGEST)
    return Z


def softened(Z: Matrix) -> Matrix:
    """Standardised rows, each made shorter than 1."""
    return scale_rows(Z, 1 / (squared_norms(Z) + SOFTENING) ** 0.5)
