"""Files of labels, for data that has no label column."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from maniport._errors import InputError
from maniport.columns.names import composed, listing, plain, position, positions
from maniport.io._arrays import vector
from maniport.io._features import without
from maniport.io._formats import open_grid
from maniport.io._images import picture_name
from maniport.io._numbers import holds_numbers
from maniport.io._roles import is_called_id, is_index, may_name_rows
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
    rows: list[list[int]] | None


def open_labels(source: Path, options: Options) -> LabelFile:
    """A vector, or a table with labels and perhaps row IDs."""
    if (path := split_key(source)[0]).suffix.lower() == ".npy":
        with blaming(path):
            columns = [vector(np.load(path)).fill_null("").to_list()]
    else:
        grid = open_grid(source, options)
        rows = [restore(pl.Series(grid.head[0])).fill_null(""), *zip(*grid.text(0)[0], strict=True)]
        rows = [row for row in rows if any(row) or grid.width == 1]  # alone, a gap may be a label
        columns = list(map(list, zip(*rows, strict=True)))
    if not (columns := list(filter(any, columns))):
        raise InputError(f"{path} holds no labels.")
    return LabelFile(path, columns)


def labelled(table: Table, file: LabelFile, name: str | None) -> Table:
    """The table with a label for each row: through a column that both have, or else in order."""
    _refuse_renumbered(table, file)
    columns = [own for own in file.columns if not (is_index(own[0]) and _counts_up(own[1:]))]
    columns = columns or file.columns
    headings = [column[0] for column in columns]
    named = position(headings, name)
    joins = list(_joins(table, columns, named))
    good = [join for join in joins if join.rows]
    keys = {i for join in good for i in join.keys}
    ids = [i for i, own in enumerate(columns) if i != named and _may_be_ids(own)]
    is_alone = len(columns) == 1 and not (
        is_called_id(headings[0]) or _are_names(table, columns[0])
    )
    keys = keys or set(() if is_alone else ids[:1])
    if not (
        rest := [i for i in range(len(columns)) if i not in keys] if named is None else [named]
    ):
        raise InputError(f"{file.path} has IDs but no labels. Add a column of labels beside them.")
    if len(rest) > 1:
        fault = f"has no column {name!r}" if name else "has several columns"
        raise InputError(f"{file.path} {fault}. Name one of {listing(headings)} with --label.")
    cells = columns[rest[0]]
    if good:
        labels = _agreed(table, file, cells, good)
    elif failed := [join for join in joins if rest[0] not in join.keys]:
        own, theirs = _cells(table, failed[0].names[0]), columns[failed[0].keys[0]]
        raise InputError(
            f"{file.path} has no label for the row {min(set(own) - set(theirs), default='')!r} of "
            f"{table.path}, by its column {theirs[0]!r}, which holds {listing(theirs[1:4])}. "
            "Choose the table's IDs with --id, or give a file of labels alone."
        )
    else:
        labels = _in_order(table, file, cells, headed=named is not None)
    return _without_keys(
        replace(table, labels=np.array([label or None for label in labels], object)), good, cells[0]
    )


def _joins(table: Table, columns: list[list[str]], named: int | None) -> Iterator[_Join]:
    """Every way to join that works, and those that ought to but do not."""
    free, names = [i for i in range(len(columns)) if i != named], table.columns
    places = positions(names, [columns[i][0] or "\0" for i in free])
    shared = {i: names[j] for i, j in zip(free, places, strict=True) if j is not None}
    shared = {i: name for i, name in shared.items() if table.column(name) is not None}
    is_numbered = is_index(table.schema.id or "") and _counts_up(_cells(table, None))
    for i in free:
        cells, is_key = columns[i], _may_be_ids(columns[i])
        if table.given_ids is not None and (is_key or i not in shared):
            rows = _rows_of(table, _cells(table, None), cells)
            if rows and not (is_numbered and shared and i not in shared):
                yield _Join([None], [i], rows)
                continue
        if i in shared and len(columns) > 1:
            own = _cells(table, shared[i])
            if len(set(cells)) == len(cells) or (is_key and own != cells[1:]):
                yield _Join([shared[i]], [i], _rows_of(table, own, cells))
        elif is_key:
            for name in names[:_MOST_SEARCHED] if len(columns) > 1 else ():
                if len(set(own := _cells(table, name))) == table.X.shape[0] and (
                    rows := _rows_of(table, own, cells)
                ):
                    yield _Join([name], [i], rows)
            if table.given_ids is not None and not is_numbered:
                yield _Join([None], [i], None)
    together = [
        i
        for i in shared
        if i != len(columns) - 1 or named is not None or len(shared) < len(columns)
    ]
    if together and len(columns) > 1:  # such as a plate and a well
        own = list(
            map(
                "/".join,
                zip(*(map(_loosely, _cells(table, shared[i])) for i in together), strict=True),
            )
        )
        cells = list(
            map("/".join, zip(*(map(_loosely, columns[i]) for i in together), strict=True))
        )
        is_unique = len(set(cells)) == len(cells)
        if (len(together) > 1 and is_unique) or own != cells[1:]:
            yield _Join(
                [shared[i] for i in together],
                together,
                _rows_of(table, own, cells) if is_unique else None,
            )


def _cells(table: Table, name: str | None) -> list[str]:
    column = table.ids if name is None else table.column(name)
    return [] if column is None else [cell or "" for cell in column.tolist()]


def _may_be_ids(column: list[str]) -> bool:
    """By its heading, or because its words or whole numbers mostly differ."""
    heading, *cells = column
    is_varied = 2 * len(set(cells)) > len(cells) + 1 and not any(
        re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", c) for c in cells[:100]
    )
    return may_name_rows(heading) or is_varied


def _are_names(table: Table, column: list[str]) -> bool:
    """Whether a lone column differs in every row, as no labels do, or is one of the table's."""
    is_shared = position(table.columns, column[0]) is not None
    return len(set(column)) == len(column) and (
        is_shared or (len(column) > 10 and not holds_numbers(column))
    )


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


def _rows_of(table: Table, ids: list[str], cells: list[str]) -> list[list[int]] | None:
    """For each of `ids`, the cells that hold it. None if any has none."""
    if cells[-len(ids) :] == ids:  # then even an ID that repeats has a label of its own
        return [[row] for row in range(len(cells) - len(ids), len(cells))]
    spellings: list[Callable[[str], str]] = [composed, _loosely, picture_name]
    for spell in spellings[: 3 if table.schema.image else 2]:
        places: dict[str, list[int]] = {}
        for row, cell in enumerate(cells):
            places.setdefault(spell(cell), []).append(row)
        if all(spell(id_) in places for id_ in ids):
            return [places[spell(id_)] for id_ in ids]
    return None


def _loosely(id_: str) -> str:
    """An ID without what spreadsheets and people change: case, and a whole number's zeros."""
    return re.sub(r"^0*(\d+?)(\.0)?$", r"\1", plain(id_))


def _agreed(table: Table, file: LabelFile, cells: list[str], joins: list[_Join]) -> list[str]:
    """Each row's label, which must be the same by every match and every join."""
    found = [
        {cells[row] for rows in own for row in rows}
        for own in zip(*(j.rows or () for j in joins), strict=True)
    ]
    for id_, labels in zip(table.ids, found, strict=True):
        if len(labels) > 1:
            keys = listing(
                dict.fromkeys(name or table.schema.id or "ID" for j in joins for name in j.names)
            )
            raise InputError(
                f"{file.path} gives {str(id_)!r} the labels {listing(sorted(labels))}, joined by {keys}."
            )
    return [min(labels) for labels in found]


def _without_keys(table: Table, joins: list[_Join], heading: str) -> Table:
    """What the files were joined by is no feature, nor is the table's own copy of the labels."""
    keys = [name for join in joins for name in join.names if name is not None]
    keys = [
        key
        for key in keys
        if not any(re.search(r"\.\d", cell) for cell in _cells(table, key)[:100])
    ]
    names = table.schema.feature_names or []
    reasons = {names.index(key): "it joins the labels" for key in keys if key in names}
    if not heading[:1].isdigit() and (j := position(names, heading)) is not None:
        reasons[j] = "the labels' own column"
    if keys and (table.given_ids is None) and len(set(ids := _cells(table, keys[0]))) == len(ids):
        table = replace(
            table, given_ids=np.array(ids, object), schema=replace(table.schema, id=keys[0])
        )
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
    turned = " Samples must be rows, so transpose it with --transpose." * (
        n_features == file.n_labels
    )
    raise InputError(
        f"{file.path} has {len(labels)} labels, but {table.path} has {n_rows} rows.{turned}"
    )


def _starts_with_word(cells: list[str]) -> bool:
    """Whether the first cell may be a heading: a word that no row repeats."""
    return cells.count(cells[0]) == 1 and holds_numbers(cells[:1]) is False
