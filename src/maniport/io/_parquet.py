"""Parquet files, and folders of their parts."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from maniport._types import Array
from maniport.columns.names import selected
from maniport.io._limits import check_expansion
from maniport.io._numbers import to_numbers
from maniport.io._roles import Role, assign_roles
from maniport.io._sheets import table_of, tables_of
from maniport.io._sources import blaming
from maniport.io._table import Options, Sheet, Table

#: Numbers in one of a cluster's blocks.
_LAZY_BLOCK = 1 << 24


@dataclass(frozen=True)
class _Parquet:
    """The usable columns of a file, with the length of each column of lists."""

    path: Path
    scan: pl.LazyFrame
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
        return Sheet(self.path, names, columns, lines, True, self.left_out, index)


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
        n_rows = file.scan.select(pl.len()).collect().item()
        width = len(file.scan.collect_schema()) + sum(file.lengths.values())
    if options.lazy and n_rows:
        yield _lazy_table(file, n_rows, options)
    elif batches := options.batches(n_rows, width):
        check_expansion(path, 8 * batches[0].stop * width)
        yield from tables_of(map(file.sheet, batches), options)


def _open(path: Path, options: Options) -> _Parquet:
    parts = [part.absolute() for part in (parquet_parts(path) if path.is_dir() else [path])]
    scan = pl.scan_parquet(
        parts, glob=False, hive_partitioning=parts[0].parent != path.absolute() and path.is_dir()
    )
    kinds, lengths, left_out = scan.collect_schema(), {}, []
    ignored = selected(kinds.names(), options.ignore)
    for i, (name, kind) in enumerate(kinds.items()):
        if i in ignored and (kind.is_nested() or kind == pl.Binary):
            left_out.append((name, Role.IGNORED.value))
        elif isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric():
            sizes = pl.col(name).cast(pl.List(kind.inner)).list.len().drop_nulls().unique()
            if len(found := scan.select(sizes).collect().to_series()) == 1 and found[0]:
                lengths[name] = found[0]
            else:
                left_out.append((name, "lists that differ in length"))
        elif kind.is_nested() or kind == pl.Binary:
            left_out.append((name, "neither numbers nor text"))
        elif kind == pl.Duration:
            scan = scan.with_columns(pl.col(name).dt.to_string("polars").str.replace("^", "after "))
    index = json.loads(pl.read_parquet_metadata(parts[0]).get("pandas", "{}")).get(
        "index_columns", []
    )
    if index and isinstance(span := index[0], dict):  # pandas stores a range without its values
        index = [span["name"] or "index"]
        is_whole = (
            len(range(span["start"], span["stop"], span["step"]))
            == scan.select(pl.len()).collect().item()
        )
        if (
            is_whole
            and index[0] not in kinds
            and (span["name"], span["start"], span["step"]) != (None, 0, 1)
        ):
            scan = scan.with_row_index(index[0]).with_columns(
                pl.first().cast(pl.Int64) * span["step"] + span["start"]
            )
        else:
            index = []
    return _Parquet(
        path,
        scan.select(pl.selectors.all() - pl.selectors.by_name(*dict(left_out))),
        lengths,
        index,
        left_out,
    )


def _lazy_table(file: _Parquet, n_rows: int, options: Options) -> Table:
    """Features as a Dask array that workers read for themselves; the rest is read here."""
    import dask
    import dask.array as da

    head = file.sheet(slice(0, 1000))
    roles = assign_roles(head, options)
    kinds = [Role.TEXT if role == Role.CATEGORY else role for role in roles.roles]
    roles, places = replace(roles, roles=kinds), roles.of(Role.NUMBER)
    table = table_of(head, roles, options)

    def block(rows: slice) -> Array:
        return to_numbers(file.sheet(rows), places, roles.needed, options.missing)

    blocks = [
        da.from_delayed(
            dask.delayed(block)(rows), (rows.stop - rows.start, len(places)), table.X.dtype
        )
        for rows in Options(batch_size=_LAZY_BLOCK).batches(n_rows, len(places))
    ]
    wanted = roles.of(Role.ID, Role.LABEL)
    names = [head.names[i] for i in wanted]
    keys = replace(file, scan=file.scan.select(pl.selectors.by_name(*names))).sheet(
        slice(0, n_rows)
    )
    rest = table_of(keys, replace(roles, roles=[kinds[i] for i in wanted]), options)
    left_out = [
        (n, "text, which a cluster does not take" if why == Role.TEXT else why)
        for n, why in table.left_out
    ]
    return replace(rest, X=da.concatenate(blocks), schema=table.schema, left_out=left_out)
