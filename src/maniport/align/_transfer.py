"""Carry labels and numbers from rows to their neighbours in the embedding."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import scipy.sparse as sp

from maniport._checks import is_missing
from maniport._errors import InputError
from maniport._types import Array, Matrix
from maniport.numerics.graphs import neighbor_matrix
from maniport.numerics.neighbors import nearest


def carry(given: Any, givers: Array, takers: Array, n_neighbors: int) -> Matrix:
    """For each taker, the weighted mean or vote of what its nearest givers were `given`."""
    if not sp.issparse(given) and np.shape(given)[1:] == (1,):
        return carry(np.asarray(given)[:, 0], givers, takers, n_neighbors)[:, None]
    known, values, are_labels = _read_values(given, len(givers))
    squares, indices = nearest(takers, givers[known], n_neighbors)
    weights = np.exp(-squares / (squares.mean(axis=1, keepdims=True) + 1e-30))
    weights /= weights.sum(axis=1, keepdims=True)
    if not are_labels:
        return neighbor_matrix(indices, weights, len(known)) @ values
    numbers: dict[Hashable, int] = {}
    codes = np.array([numbers.setdefault(label, len(numbers)) for label in values])[indices]
    support = [(weights * (codes == column[:, None])).sum(axis=1) for column in codes.T]
    return values[indices[np.arange(len(indices)), np.argmax(support, axis=0)]]


def _read_values(given: Any, n_rows: int) -> tuple[Array, Matrix, bool]:
    """The rows whose values are known, those values, and whether they are labels."""
    as_objects = isinstance(given, list | tuple) or _has_label_dtype(given)
    values = (
        sp.csr_array(given)
        if sp.issparse(given)
        else np.asarray(given, object if as_objects else None)
    )
    if values.ndim not in (1, 2) or values.shape[0] != n_rows:
        raise InputError(f"values must have {n_rows} rows, as the source has, not {values.shape}.")
    if values.ndim == 2:
        values = values if values.dtype.kind == "f" else values.astype(np.float64)
        known = np.flatnonzero(~np.isnan(values.sum(axis=1)))
    else:
        known = np.flatnonzero(~is_missing(values))
    if not len(known):
        raise InputError("values holds nothing but None or NaN.")
    values = values if len(known) == n_rows else values[known]
    if values.dtype == object and len(set(map(type, values))) == 1:
        values = np.array(values.tolist())
    elif values.dtype == object and not any(isinstance(value, str) for value in values):
        values = values.astype(np.float64)
    return known, values, values.dtype.kind != "f" or _has_label_dtype(given)


def _has_label_dtype(column: Any) -> bool:
    """Whether a data frame's column is categorical, or of integers that may be missing."""
    return str(getattr(column, "dtype", "")).startswith(("category", "Categorical", "Int", "UInt"))
