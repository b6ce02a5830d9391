"""Files of arrays: npy, npz, mat and svmlight."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from maniport._checks import check_rows, is_missing
from maniport._errors import InputError
from maniport._types import Array, Matrix
from maniport.columns.names import position
from maniport.columns.numbers import blank_codes
from maniport.columns.schema import Schema
from maniport.io._limits import check_archive, check_expansion, check_width
from maniport.io._sources import blaming
from maniport.io._table import Options, Table
from maniport.io._text import as_text


def read_npy(path: Path, options: Options) -> Iterator[Table]:
    """One array, which is mapped into memory rather than read."""
    with blaming(path):
        array = np.load(path, mmap_mode="r")
    return _from_arrays(path, {"": array}, options, may_turn=False)


def read_npz(path: Path, options: Options) -> Iterator[Table]:
    """Named arrays, or one of SciPy's sparse matrices."""
    with blaming(path):
        check_archive(path)
        with np.load(path) as file:
            is_sparse = {"format", "shape", "data"} <= set(file)
            arrays = {"": sp.load_npz(path)} if is_sparse else dict(file)
    return _from_arrays(path, arrays, options, may_turn=False)


def read_mat(path: Path, options: Options) -> Iterator[Table]:
    """MATLAB variables, whose samples are often columns."""
    from scipy.io import loadmat, matlab, whosmat

    with blaming(path):
        if matlab.matfile_version(path)[0] == 2:
            raise InputError(f"{path} is in MATLAB's format 7.3. Save it with the option -v7.")
        sizes = [math.prod(shape) for _, shape, kind in whosmat(path) if kind != "sparse"]
        check_expansion(path, 8 * sum(sizes))
        arrays = {name: value for name, value in loadmat(path).items() if name[:2] != "__"}
    return _from_arrays(path, arrays, options, may_turn=True)


def read_svmlight(path: Path, options: Options) -> Iterator[Table]:
    """Features are named by their indices, so files agree whether they count from 0 or from 1."""
    from sklearn.datasets import load_svmlight_file

    with blaming(path):
        X, y = load_svmlight_file(path, zero_based=True)
    X, like = sp.csr_array(X), options.like
    start = int(X.indices.min(initial=1) > 0)
    start = int(like.names[0]) if like and (like.feature_names or [""])[0] in ("0", "1") else start
    # A feature that no row mentions is zero, not absent.
    check_width(path, end := max(X.shape[1], start + (like.n_features if like else 1)))
    X.resize(X.shape[0], end)
    by_position = like and not like.names[0].isdigit()
    schema = Schema(end - start, None if by_position else [str(i) for i in range(start, end)])
    labels = vector(y).to_numpy() if len(set(y)) > 1 else None  # unlabelled files hold a dummy
    return in_batches(Table(path, X[:, start:], None, labels, schema), options)


def in_batches(table: Table, options: Options) -> Iterator[Table]:
    """A matrix's rows as checked floats, with NaN for the codes that were declared blanks."""
    width = max(table.X.shape[1], options.like.n_features if options.like else 0)
    for rows in options.batches(table.X.shape[0], width):
        X = table.X if rows == slice(0, table.X.shape[0]) else table.X[rows]
        name = f"{table.path}, from row {rows.start}," if rows.start else str(table.path)
        X = check_rows(
            name, blank_codes(X, options.missing), blanks=True, names=table.schema.feature_names
        )
        ids, labels = (None if v is None else v[rows] for v in (table.given_ids, table.labels))
        yield replace(table, X=X, given_ids=ids, labels=labels)


def vector(values: Array) -> pl.Series:
    """A vector of any type as text, with null where a value is missing."""
    # The entries of MATLAB's cell arrays are arrays themselves.
    items = np.ravel(values).tolist()
    items = [(v.item() if v.size == 1 else None) if isinstance(v, np.ndarray) else v for v in items]
    blanks = is_missing(np.fromiter(items, object, len(items)))
    texts = [None if blank else as_text(v) or None for v, blank in zip(items, blanks, strict=True)]
    return pl.Series(texts, dtype=pl.String)


def named_vector(vectors: Mapping[str, Any], wanted: str | None) -> tuple[str | None, Any]:
    """The name and the text of the `wanted` vector, if there is one."""
    if (place := position(names := list(vectors), wanted)) is None:
        return None, None
    return names[place], vector(np.asarray(vectors[names[place]])).to_numpy()


def _from_arrays(
    path: Path, arrays: Mapping[str, Matrix], options: Options, *, may_turn: bool
) -> Iterator[Table]:
    vectors = {name: array for name, array in arrays.items() if _is_vector(array)}
    label, labels = named_vector(vectors, options.label)
    id_, ids = named_vector(vectors, options.id)
    options = options if labels is None else replace(options, n_labels=len(labels))
    name, turned = _find_matrix(path, arrays, {label, id_}, options, may_turn)
    X, (n_rows, n_features) = arrays[name], _shape(arrays[name], turned)
    check_width(path, n_features)
    if sp.issparse(X):
        X = sp.csr_array(X.T if turned else X)
        with blaming(path):
            X.check_format()
    else:
        X = (np.moveaxis(X, -1, 0) if turned else X).reshape(n_rows, n_features)
    if options.like:  # names that served another array of this file may not suit this one
        labels, ids = (v if v is not None and len(v) == n_rows else None for v in (labels, ids))
    for what, found in (("labels", labels), ("IDs", ids)):
        if found is not None and len(found) != n_rows:
            raise InputError(f"{path} has {len(found)} {what} for {n_rows} rows.")

    others = {own: vector(v) for own, v in vectors.items() if v.size == n_rows and own != name}
    left_out = [(other, "another array") for other in arrays if other not in (name, label, id_)]
    schema = Schema(n_features, None, label, id_)
    return in_batches(Table(path, X, ids, labels, schema, left_out, others), options)


def _find_matrix(
    path: Path,
    arrays: Mapping[str, Matrix],
    taken: set[str | None],
    options: Options,
    may_turn: bool,
) -> tuple[str, bool]:
    """The one matrix that fits the labels or the known features, and if samples are its columns."""
    numeric = [n for n, a in arrays.items() if a.dtype.kind in "biuf" and a.ndim and n not in taken]
    if options.key is None:
        names = [name for name in numeric if not _is_vector(arrays[name])] or numeric
    else:
        names = [name for name in numeric if name == options.key]
    turns = (True, False) if options.transpose else (False, True)
    ways = [
        (name, turned) for turned in turns[: 1 + (may_turn or options.transpose)] for name in names
    ]
    shapes = {(name, turned): _shape(arrays[name], turned) for name, turned in ways}
    if options.like:
        ways = [way for way in ways if shapes[way][1] == options.like.n_features] or ways
    unnamed = {array.size for array in arrays.values() if _is_vector(array) and _repeats(array)}
    lengths = {options.n_labels} if options.n_labels else unnamed
    ways = [way for way in ways if shapes[way][0] in lengths] or ways
    if len({name for name, _ in ways}) != 1:
        found = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(
            f"{path} holds {found}. Say which numbers are the features, as in {path}:NAME"
        )
    return ways[0]


def _is_vector(array: Matrix) -> bool:
    return not sp.issparse(array) and array.size == max(array.shape, default=0)


def _repeats(vector: Array) -> bool:
    """Labels repeat, unlike the wavelengths or names that go with the features."""
    return vector.dtype.kind in "biuf" and len(np.unique(vector)) < vector.size


def _shape(array: Matrix, turned: bool) -> tuple[int, int]:
    """As rows of features, where samples lie along the first axis or, if `turned`, the last."""
    n_rows = array.shape[-1 if turned else 0]
    return n_rows, math.prod(array.shape) // max(n_rows, 1)
