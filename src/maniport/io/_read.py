"""The one reader that every command uses."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from maniport._errors import InputError
from maniport.columns.names import composed, listing, plain, selected
from maniport.columns.schema import Schema
from maniport.io._features import examined, follower
from maniport.io._formats import read_file
from maniport.io._labels import labelled, open_labels
from maniport.io._sources import split_key
from maniport.io._table import Options, Table

#: About how many numbers a batch holds.
_BATCH = 1 << 23


def read(
    path: str | os.PathLike[str],
    *,
    label: str | None = None,
    labels: str | os.PathLike[str] | None = None,
    id: str | None = None,
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    missing: Iterable[str | float] | float = (),
    header: bool | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    transpose: bool = False,
    like: Table | Schema | None = None,
    lazy: bool = False,
) -> Table:
    """Read a data set: its features, its row IDs and its labels.

    Parameters
    ----------
    path : str or Path
        Delimited text (also gzipped), Parquet, xlsx, npy, npz, mat, svmlight, h5ad, or a folder of
        pictures, 10x files or Parquet parts. ``file:key`` picks a sheet, an array, a layer,
        ``raw`` or an entry of ``obsm``.
    label, id : str, optional
        The columns or arrays that hold the labels and the row IDs. Without a header, columns are
        named "1", "2", ... By default, the IDs are an index column, one called ``id``, or distinct
        text. Neither is ever a feature.
    labels : str or Path, optional
        A file of labels, for data that has no label column. They are joined by a column that both
        files have, and otherwise taken in order.
    ignore, keep : iterable of str
        Columns to leave out, and columns or rows to use that would be left out. Columns may be
        given as patterns, such as ``"Plate*"``.
    missing : iterable of str or float
        What else stands for a blank, such as -9999 or ``"< LOD"``.
    header : bool, optional
        Whether the first row names the columns. By default that is seen from the cells.
    encoding, delimiter : str, optional
        Of a text file. By default they are seen from its start.
    transpose : bool, default=False
        Whether the samples are columns.
    like : Table or Schema, optional
        Read the same features as in that table, by name where both have names. Any that are absent
        become blanks, with a warning. The columns that the other arguments name may be absent.
    lazy : bool, default=False
        For Parquet: give ``X`` as a Dask array.

    Returns
    -------
    Table
        With ``X``, ``ids``, ``labels``, ``schema``, ``ignored`` and ``notes``.
    """
    ignore, keep, codes = _words(ignore), _words(keep), _words(missing)
    schema = examined(like) if isinstance(like, Table) else like
    options = Options(
        label, id, ignore, keep, codes, schema, header, encoding, delimiter, transpose, lazy=lazy
    )
    table = read_table(path, options, labels)
    if schema is None:
        check_columns([table], options if labels is None else replace(options, label=None))
    else:
        table = follower(table, schema, keep)(table)
    for note in table.notes:
        warnings.warn(f"{table.path}: {note}", stacklevel=2)
    return table


def _words(given: Any) -> tuple[str, ...]:
    return tuple(map(str, [given] if np.isscalar(given) else given))


def read_table(
    source: str | os.PathLike[str], options: Options, labels: str | os.PathLike[str] | None = None
) -> Table:
    """All of a file's rows, with its own features. It need not have the columns `options` names."""
    given = None if labels is None else open_labels(Path(labels), options)
    (table,) = _tables(source, replace(options, n_labels=given.n_labels if given else None))
    table = table if given is None else labelled(table, given, options.label, options.keep)
    if table.labels is None:
        return table
    spellings = {name: name and composed(name) for name in set(table.labels)}
    return replace(table, labels=np.array(list(map(spellings.get, table.labels)), object))


def read_batches(source: str | os.PathLike[str], options: Options, like: Schema) -> Iterator[Table]:
    """A file's rows in batches of bounded size, with the features of `like`."""
    follow = None
    for table in _tables(source, replace(options, like=like, batch_size=_BATCH)):
        follow = follow or follower(table, like, options.keep)
        yield follow(table)


def _tables(source: str | os.PathLike[str], options: Options) -> Iterator[Table]:
    if like := options.like:
        label, id_ = options.label or like.label, options.id or like.id
        options = replace(options, label=label, id=id_, missing=(*like.missing, *options.missing))
    n_rows = 0
    for table in read_file(source, options):
        if table.X.shape[0]:
            schema = replace(table.schema, missing=tuple(dict.fromkeys(options.missing)))
            yield replace(table, first_row=n_rows, schema=schema)
        n_rows += table.X.shape[0]
    if not n_rows:
        raise InputError(
            f"{source} holds no {'pictures' if split_key(source)[0].is_dir() else 'rows'}."
        )


def check_columns(tables: list[Table], options: Options) -> None:
    """Refuse a name that none of `tables` has: a misspelt column would pass for a feature."""
    columns = list(dict.fromkeys(name for table in tables for name in table.columns))
    known = set(map(plain, columns)) if options.label or options.id else set()
    uses = {options.label: "for the labels", options.id: "for the IDs"}
    absent = {name: use for name, use in uses.items() if name and plain(name) not in known}
    absent |= {name: "to ignore" for name in options.ignore if not selected(columns, [name])}
    rows = [own for t in tables for own in (t.given_ids, t.labels) if own is not None]
    for name in options.keep:
        if not selected(columns, [name]) and not any(name in own for own in rows):
            absent[name] = "to keep"
    for name, use in absent.items():
        files, found = " or ".join(str(table.path) for table in tables), listing(columns, 12)
        advice = f"The columns are {found}." if columns else "Arrays take --labels FILE."
        raise InputError(f"There is no column {name!r} {use} in {files}. {advice}")
