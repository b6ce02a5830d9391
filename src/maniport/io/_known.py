"""Files that give labels to some of a table's rows, by their IDs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from maniport._errors import InputError
from maniport._types import Array
from maniport.columns.cells import BLANKS, is_number
from maniport.columns.names import composed, listing, plain, position, positions
from maniport.columns.roles import is_called_id
from maniport.io._comparisons import RowIndex, filled_rows
from maniport.io._formats import open_grid
from maniport.io._grid import Grid
from maniport.io._table import Options, Table

KNOWN_COLUMNS = ("id", "label")


def read_known(
    sources: Iterable[str | Path], table: Table, classes: Sequence[str], heading: str | None
) -> dict[int, str]:
    """The labelled rows of `table`, in the files' order. Labels are spelt as in `classes`."""
    index, names = RowIndex({table.path.name: table}), list(classes)
    known: dict[int, str] = {}
    for source in sources:
        grid = open_grid(source, Options())
        for line, id_, cell in _entries(grid, table, classes, heading):
            if (label := class_named(cell, names)) is None:
                continue
            row = index.find(id_, place := f"{grid.path}, line {line}")
            if known.setdefault(row, label) != label:
                raise InputError(
                    f"{place}: {id_!r} is labelled {label!r}, but was {known[row]!r} before. "
                    "Keep one of the two."
                )
            names += [label] * (label not in names)
    return known


def read_ids(path: Path, table: Table) -> list[int]:
    """The rows of `table` that a file's column ``id`` names."""
    index, grid = RowIndex({table.path.name: table}), open_grid(path, Options())
    column = position(grid.head[0], KNOWN_COLUMNS[0]) or 0
    return [index.find(cells[column], f"{path}, line {n}") for n, cells in filled_rows(grid, 0)]


def takes_answers(path: Path) -> bool:
    """Whether a file of labels is laid out as the page's own, so that it can add to it."""
    if path.suffix.lower() != ".csv":
        return False
    grid = open_grid(path, Options())
    return grid.source.is_plain and None not in positions(grid.head[0], KNOWN_COLUMNS)


def class_named(text: str, classes: Sequence[str]) -> str | None:
    """The class that `text` means, whatever its case; else a new name, or None for a blank."""
    text = composed(text)
    variants = [text, text.removesuffix(".0"), f"{text}.0"] if is_number(text) else [text]
    for variant in variants:
        if (place := position(classes, variant)) is not None:
            return classes[place]
    return None if plain(text) in BLANKS else text.strip()


def as_column(known: dict[int, str], n_rows: int) -> Array:
    """A label for each row, with None where there is none."""
    column = np.full(n_rows, None, object)
    column[list(known)] = list(known.values())
    return column


def _entries(
    grid: Grid, table: Table, classes: Sequence[str], label: str | None
) -> list[tuple[int, str, str]]:
    """Each line's number, ID and label."""
    first, rows = grid.head[0], filled_rows(grid, 0)

    def find(*names: str | None) -> int | None:
        return next((i for name in names if (i := position(first, name)) is not None), None)

    ids = find("id", table.schema.id, *filter(is_called_id, first))
    labels = find("label", label, "class")
    if grid.width == 2:
        if ids is None and labels is None and _is_entry(first, table, classes, rows):
            rows.insert(0, (grid.lines[0], first))
        ids = int(labels == 0) if ids is None else ids
        labels = 1 - ids
    elif ids is None and not first[0]:  # row names, as R and pandas write them
        ids = 0
    if ids is None or labels is None or ids == labels:
        raise InputError(
            f"{grid.path} needs the columns {listing(KNOWN_COLUMNS)}, or just two with the IDs "
            f"first, but starts with {listing(first)}."
        )
    return [(line, cells[ids], cells[labels]) for line, cells in rows]


def _is_entry(
    first: list[str], table: Table, classes: Sequence[str], rest: list[tuple[int, Sequence[str]]]
) -> bool:
    """Whether the first of some rows of two cells is no header. Its ID may still be wrong."""
    labels = {*classes, *(cells[1] for _, cells in rest)}
    is_id = first[0] in table.ids.tolist() or any(map(str.isdigit, first[0]))
    return bool(first[0]) and (is_id or first[1] in labels)
