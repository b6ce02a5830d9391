"""The one reader that every command uses."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from maniport._errors import InputError
from maniport.io._arrays import read_mat, read_npy, read_npz
from maniport.io._delimited import read_delimited
from maniport.io._h5ad import read_h5ad
from maniport.io._images import read_images
from maniport.io._labels import labels_for, open_labels
from maniport.io._parquet import read_parquet
from maniport.io._sources import blaming, split_key
from maniport.io._svmlight import read_svmlight
from maniport.io._table import Options, Schema, Table
from maniport.io._text import composed, listing, plain
from maniport.numerics.rows import dense, stack_rows

_READERS: dict[str, Callable[[Path, Options], Iterator[Table]]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".gz", ".xlsx", ".xlsm"), read_delimited),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".svmlight", ".svm", ".libsvm", ".dat"), read_svmlight),
    ".npy": read_npy,
    ".npz": read_npz,
    ".mat": read_mat,
    ".h5ad": read_h5ad,
}
#: About how many numbers a batch holds.
_BATCH = 1 << 23
#: Rows with these names, among the last few, may sum up the rest.
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average", "sd", "std", "stdev"}


def read(
    path: str | os.PathLike[str],
    *,
    label: str | None = None,
    labels: str | os.PathLike[str] | None = None,
    id: str | None = None,
    ignore: Iterable[str] = (),
    header: bool | None = None,
    like: Table | Schema | None = None,
    lazy: bool = False,
) -> Table:
    """Read a data set: its features, its row IDs and its labels.

    Parameters
    ----------
    path : str or Path
        CSV or TSV (also gzipped), Parquet, xlsx, npy, npz, mat, svmlight, h5ad, or a folder of
        pictures. ``file:key`` picks a sheet, an array, or an entry of ``obsm``.
    label, id : str, optional
        The columns or arrays that hold the labels and the row IDs. Without a header, columns are
        named "1", "2", ... By default, the IDs are an index column, one called ``id``, or distinct
        text. Neither is ever a feature.
    labels : str or Path, optional
        A file of labels, for data that has no label column. They are matched by row ID where both
        files have IDs, and otherwise in order.
    ignore : iterable of str
        Columns to leave out. Columns of text are always left out.
    header : bool, optional
        Whether the first row names the columns. By default that is seen from the cells.
    like : Table or Schema, optional
        Read the same features as in that table, by name where both have names. The columns in
        `label`, `id` and `ignore` may then be absent.
    lazy : bool, default=False
        For Parquet: give ``X`` as a Dask array.

    Returns
    -------
    Table
        With ``X``, ``ids``, ``labels``, ``schema`` and ``ignored``.
    """
    ignored = (ignore,) if isinstance(ignore, str) else tuple(ignore)
    schema = like.schema if isinstance(like, Table) else like
    options = Options(label, id, ignored, header, schema, lazy=lazy)
    table = read_table(path, options, labels)
    if like is None:
        check_columns([table], options if labels is None else replace(options, label=None))
    return table


def read_table(
    path: str | os.PathLike[str], options: Options, labels: str | os.PathLike[str] | None = None
) -> Table:
    """All of a file's rows. It need not have the columns that `options` names."""
    given = None if labels is None else open_labels(Path(labels))
    options = replace(options, n_labels=given.n_labels if given else None)
    first, *others = parts = list(read_batches(path, options, whole=True))
    if others:
        ids, own = ([getattr(part, name) for part in parts] for name in ("given_ids", "labels"))
        joined = [None if column[0] is None else np.concatenate(column) for column in (ids, own)]
        X = stack_rows([part.X for part in parts])
        first = replace(first, X=X, given_ids=joined[0], labels=joined[1])
    found = first.labels if given is None else labels_for(first, given, options.label)
    if found is not None:
        spellings = {name: name and composed(name) for name in set(found)}
        found = np.array(list(map(spellings.get, found)), object)
    return replace(first, labels=found)


def read_batches(
    source: str | os.PathLike[str], options: Options, *, whole: bool = False
) -> Iterator[Table]:
    """A file's rows, in batches of bounded size unless `whole`."""
    path, key = split_key(source)
    reader = read_images if path.is_dir() else _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"{path}: maniport reads folders of pictures and {', '.join(_READERS)}.")
    if options.lazy and reader is not read_parquet:
        raise InputError(f"{path} is not Parquet, which is what a cluster reads.")
    options = replace(options, key=key, batch_size=None if whole else _BATCH)
    if like := options.like:
        options = replace(options, label=options.label or like.label, id=options.id or like.id)
    n_rows = 0
    with blaming(path):
        for table in reader(path, options):
            if like and table.X.shape[1] != like.n_features:
                raise InputError(
                    f"{path} has {table.X.shape[1]} features, where {like.n_features} are needed."
                )
            if table.X.shape[0]:
                _refuse_totals(table)
                yield replace(table, first_row=n_rows)
            n_rows += table.X.shape[0]
    if not n_rows:
        raise InputError(f"{path} holds no {'pictures' if path.is_dir() else 'rows'}.")


def check_columns(tables: list[Table], options: Options) -> None:
    """Refuse a name that none of `tables` has: a misspelt column would pass for a feature."""
    columns = list(dict.fromkeys(name for table in tables for name in table.columns))
    known, files = set(map(plain, columns)), " or ".join(str(table.path) for table in tables)
    uses = {options.label: "for the labels", options.id: "for the IDs"}
    for name, use in (uses | dict.fromkeys(options.ignore, "to ignore")).items():
        if name and plain(name) not in known:
            found = f"The columns are {listing(columns, 12)}."
            advice = found if columns else "Arrays take --labels FILE."
            raise InputError(f"There is no column {name!r} {use} in {files}. {advice}")


def _refuse_totals(table: Table) -> None:
    """Spreadsheets often end in rows of sums, means or deviations, which are no samples."""
    n_rows, columns = (
        table.X.shape[0],
        [c for c in (table.given_ids, table.labels) if c is not None],
    )
    for row, names in product(range(max(1, n_rows - 5), n_rows), columns):
        if plain(name := names[row] or "").rstrip(":") in _TOTALS and np.sum(names == name) == 1:
            X = dense(table.X[: row + 1, :10])
            summaries = X[:-1].sum(axis=0), X[:-1].mean(axis=0), X[:-1].std(axis=0)
            if any(np.isclose(X[-1], summary, rtol=0.05).mean() > 0.5 for summary in summaries):
                raise InputError(
                    f"{table.path}: the row {name!r} sums up those above it. Remove it, and any "
                    "below it."
                )
