"""Tables with columns: delimited text, workbooks and Parquet."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from maniport._types import Array
from maniport.io._columns import Roles, assign_roles, has_header, kind_of
from maniport.io._delimited import Grid, open_grid
from maniport.io._table import Options, Table, check_expansion
from maniport.io._text import NUMBER, restore

#: Numbers in one of a cluster's blocks.
_LAZY_BLOCK = 1 << 24
_COMMA = r"^[+-]?\d*,\d+([eE][+-]?\d+)?$"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"


def read_delimited(path: Path, options: Options) -> Iterator[Table]:
    """CSV, TSV or a workbook's sheet."""
    grid = open_grid(path, options.key)
    roles, line = _layout(grid, options)
    ignored = [f"{title!r} (a title)" for title in grid.titles] + roles.ignored
    types: list[type[pl.DataType]] = [pl.String] * grid.width
    for i in roles.features:
        types[i] = pl.Float64
    head = [row[i] for row in grid.head[1:20] for i in roles.features[:1000] if i < len(row)]
    comma = _has_decimal_commas(path, pl.Series(head, dtype=pl.String), grid.delimiter, sure=False)
    for block, skip in grid.blocks(line, streaming=options.batch_size is not None):
        try:
            frame = grid.parse(block, skip, types, comma)
            kept, X = _without_empty_rows(frame, roles)
            clean = np.isfinite(X.sum()) and not (comma and _has_points(grid, block, skip, roles))
        except pl.exceptions.PolarsError:
            clean = False
        if not clean:  # read it again as text, to mend what is harmless and to name what is not
            frame = grid.text(block, skip, line)
            kept, X = _numbers(path, frame, roles, line, grid.delimiter)
        ids, labels = (_text(kept, i, unescape=True) for i in (roles.id, roles.label))
        yield Table(path, X, ids, labels, roles.schema, ignored, roles.names)
        line += frame.height


def read_parquet(path: Path, options: Options) -> Iterator[Table]:
    """Parquet. A column of equally long lists, such as embeddings, becomes that many features."""
    scan = pl.scan_parquet(path.absolute(), glob=False)
    for name, kind in scan.collect_schema().items():
        if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric():
            lists = pl.col(name).cast(pl.List(kind.inner))
            lengths = scan.select(lists.list.len().unique()).collect().to_series().to_list()
            if len(lengths) != 1 or not lengths[0]:
                raise ValueError(f"{path}: the lists in the column {name!r} differ in length.")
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
        yield _lazy_parquet(path, scan, roles, n_rows)
        return
    step = max(1, (options.batch_size or n_rows * head.width) // head.width)
    check_expansion(path, 8 * min(step, n_rows) * head.width)
    for start in range(0, n_rows, step):
        kept, X = _parquet_rows(path, scan, roles, start, step)
        ids, labels = (_text(kept, i) for i in (roles.id, roles.label))
        yield Table(path, X, ids, labels, roles.schema, roles.ignored, roles.names)


def _parquet_rows(
    path: Path, scan: pl.LazyFrame, roles: Roles, start: int, count: int
) -> tuple[pl.DataFrame, Array]:
    frame = scan.slice(start, count).collect()
    frame.columns = [str(i) for i in range(frame.width)]
    return _numbers(path, frame, roles, start + 1, ";")


def _lazy_parquet(path: Path, scan: pl.LazyFrame, roles: Roles, n_rows: int) -> Table:
    """Features as a Dask array that workers read for themselves; IDs and labels are read here."""
    import dask
    import dask.array as da

    def block(start: int, count: int) -> Array:
        X = _parquet_rows(path, scan, roles, start, count)[1]
        if len(X) != count:
            raise ValueError(f"{path} has empty rows; drop them to read it on a cluster.")
        return X

    width, kind = len(roles.features), block(0, 1).dtype
    step = max(1, _LAZY_BLOCK // width)
    spans = [(start, min(step, n_rows - start)) for start in range(0, n_rows, step)]
    X = da.concatenate(
        [da.from_delayed(dask.delayed(block)(*span), (span[1], width), kind) for span in spans]
    )
    ids, labels = (
        None if i is None else _text(scan.select(pl.nth(i)).collect(), 0)
        for i in (roles.id, roles.label)
    )
    return Table(path, X, ids, labels, roles.schema, roles.ignored, roles.names)


def _layout(grid: Grid, options: Options) -> tuple[Roles, int]:
    """The columns' roles, and the line on which the rows start."""
    if len(grid.head) == 1 and not any(kind_of([cell]) == "number" for cell in grid.head[0]):
        raise ValueError(f"{grid.path} has a header but no rows.")
    first, *rest = ((row + [""] * grid.width)[: grid.width] for row in grid.head)
    columns = [list(cells) for cells in zip(*(rest or [first]), strict=True)]
    kinds = [kind_of(cells[: 20 + 20_000 // grid.width]) for cells in columns]
    if len(grid.head[0]) == grid.width - 1 and kinds[-1] != "empty":
        first = ["", *first[:-1]]  # R gives its row names no heading
    named = bool(rest) and has_header(grid.path, first, kinds, options)
    names = (
        [name.removeprefix("'") for name in first]
        if named
        else [str(i + 1) for i in range(grid.width)]
    )
    return assign_roles(grid.path, names, named, columns, kinds, options), grid.lines[named]


def _has_points(grid: Grid, block: bytes | Path, skip: int, roles: Roles) -> bool:
    """Polars takes a point among decimal commas as decimal, though it may group thousands."""
    data = block if isinstance(block, bytes) else block.read_bytes()
    if not re.search(rb"\.\d{3}\b", data):
        return False
    cells = grid.parse(block, skip, [pl.String] * grid.width)
    return any(cells.to_series(i).str.contains(".", literal=True).any() for i in roles.features)


def _without_empty_rows(frame: pl.DataFrame, roles: Roles) -> tuple[pl.DataFrame, Array]:
    if all(column.has_nulls() for column in frame):
        frame = frame.filter(~pl.all_horizontal(pl.all().is_null()))
    features = pl.DataFrame([frame.to_series(i) for i in roles.features])
    single = all(kind == pl.Float32 for kind in features.dtypes)
    return frame, (features if single else features.cast(pl.Float64)).to_numpy()


def _numbers(
    path: Path, frame: pl.DataFrame, roles: Roles, first_line: int, delimiter: str
) -> tuple[pl.DataFrame, Array]:
    """The rows that are not empty and their features, or a refusal that names the faulty cell."""
    texts = [str(i) for i in roles.features if frame.dtypes[i] == pl.String]
    cells = pl.concat([frame[name] for name in texts]) if texts else pl.Series(dtype=pl.String)
    text = pl.col(texts).str.strip_chars().str.replace("\u2212", "-", literal=True)
    text = text.str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
    if _has_decimal_commas(path, cells, delimiter, sure=True):
        # Beside decimal commas a point may group thousands, so it is no number.
        text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    filled = frame.select(~pl.all_horizontal(pl.all().is_null())).to_series()
    rows = frame.filter(filled)
    numbers = rows.with_columns(text.cast(pl.Float64, strict=False).fill_null(np.nan))
    X = _without_empty_rows(numbers, roles)[1]
    if len(bad := np.argwhere(~np.isfinite(X))):
        row, column = int(bad[0, 0]), roles.features[bad[0, 1]]
        cell = rows[row, column]
        fault = "the cell is empty" if cell is None else f"{cell!r} is not a plain, finite number"
        if isinstance(cell, str) and pl.Series([cell]).str.contains(NUMBER)[0]:
            fault += " here, where other cells use another decimal mark"
        raise ValueError(
            f"{path}, row {first_line + filled.arg_true()[row]}, column {roles.names[column]!r}: "
            f"{fault}. Mend it, or leave the column out with --ignore."
        )
    return rows, X


def _has_decimal_commas(path: Path, cells: pl.Series, delimiter: str, *, sure: bool) -> bool:
    """Whether commas are decimal marks. Where they may group thousands, refuse if `sure`."""
    commas = cells.filter(cells.str.contains(_COMMA))
    if commas.is_empty() or cells.str.contains(r"^[+-]?\d*\.\d").sum() > len(commas):
        return False
    if delimiter == ";" or not commas.str.contains(_THOUSANDS).all():
        return True
    if sure:
        raise ValueError(
            f"{path}: in numbers such as {commas[0]!r}, the comma may be a decimal mark or may "
            "group thousands. Save them with a decimal point and no grouping."
        )
    return False


def _text(frame: pl.DataFrame, column: int | None, *, unescape: bool = False) -> Array | None:
    if column is None:
        return None
    text = pl.nth(column).cast(pl.String).str.strip_chars().replace("", None)
    return frame.select(restore(text) if unescape else text).to_series().to_numpy()
