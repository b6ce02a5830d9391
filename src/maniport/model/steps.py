"""The steps that predictions are made of.

A step maps rows to rows, each row by itself, on NumPy, sparse or device arrays. It holds every
number that it needs and reads no constant, so no later tuning can change a stored model. To change
what a step computes, add another.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from maniport._arrays import beside, namespace
from maniport._storable import storable
from maniport._types import Array, Matrix
from maniport.numerics.kernels import gaussian
from maniport.numerics.rows import map_rows, reciprocal, scale_rows, squared_norms
from maniport.numerics.scaling import rescaled, standardise


class Step:
    """Subclasses are frozen, `storable` dataclasses."""

    @property
    def width(self) -> int:
        """How many numbers the step needs for a row, which sets the size of a chunk."""
        return 0

    def __call__(self, X: Matrix) -> Matrix:
        raise NotImplementedError

    def run(self, X: Matrix) -> Any:
        """Apply the step to any number of rows, in chunks, and lazily to a Dask array."""
        return map_rows(self, X, self.width)


@storable
@dataclass(frozen=True)
class Chain(Step):
    """One step after another."""

    steps: list[Step]

    @property
    def width(self) -> int:
        return max((step.width for step in self.steps), default=0)

    def __call__(self, X: Matrix) -> Matrix:
        for step in self.steps:
            X = step(X)
        return X


@storable
@dataclass(frozen=True)
class Join(Step):
    """The results of several steps, side by side."""

    steps: list[Step]

    @property
    def width(self) -> int:
        return sum(step.width for step in self.steps)

    def __call__(self, X: Matrix) -> Array:
        parts = [step(X) for step in self.steps]
        return namespace(parts[0]).concat(parts, axis=1)


@storable
@dataclass(frozen=True)
class OneHot(Step):
    """The columns of numbers, and then an indicator for each level of each coded column.

    `n_levels` is -1 for a column of numbers. A blank code sets none of its indicators.
    """

    n_levels: Array

    @property
    def width(self) -> int:
        return int(np.abs(self.n_levels).sum())

    def __call__(self, X: Array) -> Array:
        counts = self.n_levels
        coded = [X[:, j, None] == np.arange(counts[j]) for j in np.flatnonzero(counts >= 0)]
        return np.concatenate([X[:, counts < 0], *coded], axis=1, dtype=X.dtype)


@storable
@dataclass(frozen=True)
class Fill(Step):
    """Each column's value in place of its blanks."""

    values: Array

    def __call__(self, X: Matrix) -> Matrix:
        if sp.issparse(X):
            filled = np.where(np.isnan(X.data), beside(X, self.values)[X.indices], X.data)
            return sp.csr_array((filled, X.indices, X.indptr), X.shape)
        xp = namespace(X)
        blank = xp.isnan(X)
        return xp.where(blank, beside(X, self.values), X) if bool(xp.any(blank)) else X


@storable
@dataclass(frozen=True)
class Rescale(Step):
    """``x * factors + offsets``. Sparse rows fill only the columns that have an offset."""

    factors: Array
    offsets: Array

    def __call__(self, X: Matrix) -> Matrix:
        return rescaled(X, self.factors, self.offsets)


@storable
@dataclass(frozen=True)
class Standardise(Step):
    """``(x - mean) * gain``. Sparse rows are not made dense."""

    mean: Array
    gain: Array

    def __call__(self, X: Matrix) -> Matrix:
        return standardise(X, self.mean, self.gain)


@storable
@dataclass(frozen=True)
class Root(Step):
    """Signed square roots."""

    def __call__(self, X: Matrix) -> Matrix:
        if sp.issparse(X):
            return sp.csr_array((self(X.data), X.indices, X.indptr), X.shape)
        xp = namespace(X)
        return xp.copysign(xp.sqrt(xp.abs(X)), X)


@storable
@dataclass(frozen=True)
class Normalise(Step):
    """``x / sqrt(|x|^2 + epsilon)``."""

    epsilon: float

    def __call__(self, X: Matrix) -> Matrix:
        return scale_rows(X, reciprocal((squared_norms(X) + self.epsilon) ** 0.5))


@storable
@dataclass(frozen=True)
class Project(Step):
    """``x @ axes``, brought to `length` times the length of x."""

    axes: Array
    length: float = 1.0

    @property
    def width(self) -> int:
        return self.axes.shape[1]

    def __call__(self, X: Matrix) -> Array:
        projected = X @ beside(X, self.axes)
        ratio = squared_norms(X) * reciprocal(squared_norms(projected))
        projected *= self.length * ratio[:, None] ** 0.5
        return projected


@storable
@dataclass(frozen=True)
class Linear(Step):
    """``x @ weights + intercept``."""

    weights: Array
    intercept: Array

    @property
    def width(self) -> int:
        return self.weights.shape[1]

    def __call__(self, X: Matrix) -> Array:
        return X @ beside(X, self.weights) + beside(X, self.intercept)

    @classmethod
    def of(cls, weights: Array) -> "Linear":
        """The step with no intercept."""
        return cls(weights, np.zeros(weights.shape[1], weights.dtype))


@storable
@dataclass(frozen=True)
class Kernel(Step):
    """``exp(-|x - c|^2 / 2)`` for each centre c."""

    centres: Array

    @property
    def width(self) -> int:
        return len(self.centres)

    def __call__(self, X: Array) -> Array:
        return gaussian(X, beside(X, self.centres))
