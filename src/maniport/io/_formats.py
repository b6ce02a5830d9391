"""Which reader a file or folder needs."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from maniport._errors import InputError
from maniport.io._arrays import read_mat, read_npy, read_npz, read_svmlight
from maniport.io._csv import open_text
from maniport.io._grid import Grid
from maniport.io._images import read_images
from maniport.io._parquet import parquet_parts, read_parquet
from maniport.io._sheets import tables_of
from maniport.io._single_cell import read_h5ad, read_tenx, tenx_matrix
from maniport.io._sources import split_key
from maniport.io._table import Options, Table
from maniport.io._workbook import open_workbook

_WORKBOOKS = (".xlsx", ".xlsm")


def open_grid(
    source: str | os.PathLike[str], options: Options, *, is_companion: bool = True
) -> Grid:
    """Delimited text, or a workbook's sheet. A companion holds labels, pairs or answers."""
    path, key = split_key(source)
    if path.suffix.lower() in _WORKBOOKS:
        return open_workbook(path, key or options.key)
    return open_text(path, options, is_companion=is_companion)


def _read_grid(path: Path, options: Options) -> Iterator[Table]:
    return tables_of(open_grid(path, options, is_companion=False).sheets(options), options)


_READERS: dict[str, Callable[[Path, Options], Iterator[Table]]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".gz", *_WORKBOOKS), _read_grid),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".svmlight", ".svm", ".libsvm", ".dat"), read_svmlight),
    ".npy": read_npy,
    ".npz": read_npz,
    ".mat": read_mat,
    ".h5ad": read_h5ad,
    ".mtx": read_tenx,
}


def read_file(source: str | os.PathLike[str], options: Options) -> Iterator[Table]:
    """The tables that a file or folder holds, with features of their own."""
    path, key = split_key(source)
    reader = _READERS.get(".mtx" if path.name.endswith(".mtx.gz") else path.suffix.lower())
    if path.is_dir():
        if any(os.path.lexists(path / name) for name in (".zgroup", ".zarray", "zarr.json")):
            raise InputError(f"{path} is a zarr store, which is not read. Save it as h5ad or npy.")
        reader = (
            read_tenx if tenx_matrix(path) else read_parquet if parquet_parts(path) else read_images
        )
    if reader is None:
        raise InputError(f"{path}: maniport reads folders and {', '.join(_READERS)}.")
    if options.lazy and reader is not read_parquet:
        raise InputError(f"{path} is not Parquet, which is what a cluster reads.")
    return reader(path, replace(options, key=key))
