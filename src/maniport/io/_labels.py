"""Files of labels, for data that has no label column."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl

from maniport._types import Array
from maniport.io._arrays import as_text
from maniport.io._cells import FILLED
from maniport.io._columns import kind_of
from maniport.io._grid import open_grid
from maniport.io._sources import blaming, split_key
from maniport.io._table import Table
from maniport.io._text import composed, listing, plain, positions, restore

_HEADINGS = {"label", "labels", "class", "classes", "y", "target", "type", "cell type", "x"}

Column = list[str | None]


@dataclass(frozen=True)
class LabelFile:
    """A file's columns as text. Their first cells may be headings."""

    path: Path
    columns: list[Column]

    @property
    def sizes(self) -> tuple[int, int]:
        """How many rows it may describe."""
        return len(self.columns[0]), len(self.columns[0]) - 1


def open_labels(source: Path) -> LabelFile:
    """A vector, or a table with labels and perhaps row IDs."""
    path, sheet = split_key(source)
    with blaming(path):
        if path.suffix.lower() == ".npy":
            return LabelFile(path, [as_text(np.load(path)).tolist()])
        grid = open_grid(path, sheet)
        cells = grid.all_text(grid.lines[0]).filter(FILLED).select(restore(pl.all()))
    columns = [column.to_list() for column in cells if column.count()]
    if len(columns) > 1 and len(grid.head[0]) == len(columns) - 1:  # R's row names have no heading
        for column, heading in zip(columns, [None, *grid.head[0]], strict=True):
            column[0] = heading
    return LabelFile(path, columns)


def labels_for(table: Table, file: LabelFile, name: str | None) -> Array:
    """A label for each row of `table`: by ID where both have IDs, and otherwise in order."""
    headings = [column[0] or "" for column in file.columns]
    named = positions(headings, [name])[0] if name else None
    others = [i for i in range(len(headings)) if i != named]
    key, rows = _join(table, file, others if len(headings) > 1 else [])
    if key is None and len(others) > 1 and _are_distinct(file.columns[0]):
        key = 0
    candidates = [i for i in others if i != key] if named is None else [named]
    if len(candidates) != 1:
        fault = f"has no column {name!r}" if name else "has several columns"
        raise ValueError(f"{file.path} {fault}. Name one of {listing(headings)} with --label.")
    labels = np.array(file.columns[candidates[0]], object)
    if rows is not None:
        return labels[rows]
    n_rows, n_features = table.X.shape
    labels = labels[named is not None or _has_heading(labels.tolist(), n_rows) :]
    if len(labels) != n_rows:
        turned = " Samples must be rows, so transpose it." if n_features in file.sizes else ""
        raise ValueError(
            f"{file.path} has {len(labels)} labels, but {table.path} has {n_rows} rows.{turned}"
        )
    return labels


def _join(table: Table, file: LabelFile, keys: list[int]) -> tuple[int | None, Array | None]:
    """The column among `keys` that holds the table's IDs, and each row's place in it."""
    if table.given_ids is None:
        return None, None
    spellings = [[composed(id_ or "") for id_ in table.given_ids]]
    if table.schema.image:  # sheets seldom give a picture's folder, or even its suffix
        paths = list(map(PurePosixPath, spellings[0]))
        spellings += [[path.name for path in paths], [path.stem for path in paths]]
    for key in keys:
        cells = [composed(cell or "") for cell in file.columns[key]]
        if cells[-len(spellings[0]) :] == spellings[0]:  # then IDs may even repeat
            return key, np.arange(len(cells))[-len(spellings[0]) :]
        if not _are_distinct(file.columns[key]):
            continue
        places = {cell: row for row, cell in enumerate(cells)}
        ids = max(spellings, key=lambda own: sum(id_ in places for id_ in own))
        missing = [id_ for id_ in ids if id_ not in places]
        if not missing:
            return key, np.array([places[id_] for id_ in ids])
        both_named = kind_of(cells[1:200]) == kind_of(ids[:200]) == "text"
        if 2 * len(missing) < len(ids) or (key == 0 and both_named):
            raise ValueError(
                f"{file.path} has no label for the row {missing[0]!r} of {table.path}. Its IDs "
                f"look like {listing(cells[1:4])}."
            )
    return None, None


def _are_distinct(column: Column) -> bool:
    return len(set(column[1:])) == len(column) - 1


def _has_heading(labels: Column, n_rows: int) -> bool:
    """A heading is a word that no row repeats: a usual one, one above numbers, or one too many."""
    first, *rest = (label or "" for label in labels)
    if first in rest or kind_of([first]) != "text":
        return False
    return plain(first) in _HEADINGS or kind_of(rest[:200]) == "number" or len(rest) == n_rows
