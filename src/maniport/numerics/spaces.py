"""Distances to a fixed set of rows, under a choice of metric."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import pairwise_distances

from maniport._arrays import beside, is_on_device, namespace, to_host
from maniport._storable import storable
from maniport._types import Array, Matrix
from maniport.numerics.kernels import squared_distances
from maniport.numerics.moments import moments, tame_rows
from maniport.numerics.rows import (
    SparsePlusLowRank,
    dense,
    reciprocal,
    squared_norms,
    unit_rows,
)
from maniport.numerics.scaling import standardise

#: These are Euclidean after a change of coordinates, so their distances are matrix products.
_FAST = ("euclidean", "standardized", "cosine", "correlation")
METRICS = ("auto", *_FAST, "manhattan", "jaccard", "braycurtis")
#: In place of a metric: the rows are already distances.
PRECOMPUTED = "precomputed"
#: A column whose deviation is this many times the median one is taken to be in other units.
_OTHER_UNITS = 50
#: This is enough if it holds most of the variance, and the others differ by as much too.
_ASSORTED = 5


@storable
@dataclass(frozen=True)
class Space:
    """Reference rows in coordinates of about unit size, so that scale and offset do not matter.

    Where rows are precomputed distances, `columns` says which are those to the reference rows.
    """

    metric: str
    origin: Array
    gain: Array
    points: Matrix
    lengths: Array
    columns: Array | None = None

    @classmethod
    def around(cls, X: Matrix, metric: str) -> "Space":
        """The space whose reference rows are `X`."""
        origin, gain = np.zeros(X.shape[1]), np.ones(X.shape[1])
        if metric in ("auto", "euclidean", "standardized"):
            origin, variance, _ = moments(X[tame_rows(X)])
            filled = 2 * (X != 0).sum(axis=0) > X.shape[0]
            if metric == "auto":
                metric = "standardized" if in_mixed_units(variance[filled]) else "euclidean"
            variance = variance if metric == "standardized" else np.full_like(gain, variance.mean())
            gain = np.sqrt(reciprocal(variance * len(gain)))
            # A sparse column that is mostly zero needs no centring to keep its digits.
            if sp.issparse(X):
                origin *= filled
        space = cls(metric, origin, gain, None, np.empty(0))
        points = space.coordinates(X)
        return replace(space, points=points, lengths=squared_norms(points))

    @classmethod
    def among(cls, distances: Array, columns: Array) -> "Space":
        """The space of some rows of a matrix of distances, which these `columns` stand for too."""
        own = distances[:, columns]
        gain = reciprocal(np.array([np.median(own[:200].max(axis=1))], float))
        return cls(PRECOMPUTED, np.empty(0), gain, own * gain[0], np.zeros(len(own)), columns)

    @property
    def is_euclidean(self) -> bool:
        """Whether distances are those between rows' `coordinates`."""
        return self.metric in _FAST

    def first(self, n_rows: int) -> "Space":
        """The space of the first reference rows, for new rows only."""
        if self.columns is None:
            return replace(self, points=self.points[:n_rows], lengths=self.lengths[:n_rows])
        lengths, columns = self.lengths[:n_rows], self.columns[:n_rows]
        return replace(self, points=None, lengths=lengths, columns=columns)

    def __len__(self) -> int:
        return len(self.lengths)

    def distances(self, X: Matrix) -> Array:
        """Squared distances from new rows to the reference rows. Rounding may take them below 0."""
        return self._from_coordinates(self.coordinates(X))

    def own_distances(self, rows: slice | Array) -> Array:
        """Squared distances from some reference rows to all of them."""
        squares = self._from_coordinates(self.points[rows])
        return np.maximum(squares, 0, out=squares)

    def coordinates(self, X: Matrix) -> Matrix:
        """Rows in the form that the metric compares."""
        if self.columns is not None:
            xp = namespace(X)
            columns = xp.asarray(self.columns, device=X.device)
            return xp.take(X, columns, axis=1) * float(self.gain[0])
        if self.metric == "correlation":
            ones = beside(X, np.ones((1, X.shape[1])))
            means = X @ ones.T / X.shape[1]
            return unit_rows(SparsePlusLowRank(X, -means, ones) if sp.issparse(X) else X - means)
        if self.metric == "cosine":
            return unit_rows(X)
        if self.metric not in _FAST:
            return X
        if not sp.issparse(X):
            return standardise(X, self.origin, self.gain)
        origin, gain = beside(X, self.origin), beside(X, self.gain)
        offsets = sp.csr_array(np.ones((X.shape[0], 1), X.dtype)) @ sp.csr_array(origin[None])
        return sp.csr_array((X - offsets) @ sp.diags_array(gain))

    def _from_coordinates(self, Z: Matrix) -> Array:
        if self.columns is not None:
            return Z * Z
        if self.metric not in _FAST:
            pair = [to_host(Z), self.points]
            if self.metric != "manhattan":
                pair = [dense(p) != 0 if self.metric == "jaccard" else dense(p) for p in pair]
            return beside(Z, np.nan_to_num(pairwise_distances(*pair, metric=self.metric)) ** 2)
        sparse = hasattr(Z, "toarray") or hasattr(self.points, "toarray")
        if is_on_device(Z) or (not sparse and Z.shape[0] > Z.shape[1]):
            return squared_distances(Z, beside(Z, dense(self.points)))
        if isinstance(self.points, SparsePlusLowRank) and not isinstance(Z, SparsePlusLowRank):
            squares = (self.points @ Z.T).T
        else:
            squares = dense(Z @ self.points.T)
        squares *= -2
        squares += squared_norms(Z)[:, None]
        squares += self.lengths
        return beside(Z, squares)


def in_mixed_units(variances: Array) -> bool:
    """Whether one column drowns the rest.

    A signal among even noise rightly may, and so may the first of some principal components.
    """
    varying = variances[variances > 0]
    if len(varying) < 2:
        return False
    *rest, top = np.sort(varying)
    ratio = np.sqrt(top / np.quantile(varying, 0.5, method="lower"))
    falling = len(varying) > 4 and (varying[1:] < 1.5 * varying[:-1]).all()
    assorted = top > sum(rest) and rest[-1] > _ASSORTED**2 * rest[0] and not falling
    return bool(ratio > (_ASSORTED if assorted else _OTHER_UNITS))
