"""Files of arrays: npy, npz, mat, svmlight and h5ad."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from maniport._checks import check_rows, is_missing
from maniport._types import Array, Matrix
from maniport.io._table import MOST_FEATURES, Options, Schema, Table, check_expansion
from maniport.io._text import listing, positions


def read_npy(path: Path, options: Options) -> Iterator[Table]:
    """One array, which is mapped into memory rather than read."""
    yield from _from_arrays(path, {"": np.load(path, mmap_mode="r")}, options, may_turn=False)


def read_npz(path: Path, options: Options) -> Iterator[Table]:
    """Named arrays, or one of SciPy's sparse matrices."""
    with zipfile.ZipFile(path) as archive:
        check_expansion(path, sum(entry.file_size for entry in archive.infolist()))
    with np.load(path) as file:
        is_sparse = {"format", "shape", "data"} <= set(file)
        arrays = {"": sp.load_npz(path)} if is_sparse else dict(file)
    yield from _from_arrays(path, arrays, options, may_turn=False)


def read_mat(path: Path, options: Options) -> Iterator[Table]:
    """MATLAB variables, whose samples are often columns."""
    from scipy.io import loadmat, matlab, whosmat

    if matlab.matfile_version(path)[0] == 2:
        raise ValueError(f"{path} is in MATLAB's format 7.3. Save it with the option -v7.")
    sizes = [math.prod(shape) for _, shape, kind in whosmat(path) if kind != "sparse"]
    check_expansion(path, 8 * sum(sizes))
    arrays = {name: value for name, value in loadmat(path).items() if not name.startswith("__")}
    yield from _from_arrays(path, arrays, options, may_turn=True)


def read_svmlight(path: Path, options: Options) -> Iterator[Table]:
    """Features are named by their indices, so files agree whether they count from 0 or from 1."""
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(path, zero_based=True)
    X, like = sp.csr_array(X), options.like
    names = like.feature_names if like else None
    start = int(X.indices.min(initial=1) > 0)
    start = int(names[0]) if names and names[0] in ("0", "1") else start
    X.resize(X.shape[0], max(X.shape[1], start + (like.n_features if like else 1)))
    end = start + like.n_features if like and names and names[0].isdigit() else X.shape[1]
    _check_width(path, end)
    extra = X.nnz - (X := X[:, start:end]).nnz
    schema = Schema(X.shape[1], [str(i) for i in range(start, end)])
    labels = as_text(y) if len(set(y)) > 1 else None  # unlabelled files hold one dummy label
    ignored = [f"{extra} values (not a known feature)"] if extra else []
    yield Table(path, check_rows(str(path), X), None, labels, schema, ignored)


def read_h5ad(path: Path, options: Options) -> Iterator[Table]:
    """An AnnData file's ``X``, or the entry of ``obsm`` that ``path:key`` names."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError as error:
        raise ImportError(f"To read {path}, add AnnData: pip install anndata") from error
    with h5py.File(path) as file:
        choices = ["X"] * ("X" in file) + list(file.get("obsm", ()))
        if (key := options.key or "X") not in choices:
            raise ValueError(
                f"{path} has no {key!r}. Name one of {listing(choices)}, as in FILE:KEY."
            )
        node = file["X" if key == "X" else f"obsm/{key}"]
        sizes = [getattr(node, "nbytes", 0)]
        for group in (node, file["obs"], file["var"]):
            if isinstance(group, h5py.Group):
                group.visititems(lambda _, part: sizes.append(getattr(part, "nbytes", 0)))
        check_expansion(path, sum(sizes))
        X, cells = check_rows(str(path), read_elem(node)), read_elem(file["obs"])
        names = list(map(str, read_elem(file["var"]).index)) if key == "X" else None
    if names and options.like and options.like.feature_names:
        wanted = options.like.feature_names
        found = positions(names, wanted)
        if missing := [name for name, i in zip(wanted, found, strict=True) if i is None]:
            raise ValueError(f"{path} lacks the features {listing(missing)}.")
        X, names = X[:, found], wanted
    columns = {name: cells[name].to_numpy(object) for name in cells.columns}
    label, labels = _vector(path, columns, options, "label")
    ids = _vector(path, columns, options, "id")[1]
    ids = as_text(cells.index.to_numpy(object)) if ids is None else ids
    yield Table(path, X, ids, labels, Schema(X.shape[1], names, label), [], list(columns))


def as_text(values: Array) -> Array:
    """A vector of any type as text, with None where a value is missing."""

    def word(value: Any) -> str:
        value = value.item() if isinstance(value, np.ndarray | np.generic) else value
        value = value.decode() if isinstance(value, bytes) else value
        return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()

    values = np.asarray(values).ravel()
    pairs = zip(
        values,
        is_missing(values) if values.dtype.kind == "f" or _flat(values) else [False] * len(values),
        strict=True,
    )
    return np.array([None if missing else word(value) for value, missing in pairs], object)


def _flat(values: Array) -> bool:
    """False for MATLAB's cell arrays, whose entries are arrays themselves."""
    return not (len(values) and isinstance(values[0], np.ndarray))


def _from_arrays(
    path: Path, arrays: Mapping[str, Matrix], options: Options, *, may_turn: bool
) -> Iterator[Table]:
    """Find the one matrix that fits the labels' length, or the known features."""
    vectors = {
        n: a for n, a in arrays.items() if not sp.issparse(a) and a.size == max(a.shape, default=0)
    }
    label, labels = _vector(path, vectors, options, "label")
    id_, ids = _vector(path, vectors, options, "id")
    numeric = {
        n: a
        for n, a in arrays.items()
        if a.dtype.kind in "biuf" and a.ndim and n not in (label, id_)
    }
    matrices = {n: a for n, a in numeric.items() if n not in vectors} or numeric
    if options.key is not None:
        matrices = {name: a for name, a in numeric.items() if name == options.key}
    ways = [(name, False) for name in matrices] + [(name, True) for name in matrices if may_turn]

    def shape(name: str, turned: bool) -> tuple[int, int]:
        n_rows = matrices[name].shape[-1 if turned else 0]
        return n_rows, math.prod(matrices[name].shape) // max(n_rows, 1)

    n_labels = options.n_labels if labels is None else len(labels)
    if options.like:
        ways = [way for way in ways if shape(*way)[1] == options.like.n_features] or ways
    lengths = {vector.size for vector in vectors.values()} if n_labels is None else {n_labels}
    ways = [way for way in ways if shape(*way)[0] in lengths] or ways
    if len({name for name, _ in ways}) != 1:
        found = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise ValueError(
            f"{path} holds {found}. Say which numbers are the features, as in {path}:NAME"
        )
    name, turned = ways[0]
    X, (n_rows, n_features) = matrices[name], shape(name, turned)
    _check_width(path, n_features)
    if sp.issparse(X):
        X = sp.csr_array(X.T if turned else X)
        X.check_format()
    else:
        X = (np.moveaxis(X, -1, 0) if turned else X).reshape(n_rows, n_features)
    if options.like:  # names that served another array of this file may not suit this one
        labels, ids = (v if v is not None and len(v) == n_rows else None for v in (labels, ids))
    for what, vector in (("labels", labels), ("IDs", ids)):
        if vector is not None and len(vector) != n_rows:
            raise ValueError(f"{path} has {len(vector)} {what} for {n_rows} rows.")
    ignored = [f"{other} (another array)" for other in arrays if other not in (name, label, id_)]
    whole = Table(
        path,
        X,
        ids,
        labels,
        Schema(n_features, None, label, id_),
        ignored,
        list(filter(None, arrays)),
    )
    step = max(1, (options.batch_size or n_rows * n_features) // max(n_features, 1))
    for start in range(0, n_rows, step):
        rows = slice(start, start + step)
        part = check_rows(f"{path}, from row {start}," if start else str(path), X[rows])
        own_ids, own_labels = (None if v is None else v[rows] for v in (ids, labels))
        yield replace(whole, X=part, given_ids=own_ids, labels=own_labels)


def _vector(
    path: Path, vectors: Mapping[str, Array], options: Options, role: str
) -> tuple[str | None, Array | None]:
    """The name and text of the vector that holds the "label" or the "id"."""
    wanted = getattr(options, role) or getattr(options.like, role, None)
    names = list(vectors)
    if wanted and (place := positions(names, [wanted])[0]) is not None:
        return names[place], as_text(vectors[names[place]])
    if wanted and options.strict and not options.like:
        others = f"it has {listing(names)}" if any(names) else "give labels with --labels FILE"
        raise ValueError(f"{path} has no {role} column {wanted!r}; {others}.")
    return None, None


def _check_width(path: Path, n_features: int) -> None:
    if n_features > MOST_FEATURES:
        raise ValueError(
            f"{path} has {n_features:,} features, and the limit is {MOST_FEATURES:,}. "
            "Reduce them first, with hashing or truncated SVD."
        )
