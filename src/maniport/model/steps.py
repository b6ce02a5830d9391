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
from maniport.numerics.kernels import gaussian, squared_distances
from maniport.numerics.neighbors import smallest
from maniport.numerics.rows import map_rows, reciprocal, scale_rows, squared_norms
from maniport.numerics.scaling import rescaled, standardise


class Step:
    """Subclasses are frozen, `storable` dataclasses."""

    def __post_init__(self) -> None:
        # BLAS rounds a view otherwise than the copy that saving or pickling makes of it.
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray) and not value.flags.forc:
                object.__setattr__(self, name, value.copy())

    @property
    def parts(self) -> list["Step"]:
        """The steps that this one calls."""
        return []

    @property
    def width(self) -> int:
        """How many numbers the step needs for a row, which sets the size of a chunk."""
        return max((part.width for part in self.parts), default=0)

    @property
    def has_own_threads(self) -> bool:
        """Whether it calls a user's code, whose threads must be left alone."""
        return any(part.has_own_threads for part in self.parts)

    def __call__(self, X: Matrix) -> Matrix:
        raise NotImplementedError

    def run(self, X: Matrix) -> Any:
        """Apply the step to any number of rows, in chunks, and lazily to a Dask array."""
        return map_rows(self, X, self.width, serial=self.has_own_threads)


@storable
@dataclass(frozen=True)
class Chain(Step):
    """One step after another."""

    steps: list[Step]

    @property
    def parts(self) -> list[Step]:
        return self.steps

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
    def parts(self) -> list[Step]:
        return self.steps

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


@storable
@dataclass(frozen=True)
class Softmax(Step):
    """Logits to probabilities."""

    def __call__(self, X: Array) -> Array:
        xp = namespace(X)
        odds = xp.exp(X - xp.max(X, axis=1, keepdims=True))
        return odds / xp.sum(odds, axis=1, keepdims=True)


@storable
@dataclass(frozen=True)
class Log(Step):
    """``power * log(x + epsilon) + intercept``."""

    epsilon: float
    intercept: Array
    power: float = 1.0

    def __call__(self, X: Array) -> Array:
        return self.power * namespace(X).log(X + self.epsilon) + beside(X, self.intercept)


@storable
@dataclass(frozen=True)
class Max(Step):
    """Each row's largest value, as a column."""

    def __call__(self, X: Array) -> Array:
        return namespace(X).max(X, axis=1, keepdims=True)


@storable
@dataclass(frozen=True)
class Mix(Step):
    """A weighted sum of the results of several steps."""

    steps: list[Step]
    weights: list[float]

    @property
    def parts(self) -> list[Step]:
        return self.steps

    def __call__(self, X: Matrix) -> Array:
        first, *rest = (w * step(X) for w, step in zip(self.weights, self.steps, strict=True))
        return sum(rest, first)


@storable
@dataclass(frozen=True)
class Trees(Step):
    """The mean of decision trees, whose nodes stand in one table.

    Attributes
    ----------
    roots : ndarray of shape (n_trees,)
    features, thresholds : ndarray of shape (n_nodes,)
    children : ndarray of shape (2 n_nodes,)
        Node i goes on to ``children[2 i + (x[feature] > threshold)]``. A leaf leads to itself.
    values : ndarray of shape (n_nodes, n_outputs)
    depth : int
    """

    roots: Array
    features: Array
    thresholds: Array
    children: Array
    values: Array
    depth: int

    @property
    def width(self) -> int:
        return len(self.roots) * (4 + self.values.shape[1])

    def __call__(self, X: Array) -> Array:
        xp, (n_rows, n_features), n_trees = namespace(X), X.shape, len(self.roots)
        starts = np.repeat(np.arange(n_rows) * n_features, n_trees)
        tables = np.tile(self.roots, n_rows), starts, self.features, self.children
        nodes, starts, features, children = (xp.asarray(a, device=X.device) for a in tables)
        cells, thresholds = xp.reshape(X, (-1,)), beside(X, self.thresholds)
        for _ in range(self.depth):
            above = xp.take(cells, starts + xp.take(features, nodes)) > xp.take(thresholds, nodes)
            nodes = xp.take(children, 2 * nodes + xp.astype(above, nodes.dtype))
        leaves = xp.take(beside(X, self.values), nodes, axis=0)
        return xp.mean(xp.reshape(leaves, (n_rows, n_trees, -1)), axis=1)


@storable
@dataclass(frozen=True)
class Smooth(Step):
    """Average a row's first column with the `values` of its nearest `points`, by its other columns.

    The points' weights fade from 1 to 0 over the second half of `squared_radius`, and all of them
    as the nearest goes through the second half of `squared_reach`. So a row that is far from the
    points keeps its own value.
    """

    points: Array
    values: Array
    n_neighbors: int
    squared_radius: float
    squared_reach: float

    @property
    def width(self) -> int:
        return len(self.points)

    def __call__(self, X: Array) -> Array:
        xp = namespace(X)
        squares, indices = smallest(
            squared_distances(X[:, 1:], beside(X, self.points)), self.n_neighbors
        )
        weights = xp.clip(2 - 2 * squares / self.squared_radius, 0.0, 1.0)
        weights = weights * xp.clip(2 - 2 * squares[:, :1] / self.squared_reach, 0.0, 1.0)
        values = xp.take(beside(X, self.values), xp.reshape(indices, (-1,)))
        total = xp.vecdot(weights, xp.reshape(values, weights.shape)) + X[:, 0]
        return (total / (1 + xp.sum(weights, axis=1)))[:, None]


@storable
@dataclass(frozen=True)
class Take(Step):
    """The columns from `start` up to `stop`."""

    start: int
    stop: int

    def __call__(self, X: Array) -> Array:
        return X[:, self.start : self.stop]


@storable
@dataclass(frozen=True)
class Blend(Step):
    """``g[0] step(x) + g[1] otherwise``, where ``g = gate(x)``."""

    gate: Step
    step: Step
    otherwise: Array

    @property
    def parts(self) -> list[Step]:
        return [self.gate, self.step]

    def __call__(self, X: Matrix) -> Array:
        gates = self.gate(X)
        return gates[:, :1] * self.step(X) + gates[:, 1:] * beside(gates, self.otherwise)
