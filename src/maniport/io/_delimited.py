"""Delimited text and workbooks as tables."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from maniport._errors import InputError
from maniport.io._cells import (
    checked_features,
    has_decimal_commas,
    split_features,
    text_column,
)
from maniport.io._columns import Roles, assign_roles, has_header, kind_of
from maniport.io._grid import Grid, open_grid
from maniport.io._table import Options, Table

_GROUPED = re.compile(r"[1-9]\d{0,2}\.\d{3}").fullmatch


def read_delimited(path: Path, options: Options) -> Iterator[Table]:
    """CSV, TSV or a workbook's sheet."""
    grid = open_grid(path, options.key)
    roles, line = _layout(grid, options)
    ignored = [f"{title!r} (a title)" for title in grid.titles] + roles.ignored
    types: list[type[pl.DataType]] = [pl.String] * grid.width
    for i in roles.features:
        types[i] = pl.Float64
    cells = [row[i] for row in grid.head[1:] for i in roles.features[:1000] if i < len(row)]
    head = pl.Series(cells, dtype=pl.String)
    if grid.delimiter == ";":
        _refuse_grouping_points(grid, roles)
    comma = has_decimal_commas(path, head, grid.delimiter, sure=False)
    for block, skip in grid.blocks(line, streaming=options.batch_size is not None):
        try:
            frame = grid.parse(block, skip, types, comma)
            kept, X = split_features(frame, roles)
            clean = np.isfinite(X.sum()) and not (comma and _has_points(grid, block, skip, roles))
        except pl.exceptions.PolarsError:
            clean = False
        if not clean:  # read it again as text, to mend what is harmless and to name what is not
            frame = grid.text(block, skip, line)
            kept, X = checked_features(path, frame, roles, line, grid.delimiter)
        ids, labels = (text_column(kept, i, unescape=True) for i in (roles.id, roles.label))
        yield Table(path, X, ids, labels, roles.schema, ignored, roles.names)
        line += frame.height


def _layout(grid: Grid, options: Options) -> tuple[Roles, int]:
    """The columns' roles, and the line on which the rows start."""
    if len(grid.head) == 1 and not any(kind_of([cell]) == "number" for cell in grid.head[0]):
        raise InputError(f"{grid.path} has a header but no rows.")
    first, rest = grid.first_row, [(row + [""] * grid.width)[: grid.width] for row in grid.head[1:]]
    columns = [list(cells) for cells in zip(*(rest or [first]), strict=True)]
    kinds = [kind_of(cells[: 20 + 20_000 // grid.width]) for cells in columns]
    named = bool(rest) and has_header(grid.path, first, kinds, options)
    names = [name.removeprefix("'") if named else str(i) for i, name in enumerate(first, 1)]
    return assign_roles(grid.path, names, named, columns, kinds, options), grid.lines[named]


def _refuse_grouping_points(grid: Grid, roles: Roles) -> None:
    """In a column with 987 and no other kind of fraction, 1.264 is likely to mean 1264."""
    for i in roles.features:
        cells = [row[i] for row in grid.head[1:] if i < len(row)]
        others = [cell for cell in cells if not _GROUPED(cell)]
        hundreds = all(map(str.isdecimal, others)) and any(len(cell) == 3 for cell in others)
        if hundreds and len(others) < len(cells):
            raise InputError(
                f"{grid.path}, column {roles.names[i]!r}: in {next(filter(_GROUPED, cells))!r}, "
                "the point may be a decimal mark or may group thousands. Save it with no grouping."
            )


def _has_points(grid: Grid, block: bytes | Path, skip: int, roles: Roles) -> bool:
    """Polars takes a point among decimal commas as decimal, though it may group thousands."""
    data = block if isinstance(block, bytes) else block.read_bytes()
    if not re.search(rb"\.\d{3}\b", data):
        return False
    cells = grid.parse(block, skip, [pl.String] * grid.width)
    return any(cells.to_series(i).str.contains(".", literal=True).any() for i in roles.features)
