"""Parquet files, and folders of their parts."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

from maniport._types import Array
from maniport.columns.cells import Sheet
from maniport.columns.names import selected
from maniport.columns.numbers import to_numbers
from maniport.columns.roles import Role, assign_roles
from maniport.io._limits import check_expansion
from maniport.io._sheets import table_of, tables_of
from maniport.io._sources import blaming
from maniport.io._table import Options, Table

#: Numbers in one of a cluster's blocks.
_LAZY_BLOCK = 1 << 24


@dataclass(frozen=True)
class _Parquet:
    """The usable columns of a file, with the length of each column of lists."""

    path: Path
    scan: pl.LazyFrame
    n_rows: int
    lengths: dict[str, int]
    index: list[str]
    left_out: list[tuple[str, str]]

    def sheet(self, rows: slice) -> Sheet:
        with blaming(self.path):
            frame = self.scan[rows].collect()
        names, columns = [], []
        for column in frame:
            if length := self.lengths.get(column.name):
                lists = column.cast(pl.Array(column.dtype.inner, length))  # type: ignore[attr-defined]
                names += [f"{column.name}{i}" for i in range(length)]
                columns += lists.arr.to_struct().struct.unnest().get_columns()
            else:
                names.append(column.name)
                columns.append(column)
        index = tuple(names.index(name) for name in self.index if name in names)
        lines = np.arange(rows.start, rows.start + frame.height) + 1
        return Sheet(str(self.path), names, columns, lines, True, self.left_out, index)


def parquet_parts(folder: Path) -> list[Path]:
    """The parts in a folder and its ``key=value`` folders, with part 10 after part 9."""
    parts = [
        p for p in folder.glob("*") if p.suffix in (".parquet", ".pq") and p.name[0] not in "._"
    ]
    parts += [part for inner in folder.glob("*=*/") for part in parquet_parts(inner)]
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda m: m[0].zfill(20), str(part)))


def read_parquet(path: Path, options: Options) -> Iterator[Table]:
    """A column of equally long lists, such as embeddings, becomes that many features."""
    with blaming(path):
        file = _open(path, options)
        width = len(file.scan.collect_schema()) + sum(file.lengths.values())
    if options.lazy and file.n_rows:
        yield _lazy_table(file, options)
    elif batches := options.batches(file.n_rows, width):
        check_expansion(path, 8 * batches[0].stop * width)
        yield from tables_of(map(file.sheet, batches), options)


def _open(path: Path, options: Options) -> _Parquet:
    parts = parquet_parts(path.absolute()) if path.is_dir() else [path.absolute()]
    is_nested = path.is_dir() and parts[0].parent != path.absolute()
    scan = pl.scan_parquet(parts, glob=False, hive_partitioning=is_nested)
    kinds, lengths, left_out = scan.collect_schema(), {}, {}
    ignored = selected(kinds.names(), options.ignore)
    for i, (name, kind) in enumerate(kinds.items()):
        if kind.is_nested() or kind in (pl.Binary, pl.Duration):
            left_out[name] = Role.IGNORED.value if i in ignored else "neither numbers nor text"
        if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric() and i not in ignored:
            sizes = pl.col(name).cast(pl.List(kind.inner)).list.len().drop_nulls().unique()
            left_out[name] = "lists that differ in length"
            if len(found := scan.select(sizes).collect().to_series()) == 1 and found[0]:
                lengths[name] = found[0]
                del left_out[name]
    n_rows, scan = scan.select(pl.len()).collect().item(), scan.drop(cs.by_name(*left_out))
    stored = json.loads(pl.read_parquet_metadata(parts[0]).get("pandas", "{}"))
    index = stored.get("index_columns", [])
    if index and isinstance(span := index[0], dict):  # pandas stores a range without its values
        rows, index = range(span["start"], span["stop"], span["step"]), []
        if len(rows) == n_rows and rows != range(n_rows) and "index" not in kinds:
            scan, index = scan.with_row_index(), ["index"]
            scan = scan.with_columns(pl.first().cast(pl.Int64) * rows.step + rows.start)
    return _Parquet(path, scan, n_rows, lengths, index, list(left_out.items()))


def _lazy_table(file: _Parquet, options: Options) -> Table:
    """Features as a Dask array that workers read for themselves; the rest is read here."""
    import dask
    import dask.array as da

    head = file.sheet(slice(0, 1000))
    found = assign_roles(head, options)
    roles = replace(found, roles=[Role.UNSENT if r == Role.CATEGORY else r for r in found.roles])
    table, places = table_of(head, roles, options), roles.of(Role.NUMBER)

    @dask.delayed
    def block(rows: slice) -> Array:
        return to_numbers(file.sheet(rows), places, roles.needed, options.missing)

    blocks = [
        da.from_delayed(block(rows), (rows.stop - rows.start, len(places)), table.X.dtype)
        for rows in Options(batch_size=_LAZY_BLOCK).batches(file.n_rows, len(places))
    ]
    wanted = roles.of(Role.ID, Role.LABEL)
    scan = file.scan.select(cs.by_name(*(head.names[i] for i in wanted)))
    keys = replace(file, scan=scan).sheet(slice(0, file.n_rows))
    rest = table_of(keys, replace(roles, roles=[roles.roles[i] for i in wanted]), options)
    return replace(rest, X=da.concatenate(blocks), schema=table.schema, left_out=table.left_out)
