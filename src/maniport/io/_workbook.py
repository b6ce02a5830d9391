"""Workbooks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from maniport._errors import InputError
from maniport.columns.names import listing
from maniport.io._grid import Cells, Grid, as_columns
from maniport.io._limits import check_archive, check_expansion
from maniport.io._sources import blaming
from maniport.io._text import as_text


@dataclass(frozen=True)
class Worksheet:
    rows: list[list[Any]]
    delimiter = None

    def cells(self, grid: Grid, line: int, floats: set[int], streaming: bool) -> Iterator[Cells]:
        """The rows from `line` on, with the columns in `floats` as numbers if they all are."""
        rows = self.rows[line - 1 :]
        cells = (_text(cell) for row in rows for cell in row)
        yield as_columns(cells, grid.width, floats), line + np.arange(len(rows))


def open_workbook(path: Path, name: str | None) -> Grid:
    """The sheet of this `name`, or else the only one that holds a table."""
    from python_calamine import CalamineWorkbook

    if not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    with blaming(path):
        check_archive(path)
        book = CalamineWorkbook.from_path(path)
        names = [own for own in book.sheet_names if name in (None, own)]
        sheets = [book.get_sheet_by_name(own, load_merged_cells=True) for own in names]
    sheets = [s for s in sheets if min(s.height, s.width) > 1] or [s for s in sheets if s.height]
    if len(sheets) != 1:
        raise InputError(
            f"{path} has the sheets {listing(book.sheet_names)}. Name one that holds the table, "
            f"as in {path}:SHEET"
        )
    check_expansion(path, 32 * (sheets[0].total_height + 1) * (sheets[0].total_width + 1))
    cells = sheets[0].to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    for (top, left), (bottom, _) in sheets[0].merged_cell_ranges or ():
        for row in cells[top + 1 : bottom + 1]:  # a cell that spans rows belongs to each
            row[left : left + 1] = cells[top][left : left + 1]
    rows = [row[(sheets[0].start or (0, 0))[1] :] for row in cells]
    return Grid.of(path, enumerate((list(map(_text, row)) for row in rows), 1), Worksheet(rows))


def _text(cell: Any) -> str:
    return "" if cell is None else as_text(getattr(cell, "value", cell))  # an error has a value
