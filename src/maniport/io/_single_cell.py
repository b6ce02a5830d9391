"""AnnData, in files and in memory, and the folders that 10x Genomics' Cell Ranger writes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from maniport._errors import InputError
from maniport._types import Matrix
from maniport.columns.counts import scale_of
from maniport.columns.names import listing, selected
from maniport.columns.roles import Role
from maniport.columns.schema import Schema
from maniport.io._arrays import in_batches, named_vector, vector
from maniport.io._csv import joined_text
from maniport.io._features import without
from maniport.io._limits import check_expansion
from maniport.io._sources import blaming
from maniport.io._table import Options, Table


def anndata_module(path: Path) -> Any:
    try:
        import anndata
    except ImportError as error:
        raise ImportError(f"For {path}, add AnnData: pip install anndata") from error
    return anndata


def read_h5ad(path: Path, options: Options) -> Iterator[Table]:
    """``X``, or the layer, the entry of ``obsm`` or the ``raw`` that ``path:key`` names."""
    read_elem, key = anndata_module(path).io.read_elem, options.key or "X"
    import h5py

    with blaming(path), h5py.File(path) as file:
        places = {
            name: f"{group}/{name}" for group in ("layers", "obsm") for name in file.get(group, ())
        }
        places |= {name: node for name, node in (("X", "X"), ("raw", "raw/X")) if node in file}
        if (place := places.get(key, key)) not in places.values():
            raise InputError(
                f"{path} has no {key!r}. Name one of {listing(places)}, as in FILE:KEY."
            )
        nodes = file[place], file["obs"], file["raw/var" if place == "raw/X" else "var"]
        sizes = [getattr(node, "nbytes", 0) for node in nodes]
        for group in (node for node in nodes if isinstance(node, h5py.Group)):
            group.visititems(lambda _, part: sizes.append(getattr(part, "nbytes", 0)))
        check_expansion(path, sum(sizes))
        X, obs, var = map(read_elem, nodes)
        if sp.issparse(X):
            X.check_format()  # compiled code trusts the indices
        if X.shape[0] != len(obs) or not (place.startswith("obsm") or X.shape[1] == len(var)):
            raise InputError(f"{path} is damaged: {key} does not fit its cells and genes.")
    return cells_table(path, X, obs, None if place.startswith("obsm") else var, options)


def part_of(name: str, adata: Any, key: str | None) -> tuple[Matrix, Any]:
    """The matrix that `key` names in an AnnData object, and its ``var`` if it holds genes."""
    parts = {own: (X, adata.var) for own, X in adata.layers.items()}
    parts |= {own: (X, None) for own, X in adata.obsm.items()} | {"X": (adata.X, adata.var)}
    parts |= {} if adata.raw is None else {"raw": (adata.raw.X, adata.raw.var)}
    X, var = parts.get(key, (None, None))
    if X is None:
        choices = listing(own for own, part in parts.items() if part[0] is not None)
        raise InputError(
            f"{name} has no .obsm[{key!r}], nor such a layer. Set use_rep to one of {choices}."
        )
    return X.to_memory() if hasattr(X, "to_memory") else X, var  # if backed and sparse


def cells_table(path: Path, X: Matrix, obs: Any, var: Any, options: Options) -> Iterator[Table]:
    """AnnData's parts as a table. Without `var`, the features are not genes."""
    others = {str(name): _series(column) for name, column in obs.items()}
    label, labels = named_vector(others, options.label)
    id_, ids = named_vector(others, options.id)
    ids = vector(obs.index.to_numpy(object)).to_numpy() if ids is None else ids
    table = Table(path, X, ids, labels, Schema(X.shape[1], None, label, id_), others=others)
    if var is None:
        return in_batches(table, options)
    texts = [name for name in var.columns if var[name].dtype.kind == "O"]
    aliases = {str(name): list(map(str, var[name])) for name in texts}
    return _with_genes(table, list(map(str, var.index)), aliases, options)


def _series(column: Any) -> pl.Series:
    """A pandas column. Each different text is converted once."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return pl.Series(column.to_numpy())
    codes, values = column.factorize(use_na_sentinel=False)
    return vector(np.asarray(values, object)).gather(codes)


def tenx_matrix(folder: Path) -> Path | None:
    """The matrix of a 10x folder, if it is one. Archives put a sample's name before the usual."""
    found = [*folder.glob("*matrix.mtx"), *folder.glob("*matrix.mtx.gz")]
    if len({path.name.removesuffix(".gz") for path in found}) > 1:
        raise InputError(f"{folder} holds several matrices. Name one, as in {found[0]}")
    return found[0] if found else None


def read_tenx(path: Path, options: Options) -> Iterator[Table]:
    """A folder, or its matrix. Genes go by their symbols, and also by their IDs."""
    from scipy.io import mminfo, mmread

    matrix = tenx_matrix(path) or path if path.is_dir() else path
    start = matrix.name.partition("matrix.mtx")[0]

    def listed(*kinds: str) -> pl.DataFrame:
        files = [matrix.with_name(f"{start}{k}.tsv{end}") for k in kinds for end in ("", ".gz")]
        if not (file := next(filter(Path.exists, files), None)):
            raise InputError(f"{matrix} needs {files[0].name} beside it.")
        with blaming(file):
            text = joined_text(file, options.encoding or "utf-8")
            frame = pl.read_csv(text, has_header=False, separator="\t", infer_schema=False)
        return frame.select(pl.all().str.strip_chars().fill_null("")).filter(pl.first() != "")

    cells, genes = listed("barcodes").to_series(), listed("features", "genes")
    with blaming(matrix):
        *shape, n_entries = mminfo(matrix)[:3]
        if shape != [len(genes), len(cells)]:
            raise InputError(
                f"{matrix} is {shape[0]:,} by {shape[1]:,}, but the files beside it list "
                f"{len(genes):,} features and {len(cells):,} barcodes."
            )
        check_expansion(matrix, 16 * n_entries)
        X = sp.csr_array(mmread(matrix, spmatrix=False).T, dtype=np.float32)
    table = Table(path, X, cells.to_numpy(), None, Schema(X.shape[1]))
    names, ids = genes[:, min(1, genes.width - 1)].to_list(), genes[:, 0].to_list()
    return _with_genes(table, names, {"gene_ids": ids}, options)


def _with_genes(
    table: Table, names: list[str], aliases: dict[str, list[str]], options: Options
) -> Iterator[Table]:
    X = sp.csr_array(table.X) if sp.issparse(table.X) else table.X
    scale = scale_of(X, are_genes=True) if 0 not in X.shape else None
    aliases = {key: own for key, own in aliases.items() if 2 * len(set(own)) > len(own)}
    if names == list(map(str, range(len(names)))):  # as AnnData numbers genes that have no names
        names = next(iter(aliases.values()), [])
    schema = replace(table.schema, feature_names=names or None, aliases=aliases, scale=scale)
    ignored = dict.fromkeys(selected(names, options.ignore), Role.IGNORED.value)
    return in_batches(without(replace(table, X=X, schema=schema), ignored), options)


def add_to_obs(obs: Any, results: Mapping[str, Any]) -> None:
    """Each result as the column ``maniport_NAME``. Classes are categorical, as scanpy expects."""
    import pandas as pd

    for name, values in results.items():
        is_class = name in ("prediction", "unadapted") and np.asarray(values).dtype.kind != "f"
        obs[f"maniport_{name}"] = pd.Categorical(values) if is_class else values
