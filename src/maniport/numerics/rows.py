"""Row operations that work alike on dense, sparse and centred sparse matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import block_diag

from maniport._types import Array, Matrix


@dataclass(frozen=True)
class SparsePlusLowRank:
    """``sparse + left @ right``, never formed: what centring makes of a sparse matrix."""

    sparse: Matrix
    left: Array
    right: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.sparse.shape

    @property
    def dtype(self) -> Any:
        return self.sparse.dtype

    @property
    def T(self) -> "SparsePlusLowRank":
        return SparsePlusLowRank(self.sparse.T, self.right.T, self.left.T)

    def __getitem__(self, rows: Any) -> "SparsePlusLowRank":
        return SparsePlusLowRank(self.sparse[rows], self.left[rows], self.right)

    def __matmul__(self, other: Matrix) -> Array:
        if isinstance(other, SparsePlusLowRank):
            return self @ other.sparse + (self @ other.left) @ other.right
        return dense(self.sparse @ other) + self.left @ (self.right @ other)

    def toarray(self) -> Array:
        return self.sparse.toarray() + self.left @ self.right


def dense(X: Matrix) -> Array:
    """`X` as an ndarray."""
    return X if isinstance(X, np.ndarray) else X.toarray()


def row_width(X: Matrix) -> int:
    """How many numbers a typical row stores."""
    if isinstance(X, SparsePlusLowRank):
        return row_width(X.sparse)
    return 1 + 2 * X.nnz // max(X.shape[0], 1) if sp.issparse(X) else X.shape[1]


def squared_norms(X: Matrix) -> Array:
    """The squared length of each row."""
    if isinstance(X, SparsePlusLowRank):
        cross = 2 * (X.sparse @ X.right.T) + X.left @ (X.right @ X.right.T)
        return np.maximum(squared_norms(X.sparse) + np.vecdot(cross, X.left), 0)
    return X.multiply(X).sum(axis=1) if sp.issparse(X) else np.vecdot(X, X)


def scale_rows(X: Matrix, factors: Array) -> Matrix:
    """A copy of `X` with each row multiplied by its factor."""
    if isinstance(X, SparsePlusLowRank):
        return SparsePlusLowRank(scale_rows(X.sparse, factors), X.left * factors[:, None], X.right)
    return sp.diags_array(factors) @ X if sp.issparse(X) else X * factors[:, None]


def unit_rows(X: Matrix) -> Matrix:
    """A copy of `X` with rows of length 1. Zero rows stay zero."""
    return scale_rows(X, reciprocal(np.sqrt(squared_norms(X))))


def reciprocal(values: Array) -> Array:
    """``1 / values``, and 0 where they are 0."""
    return np.divide(1, values, out=np.zeros_like(values), where=values != 0)


def centre(X: Matrix, mean: Array | None = None) -> Matrix:
    """`X` less `mean`, by default its own, without making a sparse matrix dense."""
    mean = X.T @ np.full(X.shape[0], 1 / X.shape[0]) if mean is None else mean
    if isinstance(X, SparsePlusLowRank):
        return SparsePlusLowRank(X.sparse, np.c_[X.left, np.ones(X.shape[0])], np.r_[X.right, -mean[None]])
    if sp.issparse(X):
        return SparsePlusLowRank(X, np.ones((X.shape[0], 1), X.dtype), -mean[None])
    return X - mean


def stack_rows(parts: Sequence[Matrix]) -> Matrix:
    """The rows of all `parts`, sparse if any of them is."""
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    offsets = [part for part in parts if isinstance(part, SparsePlusLowRank)]
    if not offsets:
        return sp.vstack([sp.csr_array(part) for part in parts], format="csr")
    lefts = [getattr(part, "left", np.empty((part.shape[0], 0))) for part in parts]
    return SparsePlusLowRank(
        stack_rows([sp.csr_array(getattr(part, "sparse", part)) for part in parts]),
        block_diag(*lefts),
        np.concatenate([part.right for part in offsets]),
    )


def sample_indices(n_rows: int, limit: int, rng: np.random.Generator) -> Array:
    """All indices, or a sorted random sample of `limit` of them."""
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(rng.choice(n_rows, limit, replace=False))
