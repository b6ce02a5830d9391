"""Files of labels, for data that has no label column."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from maniport._errors import InputError
from maniport.columns.names import composed, listing, plain, position, positions, selected
from maniport.columns.numbers import holds_numbers
from maniport.columns.roles import is_called_id, is_index, may_name_rows
from maniport.io._arrays import vector
from maniport.io._features import without
from maniport.io._formats import open_grid
from maniport.io._images import picture_name
from maniport.io._sources import blaming, split_key
from maniport.io._table import Options, Table
from maniport.io._text import restore

_HEADINGS = {"label", "labels", "class", "classes", "y", "target", "type", "cell type", "x"}
#: A key that the two files name differently is sought among this many of a table's columns.
_MOST_SEARCHED = 200


@dataclass(frozen=True)
class LabelFile:
    """A file's columns as text. Their first cells may be headings."""

    path: Path
    columns: list[list[str]]

    @property
    def n_labels(self) -> int:
        """As far as can be told without the data."""
        return len(self.columns[-1]) - _starts_with_word(self.columns[-1])


@dataclass(frozen=True)
class _Join:
    """Columns of the table (None for its IDs) and of the file, and each row's matches there."""

    names: list[str | None]
    keys: list[int]
    rows: list[list[int]]


def open_labels(source: Path, options: Options) -> LabelFile:
    """A vector, or a table with labels and perhaps row IDs."""
    if (path := split_key(source)[0]).suffix.lower() == ".npy":
        with blaming(path):
            columns = [vector(np.load(path)).fill_null("").to_list()]
    else:
        grid = open_grid(source, options)
        first = restore(pl.Series(grid.head[0])).fill_null("").to_list()
        rows = [first, *map(list, zip(*grid.text(0)[0], strict=True))]
        rows = [row for row in rows if any(row) or grid.width == 1]  # alone, a gap may be a label
        columns = list(map(list, zip(*rows, strict=True)))
    if not (columns := list(filter(any, columns))):
        raise InputError(f"{path} holds no labels.")
    return LabelFile(path, columns)


def labelled(table: Table, file: LabelFile, name: str | None, keep: tuple[str, ...]) -> Table:
    """The table with a label for each row: through a column that both have, or else in order."""
    _refuse_renumbered(table, file)
    columns = [own for own in file.columns if not (is_index(own[0]) and _counts_up(own[1:]))]
    columns = columns or file.columns
    named = position(headings := [column[0] for column in columns], name)
    free = {i: column for i, column in enumerate(columns) if i != named}
    tried = _joins(table, free) if len(columns) > 1 else []
    joins = [join for join in tried if join.rows]
    ids = [
        i for i in free if _may_be_ids(free[i]) and (len(free) > 1 or _are_names(table, free[i]))
    ]
    keys = [i for join in joins or tried for i in join.keys] or ids[:1]
    rest = [i for i in free if i not in keys] if named is None else [named]
    if not rest:
        raise InputError(f"{file.path} has IDs but no labels. Add a column of labels beside them.")
    if len(rest) > 1:
        fault = f"has no column {name!r}" if name else "has several columns"
        raise InputError(f"{file.path} {fault}. Name one of {listing(headings)} with --label.")
    if tried and not joins:
        own, theirs = _cells(table, tried[0].names[0]), columns[tried[0].keys[0]]
        raise InputError(
            f"{file.path} has no label for the row {min(set(own) - set(theirs) or own)!r} of "
            f"{table.path}. Its column {theirs[0]!r} holds {listing(theirs[1:4]) or 'nothing'}. "
            "Choose the table's IDs with --id, or give a file of labels alone."
        )
    cells = columns[rest[0]]
    if joins:
        labels = _agreed(table, file, cells, joins)
    else:
        labels = _in_order(table, file, cells, headed=named is not None)
        if len(columns) > 1 and set(positions(table.columns, headings)) == {None}:
            note = f"No column joins it to {file.path.name}, so the labels were taken in order."
            table = replace(table, notes=[*table.notes, note])
    table = replace(table, labels=np.array([label or None for label in labels], object))
    return _without_keys(table, joins, cells[0], keep)


def _joins(table: Table, free: dict[int, list[str]]) -> list[_Join]:
    """The joins that work, and without rows those that ought to."""

    def join(names: list[str | None], keys: list[int]) -> _Join:
        own, theirs = _merged([_cells(table, n) for n in names]), _merged([free[i] for i in keys])
        return _Join(names, keys, _rows_of(table, own, theirs))

    names = [*table.others, *(table.schema.feature_names or ())]
    headings = [_unprefixed(own[0]) for own in free.values()]
    places = zip(free, positions(list(map(_unprefixed, names)), headings), strict=True)
    shared = {i: names[j] for i, j in places if j is not None}
    keys = [i for i in free if _may_be_ids(free[i])]
    joins = [join([shared[i]], [i]) for i in shared if len(set(free[i])) == len(free[i])]
    # An index that merely counts the rows would match any small numbers.
    is_counted = is_index(table.schema.id or "") and _counts_up(_cells(table, None))
    if table.given_ids is not None and not (is_counted and shared):
        by_id = [join([None], [i]) for i in free if i in keys or i not in shared]
        joins += [own for own in by_id if own.rows or (own.keys[0] in keys[:1] and not is_counted)]
    if keys and not any(own.rows for own in joins):  # the two files may name the key differently
        distinct = [
            n for n in names[:_MOST_SEARCHED] if len(set(_cells(table, n))) == len(table.ids)
        ]
        joins += [own for n, i in product(distinct, keys) if (own := join([n], [i])).rows]
    if shared and not any(own.rows for own in joins):  # such as a plate and a well
        together = join(list(shared.values()), list(shared))
        is_in_order = together.rows == [[row + 1] for row in range(len(table.ids))]
        joins += [] if is_in_order and len(shared) == 1 else [together]
    return joins


def _unprefixed(name: str) -> str:
    """CellProfiler's ``Metadata_Well`` is a plate map's ``Well``."""
    return re.sub(r"^(Image_)?Metadata_", "", name)


def _merged(columns: list[list[str]]) -> list[str]:
    if len(columns) == 1:
        return columns[0]
    return ["/".join(map(_loosely, cells)) for cells in zip(*columns, strict=True)]


def _cells(table: Table, name: str | None) -> list[str]:
    column = table.ids if name is None else table.column(name)
    return [] if column is None else [cell or "" for cell in column.tolist()]


def _may_be_ids(column: list[str]) -> bool:
    """By its heading, or because its words or whole numbers mostly differ."""
    heading, *cells = column
    is_varied = 2 * len(set(cells)) > len(cells) + 1
    return may_name_rows(heading) or (is_varied and not _are_measured(cells))


def _are_measured(cells: list[str]) -> bool:
    return any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*([eE].*)?|.*\d[eE]-\d+", c) for c in cells[:100])


def _are_names(table: Table, column: list[str]) -> bool:
    """Whether a lone column differs in every row, as no labels do, and seems to name them."""
    is_shared = position(table.columns, column[0]) is not None or is_called_id(column[0])
    is_worded = len(column) > 10 and not holds_numbers(column)
    return len(set(column)) == len(column) and (is_shared or is_worded)


def _counts_up(cells: list[str]) -> bool:
    return all(map(str.isdecimal, cells)) and bool((np.diff(list(map(int, cells))) == 1).all())


def _refuse_renumbered(table: Table, file: LabelFile) -> None:
    """Where one index is the other shuffled, either the rows or just the numbers may have moved."""
    (heading, *cells), ids = file.columns[0], _cells(table, None)
    indexed = table.schema.id is not None and is_index(table.schema.id) and is_index(heading)
    shuffled = ids != cells and set(ids) == set(cells) and (_counts_up(ids) or _counts_up(cells))
    if len(file.columns) == 2 and indexed and shuffled:
        raise InputError(
            f"{file.path} and {table.path} number their rows in different orders. To match them, "
            "head both columns id; to take the labels in order, drop the numbers."
        )


def _rows_of(table: Table, ids: list[str], cells: list[str]) -> list[list[int]]:
    """For each of `ids`, the cells that hold it. Nothing if any has none."""
    if cells[-len(ids) :] == ids:  # then even an ID that repeats has a label of its own
        return [[row] for row in range(len(cells) - len(ids), len(cells))]
    spellings: list[Callable[[str], str]] = [composed, _loosely, picture_name]
    for spell in spellings[: 3 if table.schema.image else 2]:
        places: dict[str, list[int]] = {}
        for row, cell in enumerate(cells):
            places.setdefault(spell(cell), []).append(row)
        if all(spell(id_) in places for id_ in ids):
            return [places[spell(id_)] for id_ in ids]
    return []


def _loosely(id_: str) -> str:
    """An ID without what spreadsheets and people change: case, and zeros as in 007 or A01."""
    return re.sub(r"^([a-p]?)0*(\d+?)(\.0)?$", r"\1\2", plain(id_))


def _agreed(table: Table, file: LabelFile, cells: list[str], joins: list[_Join]) -> list[str]:
    """Each row's label, which must be the same by every match and every join."""
    matches = zip(*(join.rows for join in joins), strict=True)
    found = [{cells[row] for rows in own for row in rows} for own in matches]
    for id_, labels in zip(table.ids, found, strict=True):
        if len(labels) > 1:
            keys = {name or table.schema.id or "ID" for join in joins for name in join.names}
            raise InputError(
                f"{file.path} gives {str(id_)!r} the labels {listing(sorted(labels))}, when joined "
                f"by {listing(sorted(keys))}. Keep one column that tells the rows apart."
            )
    return [min(labels) for labels in found]


def _without_keys(table: Table, joins: list[_Join], heading: str, keep: tuple[str, ...]) -> Table:
    """What the files were joined by is no feature, nor is the table's own copy of the labels."""
    keys = [n for join in joins for n in join.names if n and not _are_measured(_cells(table, n))]
    names = table.schema.feature_names or []
    places = {names.index(key) for key in keys if key in names} - selected(names, keep)
    reasons = dict.fromkeys(places, "it joins the labels; --keep keeps it")
    if not heading[:1].isdigit() and (j := position(names, heading)) is not None:
        reasons[j] = "the labels' own column"
    if keys and table.given_ids is None and len(set(ids := _cells(table, keys[0]))) == len(ids):
        schema = replace(table.schema, id=keys[0])
        table = replace(table, given_ids=np.array(ids, object), schema=schema)
    table = without(table, reasons)
    return replace(table, left_out=[own for own in table.left_out if own[0] != table.schema.id])


def _in_order(table: Table, file: LabelFile, cells: list[str], *, headed: bool) -> list[str]:
    """Empty rows are unknown labels if that makes the count fit, and otherwise nothing."""
    n_rows, n_features = table.X.shape
    for own in cells, list(filter(None, cells)):
        usual = plain(own[0]) in _HEADINGS or holds_numbers(own[1:100])
        spare = len(own) == n_rows + 1
        unnamed = own[0] == "0" and (own.count("0") == 1 or len(file.columns) > 1)  # by pandas
        skipped = headed or (unnamed and spare) or (_starts_with_word(own) and bool(usual or spare))
        if len(labels := own[skipped:]) == n_rows:
            return labels
    turned = " To transpose it, give --transpose." if n_features == file.n_labels else ""
    raise InputError(
        f"{file.path} has {len(labels)} labels, but {table.path} has {n_rows} rows.{turned}"
    )


def _starts_with_word(cells: list[str]) -> bool:
    """Whether the first cell may be a heading: a word that no row repeats."""
    return cells.count(cells[0]) == 1 and holds_numbers(cells[:1]) is False
