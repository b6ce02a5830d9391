"""Files of arrays: npy, npz and mat."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from maniport._checks import check_rows, is_missing
from maniport._errors import InputError
from maniport._types import Array, Matrix
from maniport.io._limits import check_archive, check_expansion, check_width
from maniport.io._table import Options, Schema, Table
from maniport.io._text import positions, whole


def read_npy(path: Path, options: Options) -> Iterator[Table]:
    """One array, which is mapped into memory rather than read."""
    yield from _from_arrays(path, {"": np.load(path, mmap_mode="r")}, options, may_turn=False)


def read_npz(path: Path, options: Options) -> Iterator[Table]:
    """Named arrays, or one of SciPy's sparse matrices."""
    check_archive(path)
    with np.load(path) as file:
        is_sparse = {"format", "shape", "data"} <= set(file)
        arrays = {"": sp.load_npz(path)} if is_sparse else dict(file)
    yield from _from_arrays(path, arrays, options, may_turn=False)


def read_mat(path: Path, options: Options) -> Iterator[Table]:
    """MATLAB variables, whose samples are often columns."""
    from scipy.io import loadmat, matlab, whosmat

    if matlab.matfile_version(path)[0] == 2:
        raise InputError(f"{path} is in MATLAB's format 7.3. Save it with the option -v7.")
    sizes = [math.prod(shape) for _, shape, kind in whosmat(path) if kind != "sparse"]
    check_expansion(path, 8 * sum(sizes))
    arrays = {name: value for name, value in loadmat(path).items() if not name.startswith("__")}
    yield from _from_arrays(path, arrays, options, may_turn=True)


def as_text(values: Array) -> Array:
    """A vector of any type as text, with None where a value is missing."""
    # The entries of MATLAB's cell arrays are arrays themselves.
    items = [v.item() if isinstance(v, np.ndarray) else v for v in np.ravel(values).tolist()]
    words = [v.decode() if isinstance(v, bytes) else str(whole(v)) for v in items]
    text = np.array([word.strip() for word in words], object)
    text[is_missing(np.array(items, object))] = None
    return text


def named_vector(vectors: Mapping[str, Array], wanted: str | None) -> tuple[str | None, Any]:
    """The name and the text of the `wanted` vector, if there is one."""
    names = list(vectors)
    if wanted and (place := positions(names, [wanted])[0]) is not None:
        return names[place], as_text(vectors[names[place]])
    return None, None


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
        X.check_format()
    else:
        X = (np.moveaxis(X, -1, 0) if turned else X).reshape(n_rows, n_features)
    if options.like:  # names that served another array of this file may not suit this one
        labels, ids = (v if v is not None and len(v) == n_rows else None for v in (labels, ids))
    for what, vector in (("labels", labels), ("IDs", ids)):
        if vector is not None and len(vector) != n_rows:
            raise InputError(f"{path} has {len(vector)} {what} for {n_rows} rows.")

    schema, columns = Schema(n_features, None, label, id_), list(filter(None, arrays))
    ignored = [f"{other} (another array)" for other in arrays if other not in (name, label, id_)]
    for rows in options.batches(n_rows, n_features):
        part = check_rows(f"{path}, from row {rows.start}," if rows.start else str(path), X[rows])
        own_ids, own_labels = (None if v is None else v[rows] for v in (ids, labels))
        yield Table(path, part, own_ids, own_labels, schema, ignored, columns)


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
    ways = [(name, turned) for turned in (False, True)[: 1 + may_turn] for name in names]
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
