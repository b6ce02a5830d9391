"""Row operations that work alike on dense, sparse and centred sparse matrices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import block_diag

from maniport._arrays import DEVICE_CHUNK_SIZE, is_lazy, is_on_device, map_blocks, namespace
from maniport._checks import check_rows
from maniport._chunks import stack_chunks
from maniport._storable import storable
from maniport._types import Array, Matrix


@storable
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
    return X.toarray() if hasattr(X, "toarray") else X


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
    return X.multiply(X).sum(axis=1) if sp.issparse(X) else namespace(X).vecdot(X, X)


def scale_rows(X: Matrix, factors: Array) -> Matrix:
    """A copy of `X` with each row multiplied by its factor."""
    if isinstance(X, SparsePlusLowRank):
        return SparsePlusLowRank(scale_rows(X.sparse, factors), X.left * factors[:, None], X.right)
    return sp.diags_array(factors) @ X if sp.issparse(X) else X * factors[:, None]


def unit_rows(X: Matrix) -> Matrix:
    """A copy of `X` with rows of length 1. Zero rows stay zero."""
    return scale_rows(X, reciprocal(squared_norms(X) ** 0.5))


def reciprocal(values: Array) -> Array:
    """``1 / values``, and 0 where they are 0."""
    xp = namespace(values)
    return 1 / xp.where(values != 0, values, xp.full_like(values, np.inf))


def centre(X: Matrix, mean: Array | None = None) -> Matrix:
    """`X` less `mean`, by default its own, without making a sparse matrix dense."""
    mean = X.T @ np.full(X.shape[0], 1 / X.shape[0]) if mean is None else mean
    if isinstance(X, SparsePlusLowRank):
        return SparsePlusLowRank(
            X.sparse, np.c_[X.left, np.ones(X.shape[0])], np.r_[X.right, -mean[None]]
        )
    if sp.issparse(X):
        return SparsePlusLowRank(X, np.ones((X.shape[0], 1), X.dtype), -mean[None])
    return X - mean


def stack_rows(parts: Sequence[Matrix]) -> Matrix:
    """The rows of all `parts`, sparse if any of them is."""
    if len(parts) == 1:
        return parts[0]
    if not any(hasattr(part, "toarray") for part in parts):
        return namespace(parts[0]).concat(parts)
    offsets = [part for part in parts if isinstance(part, SparsePlusLowRank)]
    if not offsets:
        return sp.vstack([sp.csr_array(part) for part in parts], format="csr")
    lefts = [getattr(part, "left", np.empty((part.shape[0], 0))) for part in parts]
    return SparsePlusLowRank(
        stack_rows([sp.csr_array(getattr(part, "sparse", part)) for part in parts]),
        block_diag(*lefts),
        np.concatenate([part.right for part in offsets]),
    )


def take(X: Matrix, rows: slice | Array) -> Matrix:
    """Some rows, wherever `X` lives."""
    if is_on_device(X) and not isinstance(rows, slice):
        return namespace(X).take(X, namespace(X).asarray(rows, device=X.device), axis=0)
    return X[rows, :] if is_on_device(X) else X[rows]


def fetch(name: str, X: Matrix, rows: Array) -> Matrix:
    """Some rows, in memory. Of a Dask array, only they reach this process."""
    if not is_lazy(X):
        return X[rows]
    if not len(rows):
        return np.empty((0, X.shape[1]), X.dtype)
    order = np.argsort(rows)
    return check_rows(f"A sample of {name}", X[rows[order]], blanks=True)[np.argsort(order)]


def map_rows(
    function: Callable[[Matrix], Any], X: Matrix, width: int, *, serial: bool = False
) -> Any:
    """Apply a function of rows, which needs `width` numbers for each, in chunks.

    It runs where `X` lives: on this machine's cores, on a device, or lazily on Dask's workers.
    With `serial`, large chunks run one after another, and no thread is held back.
    """
    if is_lazy(X):
        example = function(np.zeros((1, X.shape[1]), X.dtype))
        return map_blocks(partial(_check_and_map, function, width, serial), X, example)
    n_rows, width = X.shape[0], width + row_width(X)
    if is_on_device(X) or serial:
        step = max(1, DEVICE_CHUNK_SIZE // (8 if serial else 1) // width)
        return stack_rows(
            [function(X[i : min(i + step, n_rows), :]) for i in range(0, n_rows, step)]
        )
    return stack_chunks(lambda rows: function(X[rows]), n_rows, width)


def _check_and_map(function: Callable[[Matrix], Any], width: int, serial: bool, block: Any) -> Any:
    return map_rows(function, check_rows("A block of X", block, blanks=True), width, serial=serial)


def spaced_rows(X: Matrix, limit: int) -> Matrix:
    """At most `limit` rows, evenly spaced."""
    return X[:: -(-X.shape[0] // limit)]


def sample_indices(n_rows: int, limit: int, rng: np.random.Generator) -> Array:
    """All indices, or a sorted random sample of `limit` of them."""
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(rng.choice(n_rows, limit, replace=False))


def as_dtype(X: Matrix, dtype: Any) -> Matrix:
    """`X` in another precision, and not copied if it has that."""
    if isinstance(X, SparsePlusLowRank):
        return SparsePlusLowRank(*(as_dtype(part, dtype) for part in (X.sparse, X.left, X.right)))
    return X.astype(dtype, copy=False)


def column_energies(X: Matrix) -> Array:
    """The squared length of each column."""
    return squared_norms(X.T) if hasattr(X, "toarray") else np.einsum("ij,ij->j", X, X)
