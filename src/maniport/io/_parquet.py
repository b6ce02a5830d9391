"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from maniport._errors import InputError
from maniport._types import Array
from maniport.io._cells import checked_features, text_column
from maniport.io._columns import Roles, assign_roles, kind_of
from maniport.io._limits import check_expansion
from maniport.io._table import Options, Table

#: Numbers in one of a cluster's blocks.
_LAZY_BLOCK = 1 << 24


def read_parquet(path: Path, options: Options) -> Iterator[Table]:
    """Parquet. A column of equally long lists, such as embeddings, becomes that many features."""
    scan = pl.scan_parquet(path.absolute(), glob=False)
    for name, kind in scan.collect_schema().items():
        if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric():
            lists = pl.col(name).cast(pl.List(kind.inner))
            lengths = scan.select(lists.list.len().unique()).collect().to_series().to_list()
            if len(lengths) != 1 or not lengths[0]:
                raise InputError(f"{path}: the lists in the column {name!r} differ in length.")
            parts = [lists.list.get(i).alias(f"{name}{i}") for i in range(lengths[0])]
            scan = scan.with_columns(parts).drop(name)
    head = scan.head(200).collect()
    n_rows = scan.select(pl.len()).collect().item()
    columns = [
        [] if column.dtype.is_nested() else column.cast(pl.String).fill_null("").to_list()
        for column in head
    ]
    kinds = [
        "number" if c.dtype.is_numeric() else kind_of(cells)
        for c, cells in zip(head, columns, strict=True)
    ]
    roles = assign_roles(path, head.columns, True, columns, kinds, options)
    if options.lazy and n_rows:
        yield _lazy_table(path, scan, roles, n_rows)
        return
    for rows in options.batches(n_rows, head.width):
        check_expansion(path, 8 * (rows.stop - rows.start) * head.width)
        kept, X = _rows(path, scan, roles, rows)
        ids, labels = (text_column(kept, i) for i in (roles.id, roles.label))
        yield Table(path, X, ids, labels, roles.schema, roles.ignored, roles.names)


def _rows(path: Path, scan: pl.LazyFrame, roles: Roles, rows: slice) -> tuple[pl.DataFrame, Array]:
    frame = scan[rows].collect()
    frame.columns = [str(i) for i in range(frame.width)]
    return checked_features(path, frame, roles, rows.start + 1, ";")


def _lazy_table(path: Path, scan: pl.LazyFrame, roles: Roles, n_rows: int) -> Table:
    """Features as a Dask array that workers read for themselves; IDs and labels are read here."""
    import dask
    import dask.array as da

    def block(rows: slice) -> Array:
        X = _rows(path, scan, roles, rows)[1]
        if len(X) != rows.stop - rows.start:
            raise InputError(f"{path} has empty rows; drop them to read it on a cluster.")
        return X

    width, kind = len(roles.features), block(slice(0, 1)).dtype
    blocks = [
        da.from_delayed(dask.delayed(block)(rows), (rows.stop - rows.start, width), kind)
        for rows in Options(batch_size=_LAZY_BLOCK).batches(n_rows, width)
    ]
    ids, labels = (
        None if i is None else text_column(scan.select(pl.nth(i)).collect(), 0)
        for i in (roles.id, roles.label)
    )
    return Table(
        path, da.concatenate(blocks), ids, labels, roles.schema, roles.ignored, roles.names
    )
