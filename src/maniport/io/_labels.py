"""Files of labels, for data that has no label column."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl

from maniport._errors import InputError
from maniport._types import Array
from maniport.io._arrays import as_text
from maniport.io._cells import FILLED
from maniport.io._columns import kind_of
from maniport.io._grid import open_grid
from maniport.io._identifiers import counts_up, is_called_id, is_index, is_varied
from maniport.io._sources import blaming, split_key
from maniport.io._table import Table
from maniport.io._text import composed, listing, plain, positions, restore

_HEADINGS = {"label", "labels", "class", "classes", "y", "target", "type", "cell type", "x"}


@dataclass(frozen=True)
class LabelFile:
    """A file's columns as text. Their first cells may be headings."""

    path: Path
    columns: list[list[str]]

    @property
    def n_labels(self) -> int:
        """As far as can be told without the data."""
        return len(self.columns[-1]) - _starts_with_word(self.columns[-1])


def open_labels(source: Path) -> LabelFile:
    """A vector, or a table with labels and perhaps row IDs."""
    path, sheet = split_key(source)
    with blaming(path):
        if path.suffix.lower() == ".npy":
            columns = [[label or "" for label in as_text(np.load(path))]]
        else:
            grid = open_grid(path, sheet)
            cells = grid.all_text(grid.lines[0] + 1).select(restore(pl.all()))
            cells = cells.filter(FILLED) if grid.width > 1 else cells  # alone, a gap may be a label
            headed = zip(grid.first_row, cells.fill_null(""), strict=True)
            columns = [[first.removeprefix("'"), *rest] for first, rest in headed]
    if not (columns := list(filter(any, columns))):
        raise InputError(f"{path} holds no labels.")
    return LabelFile(path, columns)


def labels_for(table: Table, file: LabelFile, name: str | None) -> Array:
    """A label for each row of `table`: by ID where both have IDs, and otherwise in order."""
    _refuse_renumbered(table, file)
    columns = [column for column in file.columns if not _is_row_count(column)] or file.columns
    headings = [column[0] for column in columns]
    named = positions(headings, [name])[0] if name else None
    keys = [i for i in range(len(columns)) if i != named and len(columns) > 1]
    ids, rows = [i for i in keys if _may_be_ids(table, columns[i])], None
    if table.given_ids is not None:
        found = {i: _rows_of(table, columns[i]) for i in keys}
        if (key := next((i for i in keys if found[i] is not None), None)) is not None:
            ids, rows = [key], found[key]
    candidates = [i for i in range(len(columns)) if i not in ids[:1]] if named is None else [named]
    if len(candidates) != 1:
        fault = f"has no column {name!r}" if name else "has several columns"
        raise InputError(f"{file.path} {fault}. Name one of {listing(headings)} with --label.")
    labels = columns[candidates[0]]
    if rows is not None:
        labels = _agreed(table, file, [{labels[row] for row in own} for own in rows])
    elif ids and table.given_ids is not None and not _is_plain_index(table):
        cells = columns[ids[0]]
        missing = min(set(table.given_ids) - {*cells, None}, default="")
        raise InputError(
            f"{file.path} has no label for the row {missing!r} of {table.path}. Its IDs look like "
            f"{listing(cells[1:4])}. Choose the table's with --id, or give a file of labels alone."
        )
    else:
        labels = _in_order(table, file, labels, headed=named is not None)
    return np.array([label or None for label in labels], object)


def _is_row_count(column: list[str]) -> bool:
    """Whether this is the index that pandas or R counted up on saving, which names nothing."""
    return is_index(column[0]) and counts_up(column[1:])


def _refuse_renumbered(table: Table, file: LabelFile) -> None:
    """Where one index is the other shuffled, either the rows or just the numbers may have moved."""
    (heading, *cells), ids = file.columns[0], table.ids.tolist()
    indexed = table.schema.id is not None and is_index(table.schema.id) and is_index(heading)
    shuffled = ids != cells and set(ids) == set(cells) and (counts_up(ids) or counts_up(cells))
    if len(file.columns) == 2 and indexed and shuffled:
        raise InputError(
            f"{file.path} and {table.path} number their rows in different orders. To match them, "
            "head both columns id; to take the labels in order, drop the numbers."
        )


def _is_plain_index(table: Table) -> bool:
    return is_index(table.schema.id or "") and counts_up(table.ids.tolist())


def _may_be_ids(table: Table, column: list[str]) -> bool:
    heading, *cells = column
    if is_called_id(heading) or is_index(heading) or plain(heading) == plain(table.schema.id or ""):
        return True
    shared = positions(table.columns, [heading])[0] is not None
    return is_varied(cells) if shared else 2 * len(set(cells)) > len(cells) + 1


def _rows_of(table: Table, cells: list[str]) -> list[list[int]] | None:
    """For each of the table's rows, the cells that hold its ID. None if any has none."""
    ids = [id_ or "" for id_ in table.ids]
    if cells[-len(ids) :] == ids:  # then even an ID that repeats has a label of its own
        return [[row] for row in range(len(cells) - len(ids), len(cells))]
    spellings: list[Callable[[str], str]] = [composed, _loosely]
    if table.schema.image:  # sheets may give another folder, or none, and may lack the suffix
        spellings += [lambda id_: PurePosixPath(plain(id_).replace("\\", "/")).stem]
    for spell in spellings:
        places: dict[str, list[int]] = {}
        for row, cell in enumerate(cells):
            places.setdefault(spell(cell), []).append(row)
        if all(spell(id_) in places for id_ in ids):
            return [places[spell(id_)] for id_ in ids]
    return None


def _loosely(id_: str) -> str:
    """An ID without what spreadsheets and people change: case, and a whole number's zeros."""
    return re.sub(r"^0*(\d+?)(\.0)?$", r"\1", plain(id_))


def _agreed(table: Table, file: LabelFile, found: list[set[str]]) -> list[str]:
    for id_, labels in zip(table.ids, found, strict=True):
        if len(labels) > 1:
            raise InputError(f"{file.path} gives {id_!r} the labels {listing(sorted(labels))}.")
    return [min(labels) for labels in found]


def _in_order(table: Table, file: LabelFile, cells: list[str], *, headed: bool) -> list[str]:
    """Empty rows are unknown labels if that makes the count fit, and otherwise nothing."""
    n_rows, n_features = table.X.shape
    for own in cells, list(filter(None, cells)):
        usual = plain(own[0]) in _HEADINGS or kind_of(own[1:100]) == "number"
        spare = len(own) == n_rows + 1
        unnamed = own[0] == "0" and (own.count("0") == 1 or len(file.columns) > 1)  # by pandas
        skipped = headed or (unnamed and spare) or (_starts_with_word(own) and (usual or spare))
        if len(labels := own[skipped:]) == n_rows:
            return labels
    turned = " Samples must be rows, so transpose it." if n_features == file.n_labels else ""
    raise InputError(
        f"{file.path} has {len(labels)} labels, but {table.path} has {n_rows} rows.{turned}"
    )


def _starts_with_word(cells: list[str]) -> bool:
    """Whether the first cell may be a heading: a word that no row repeats."""
    return cells.count(cells[0]) == 1 and kind_of(cells[:1]) == "text"
