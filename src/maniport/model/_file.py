"""Saved models: a zip of ``model.json`` and ``.npy`` arrays. Loading one never runs its contents.

The JSON holds the format's version, the estimator's name, and three sections: its `parameters`,
its public `attributes`, and the `parts` that its class lists in ``_stored``. Numbers, text, null
and lists stand for themselves. Anything else is an object with one of the keys array, text,
sparse, tuple, dict or type. A type is a `storable` dataclass, such as a step. A change to the
name, fields or meaning of a part or a type needs a new version, and a migration from the old one.
"""

import dataclasses
import json
import os
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

import maniport
from maniport._errors import InputError
from maniport._storable import STORABLE
from maniport._types import Array
from maniport.io._limits import check_archive
from maniport.io._output import staged
from maniport.io._table import Table
from maniport.model import _version1

VERSION = 2
_SECTIONS = ("parameters", "attributes", "parts")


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
    if type(model) is not _estimator_class(name):
        raise InputError(f"model must be one of maniport's estimators, not {name}.")
    check_is_fitted(model)
    parameters = model.get_params(deep=False)
    if parameters.get("estimator") is not None:
        raise InputError(
            f"This model holds your {type(parameters['estimator']).__name__}, and a maniport file "
            "holds only numbers. Store it with pickle or joblib.dump, which run code on loading, "
            "or fit with estimator=None."
        )
    if isinstance(parameters.get("random_state"), np.random.Generator | np.random.RandomState):
        parameters["random_state"] = None
    attributes = {key: value for key, value in vars(model).items() if _is_public_result(key)}
    if tables:
        attributes["schemas_"] = [table.schema for table in tables]
    parts = {key: getattr(model, f"_{key}") for key in model._stored}
    with zipfile.ZipFile(file, "w") as archive:
        encoder = _Encoder(archive)
        document: dict[str, Any] = {"format": "maniport", "version": VERSION, "estimator": name}
        for title, section in zip(_SECTIONS, (parameters, attributes, parts), strict=True):
            document[title] = {key: encoder.encode(value) for key, value in section.items()}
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
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{path} is not a maniport model, or it is damaged or cut short."
        ) from error


def _estimator_class(name: str) -> Any:
    found = getattr(maniport, name) if name in maniport.__all__ else None
    return found if hasattr(found, "_stored") else None


def _is_public_result(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _read_model(path: Path, archive: zipfile.ZipFile) -> BaseEstimator:
    document = json.loads(archive.read("model.json"))
    if document["format"] != "maniport":
        raise KeyError("format")
    if document["version"] > VERSION:
        raise InputError(
            f"{path} is in format {document['version']}, and this maniport reads up to "
            f"{VERSION}. Upgrade maniport."
        )
    name = document["estimator"]
    Estimator = _estimator_class(name)  # importing it makes its types storable
    if document["version"] == 1:
        state = _Decoder(archive, _version1.build).section(document["state"])
        sections = _version1.sections(name, state)
    else:
        decoder = _Decoder(archive, lambda kind, fields: STORABLE[kind](**fields))
        sections = {title: decoder.section(document[title]) for title in _SECTIONS}
    if not all(map(_is_public_result, sections["attributes"])):  # it could hide a method
        raise KeyError("attributes")
    model = Estimator(**sections["parameters"])
    vars(model).update(sections["attributes"])
    vars(model).update({f"_{key}": sections["parts"][key] for key in Estimator._stored})
    check_is_fitted(model)
    return model


class _Encoder:
    """An array that several steps share is written once."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._written: dict[int, tuple[Array, str]] = {}  # holding an array keeps its id taken

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"text": self.encode(value.tolist())}
        if isinstance(value, np.ndarray):
            return {"array": self._write(value)}
        if sp.issparse(value):
            rows = value.tocsr()
            return {"sparse": self.encode([rows.data, rows.indices, rows.indptr, list(rows.shape)])}
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value))}
        if isinstance(value, dict):
            return {"dict": self.encode([list(item) for item in value.items()])}
        if dataclasses.is_dataclass(value) and type(value) in STORABLE.values():
            names = [field.name for field in dataclasses.fields(value)]
            fields = {name: self.encode(getattr(value, name)) for name in names}
            return {"type": type(value).__name__, "fields": fields}
        raise InputError(f"The model holds a {type(value).__name__}, which cannot be saved.")

    def _write(self, array: Array) -> str:
        if id(array) not in self._written:
            name = f"{len(self._written)}.npy"
            with self._archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
            self._written[id(array)] = array, name
        return self._written[id(array)][1]


class _Decoder:
    """Each array is read once, so a small file cannot make many copies of a large one."""

    def __init__(
        self, archive: zipfile.ZipFile, build: Callable[[str, dict[str, Any]], Any]
    ) -> None:
        self._archive, self._build = archive, build
        self._arrays: dict[str, Array] = {}

    def section(self, nodes: dict[str, Any]) -> dict[str, Any]:
        return {key: self.decode(node) for key, node in nodes.items()}

    def decode(self, node: Any) -> Any:
        match node:
            case list():
                return [self.decode(item) for item in node]
            case {"array": name}:
                if name not in self._arrays:
                    with self._archive.open(name) as entry:
                        self._arrays[name] = np.lib.format.read_array(entry, allow_pickle=False)
                return self._arrays[name]
            case {"text": list(items)} if not any(isinstance(item, list | dict) for item in items):
                return np.array(items, dtype=object)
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
                return self._build(name, self.section(fields))
            case dict():
                raise KeyError("node")
        return node
