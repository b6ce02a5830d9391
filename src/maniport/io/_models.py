"""Saved models: a zip of ``model.json`` and ``.npy`` arrays. Loading one never runs its contents.

The JSON holds the format's version and the estimator, as a tree. Numbers, text, null and lists
stand for themselves. Anything else is an object with one of the keys array, text, sparse, tuple,
dict or type. The names in `_TYPES`, and the fields of those types, are part of the format: a change
to them needs a new version, and a migration from the old one.
"""

import dataclasses
import json
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

import maniport
from maniport._errors import InputError
from maniport._layout import Layout
from maniport._settings import check_choice
from maniport.adapt._features import FeatureMap
from maniport.adapt._kernel_ridge import KernelModel
from maniport.adapt._scaling import Scaling
from maniport.align._row_map import RowMap
from maniport.io._limits import check_archive
from maniport.io._output import staged
from maniport.io._table import Schema, Table
from maniport.numerics.rows import SparsePlusLowRank
from maniport.numerics.spaces import Space
from maniport.numerics.transport import TransportPath

VERSION = 1
_PARTS = (
    FeatureMap,
    KernelModel,
    Layout,
    RowMap,
    Scaling,
    Schema,
    Space,
    SparsePlusLowRank,
    TransportPath,
)
_ESTIMATORS = (
    "AdaptiveClassifier",
    "DictionaryInterpolation",
    "GeodesicFlowKernel",
    "KSVD",
    "LaplacianAligner",
    "ManifoldAligner",
    "ParallelTransportClassifier",
    "ParallelTransportEncoder",
    "SDMA",
    "SampledGeodesicFlow",
)
_TYPES: dict[str, Any] = {part.__name__: part for part in _PARTS}
#: What belongs to a session rather than to the model.
_UNSAVED = ("_metadata_request", "_session")


def save(
    model: BaseEstimator, path: str | os.PathLike[str], tables: Table | Sequence[Table] = ()
) -> None:
    """Save a fitted estimator, as arrays and JSON. The file appears whole or not at all.

    It may hold rows of the training data, so share it only as you would share those.

    Parameters
    ----------
    model : any fitted estimator of maniport
    path : str or Path
    tables : Table or sequence of Table, optional
        What `maniport.read` gave for the source, or for each aligned data set. Their column names,
        and the way that pictures were read, are kept as the loaded model's ``schemas_``.
    """
    with staged() as staging, staging.open(Path(path)) as file:
        write_model(model, file, [tables] if isinstance(tables, Table) else tables)


def write_model(model: BaseEstimator, file: IO[bytes], tables: Sequence[Table]) -> None:
    """The same, to an open file."""
    name = type(model).__name__
    if name not in _ESTIMATORS or type(model) is not getattr(maniport, name):
        raise InputError(f"model must be one of maniport's estimators, not {name}.")
    check_is_fitted(model)
    state = {key: value for key, value in vars(model).items() if key not in _UNSAVED}
    if tables:
        state["schemas_"] = [table.schema for table in tables]
    if isinstance(state.get("random_state"), np.random.Generator | np.random.RandomState):
        state["random_state"] = None
    with zipfile.ZipFile(file, "w") as archive:
        tree = {key: _encode(value, archive) for key, value in state.items()}
        document = {"format": "maniport", "version": VERSION, "estimator": name, "state": tree}
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(document))


def load(path: str | os.PathLike[str]) -> Any:
    """Load an estimator that `save` wrote. Its output is identical to the saved one's."""
    path = Path(path)
    try:
        check_archive(path)
        with zipfile.ZipFile(path) as archive:
            return _read_model(path, archive)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except Exception as error:
        if isinstance(error, ValueError) and str(path) in str(error):
            raise
        raise InputError(
            f"{path} is not a maniport model, or it is damaged or cut short."
        ) from error


def _read_model(path: Path, archive: zipfile.ZipFile) -> BaseEstimator:
    document = json.loads(archive.read("model.json"))
    check_choice("format", document["format"], ["maniport"])
    if document["version"] > VERSION:
        raise InputError(
            f"{path} is in format {document['version']}, and this maniport reads up to "
            f"{VERSION}. Upgrade maniport."
        )
    model = getattr(maniport, check_choice("estimator", document["estimator"], _ESTIMATORS))()
    decoder = _Decoder(archive)
    state = {key: decoder.decode(value) for key, value in document["state"].items()}
    if any(callable(getattr(type(model), key, None)) for key in state):  # it would hide a method
        raise KeyError("state")
    vars(model).update(state)
    check_is_fitted(model)
    return model


def _encode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"text": _encode(value.tolist(), archive)}
    if isinstance(value, np.ndarray):
        name = f"{len(archive.filelist)}.npy"
        with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as entry:
            np.save(entry, value, allow_pickle=False)
        return {"array": name}
    if sp.issparse(value):
        rows = value.tocsr()
        parts = [rows.data, rows.indices, rows.indptr, list(rows.shape)]
        return {"sparse": _encode(parts, archive)}
    if isinstance(value, list):
        return [_encode(item, archive) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), archive)}
    if isinstance(value, dict):
        return {"dict": _encode([list(item) for item in value.items()], archive)}
    if type(value) in _PARTS:
        fields = {
            f.name: _encode(getattr(value, f.name), archive) for f in dataclasses.fields(value)
        }
        return {"type": type(value).__name__, "fields": fields}
    raise InputError(f"The model holds a {type(value).__name__}, which cannot be saved.")


class _Decoder:
    """Each array may be used once, so a small file cannot make many copies of a large one."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._unread = archive, set(archive.namelist())

    def decode(self, node: Any) -> Any:
        match node:
            case list():
                return [self.decode(item) for item in node]
            case {"array": name}:
                self._unread.remove(name)
                with self._archive.open(name) as entry:
                    return np.lib.format.read_array(entry, allow_pickle=False)
            case {"text": items}:
                return np.array(self.decode(items), dtype=object)
            case {"sparse": parts}:
                *arrays, shape = self.decode(parts)
                matrix = sp.csr_array(tuple(arrays), shape=tuple(shape))
                matrix.check_format()
                return matrix
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"dict": items}:
                return dict(self.decode(items))
            case {"type": name, "fields": fields}:
                return _TYPES[name](**{key: self.decode(value) for key, value in fields.items()})
            case dict():
                raise KeyError("node")
        return node
