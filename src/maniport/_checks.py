"""Checks on users' data. Each refusal names the argument, the place and the mend."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from maniport._arrays import is_lazy, is_on_device, namespace, to_host
from maniport._errors import InputError
from maniport._types import Array, Matrix

#: Larger values would overflow. In practice they are codes for "no data", such as -3.4e38.
_LARGEST = {"float32": 1e36, "float64": 1e70}


def column_names(X: Any) -> list[str] | None:
    """The column names of a data frame, as text."""
    names = getattr(X, "columns", ())
    return [f"{name:.15g}" if isinstance(name, float) else str(name) for name in names] or None


def match_columns(name: str, X: Any, expected: list[str] | None) -> Any:
    """Put a data frame's columns in the `expected` order. Anything else passes through."""
    found = column_names(X)
    if expected is None or found is None or found == expected:
        return X
    known, present = set(expected), dict(zip(found, X.columns, strict=True))
    if known != set(found) and any(map(are_positions, (found, expected))):
        return X  # one of the two was made from a bare array
    if missing := [column for column in expected if column not in present]:
        raise InputError(f"{name} lacks the columns {missing[:10]}, which the model uses.")
    if extra := [column for column in found if column not in known]:
        raise InputError(f"{name} has the unknown columns {extra[:10]}; drop them.")
    return X[[present[column] for column in expected]]


def are_positions(names: list[str]) -> bool:
    """Whether these are the names that pandas gives to columns that have none."""
    return any(names == list(map(str, range(start, start + len(names)))) for start in (0, 1))


def check_rows(
    name: str,
    X: Any,
    *,
    lazy: bool = False,
    device: bool = False,
    blanks: bool = False,
    names: list[str] | None = None,
) -> Matrix:
    """Finite float rows, as a dense array or canonical CSR. `X` is neither changed nor copied.

    With `lazy`, a Dask array stays one, and its values are left to be checked as they are
    computed. With `device`, an array of another library stays where it is. With `blanks`, NaN is
    allowed. `names` name the columns of a bare array in a refusal.
    """
    from sklearn.utils import check_array

    if "sparse" in str(getattr(X, "layout", "")) and is_on_device(X):
        raise InputError(f"{name} is a sparse tensor. Give a dense one, or a SciPy sparse array.")
    if is_lazy(X) and sp.issparse(X._meta):
        raise InputError(f"{name} is a Dask array of sparse chunks. Make them dense.")
    if lazy and is_lazy(X) and X.ndim == 2 and 0 not in X.shape:
        X = X.compute_chunk_sizes() if np.isnan(X.shape).any() else X
        return X.rechunk({1: -1}).astype(X.dtype if X.dtype == np.float32 else np.float64)
    if device and is_on_device(X) and X.ndim == 2 and 0 not in X.shape:
        xp = namespace(X)
        X = X if X.dtype in (xp.float32, xp.float64) else xp.astype(X, xp.float32)
        if not bool(xp.any(xp.isinf(X) if blanks else ~xp.isfinite(X))):
            return X
    if hasattr(X, "obsm"):
        raise InputError(
            f"{name} is an AnnData object. Give its .X, or use adapt_anndata or align_anndata."
        )
    X = to_host(X)
    try:
        rows = check_array(
            X, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=False
        )
    except ValueError as error:
        raise InputError(f"{name}: {_text_column(X) or error}") from None
    if sp.issparse(rows):
        rows = sp.csr_array(rows)
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
    _check_values(name, rows, blanks, lambda: names or column_names(X))
    return rows


def _check_values(
    name: str, rows: Matrix, blanks: bool, named: Callable[[], list[str] | None]
) -> None:
    values, limit = rows.data if sp.issparse(rows) else rows, _LARGEST[rows.dtype.name]
    with np.errstate(all="ignore"):
        suspect = not abs(values.sum()) <= limit
    if not suspect:
        return
    if not len(
        bad := np.argwhere(np.abs(values) > limit if blanks else ~(np.abs(values) <= limit))
    ):
        return
    if sp.issparse(rows):
        row = np.searchsorted(rows.indptr, bad[0, 0], side="right") - 1
        column = rows.indices[bad[0, 0]]
    else:
        row, column = bad[0]
    label = repr(names[column]) if (names := named()) else column
    place = f"row {row}, column {label} (counting from 0)"
    if np.isfinite(value := rows[row, column]):
        raise InputError(
            f"{name} holds {value:.3g} at {place}, and the limit is {limit:g}. If that means "
            '"no data", fill it in or drop the row. Otherwise use larger units.'
        )
    if blanks:
        raise InputError(f"{name} holds infinity at {place}. Make it NaN, or drop the row.")
    raise InputError(f"{name} holds NaN or infinity at {place}. Fill it in or drop the row.")


def _text_column(X: Any) -> str | None:
    """Why a data frame is not all numbers."""
    for name in getattr(X, "columns", ()):
        try:
            np.asarray(X[name], dtype=np.float64)
        except (TypeError, ValueError):
            return f"the column {name!r} does not hold numbers. Drop it, or one-hot encode it."
    return None


def check_new_rows(
    X: Any, names: list[str] | None, n_features: int, owner: str, *, anywhere: bool
) -> Matrix:
    """Rows with the features that `owner` was fitted on. With `anywhere`, they stay in place."""
    rows = check_rows("X", match_columns("X", X, names), lazy=anywhere, device=anywhere)
    return check_width(rows, n_features, owner)


def check_width(rows: Matrix, n_features: int, owner: str) -> Matrix:
    """`rows`, if they have as many features as `owner` was fitted on."""
    if rows.shape[1] != n_features:
        raise InputError(
            f"X has {rows.shape[1]} features, but {owner} is expecting {n_features} features as "
            "input."
        )
    return rows


def is_missing(labels: Array) -> Array:
    """Which labels are None, NaN or pandas' NA."""
    if labels.dtype == object:
        # NA == NA is NA, which has no truth value, so look at its text.
        return np.array([label is None or str(label == label) != "True" for label in labels], bool)
    return labels != labels


def stack_sets(name: str, sets: Any) -> tuple[list[Array], Array]:
    """Several sets of points in one space, as a list and stacked. One array is one set."""
    if isinstance(sets, Mapping):
        sets = list(sets.values())
    elif not isinstance(sets, list | tuple):
        sets = [sets]
    columns = [np.asarray(rows)[:, None] if np.ndim(rows) == 1 else rows for rows in sets]
    checked = [
        check_rows(f"{name}[{i}]", rows).astype(np.float64) for i, rows in enumerate(columns)
    ]
    if len(widths := {rows.shape[1] for rows in checked}) != 1:
        raise InputError(f"{name} must be arrays with the same columns; found {sorted(widths)}.")
    return checked, np.concatenate(checked)


def check_indices(name: str, indices: Any, sizes: list[int]) -> Array:
    """Rows of indices, where column c counts from 0 up to ``sizes[c]``."""
    try:
        array = np.asarray(indices, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be rows of {len(sizes)} integers.") from None
    if array.size == 0:
        return np.empty((0, len(sizes)), dtype=np.intp)
    if array.ndim != 2 or array.shape[1] != len(sizes):
        raise InputError(f"{name} must have shape (n, {len(sizes)}), not {array.shape}.")
    bad = (array != np.floor(array)) | (array < 0) | (array >= sizes)
    if bad.any():
        row, column = np.argwhere(bad)[0]
        from_one = (array >= 1).all() and (array <= sizes).all() and (array == sizes)[bad].all()
        raise InputError(
            f"{name}, row {row}: {array[row, column]:.15g} is not a whole number from 0 to "
            f"{sizes[column] - 1}."
            + (" If you are counting from 1, subtract 1." if from_one else "")
        )
    return array.astype(np.intp)


def check_triplets(name: str, triplets: Any, sizes: list[int], starts: Any = 0) -> Array:
    """Triplets over the stacked rows, from columns that are local to sets at `starts`."""
    stacked = check_indices(name, triplets, sizes) + starts
    repeated = (stacked == np.roll(stacked, 1, axis=1)).any(axis=1)
    if repeated.any():
        row = int(repeated.argmax())
        raise InputError(
            f"{name}, row {row}: {(stacked[row] - starts).tolist()} names one row twice; "
            "a comparison needs three different rows."
        )
    return stacked
