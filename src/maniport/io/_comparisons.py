"""Files of triplets and of pairs, which name rows by their IDs."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np

from maniport._errors import InputError
from maniport._layout import Layout
from maniport._types import Array
from maniport.columns.names import composed, listing, plain, positions
from maniport.io._formats import open_grid
from maniport.io._grid import Grid
from maniport.io._images import picture_name
from maniport.io._table import Options, Table

TRIPLET_COLUMNS = ("anchor", "closer", "farther")
#: The column that says "yes" where a question was drawn at random.
SPOT_CHECK = "spot_check"
#: Fewer spot checks than this say too little to judge by.
_FEWEST_CHECKS = 15
_ODD = re.compile(r"odd([ -]?(one|item|image)([ -]?out)?)?|oddball|outlier")
_Layout = Callable[[Sequence[str], str], list[list[str]]]


@dataclass(frozen=True)
class Answers:
    """Triplets over the stacked rows, and the line of the file that each came from.

    `is_random` marks the spot checks, if ``maniport ask`` wrote the file. It chooses the other
    questions for being hard, and its first version marked none.
    """

    triplets: Array
    lines: Array
    is_random: Array | None = None

    @property
    def spot_checks(self) -> Array | None:
        """The answers to judge an alignment by, or None for all of them."""
        return enough_checks(self.is_random)


def enough_checks(is_random: Array | None) -> Array | None:
    """A mask of spot checks, if they are enough to judge by."""
    return is_random if is_random is not None and is_random.sum() >= _FEWEST_CHECKS else None


class RowIndex:
    """The stacked rows of some tables, by number, by ``id`` and by ``dataset:id``."""

    def __init__(self, tables: Mapping[str, Table]) -> None:
        self.names, self.tables = list(tables), list(tables.values())
        self.layout = Layout.of({name: table.X for name, table in tables.items()})

    @cached_property
    def _places(self) -> list[dict[str, list[int]]]:
        """For each data set, the stacked rows that have each ID."""
        places: list[dict[str, list[int]]] = [{} for _ in self.tables]
        for own, table, start in zip(places, self.tables, self.layout.bounds[:-1], strict=True):
            for row, id_ in enumerate(table.ids, start):
                own.setdefault(composed(id_ or "").strip(), []).append(row)
                if table.schema.image:  # no file's name has a NUL, so these keys stand apart
                    own.setdefault("\0" + picture_name(id_), []).append(row)
        return places

    def full_name(self, row: int) -> str:
        """What a file calls the row."""
        owner, place = self.layout.locate(row)
        id_ = self.tables[owner].id_of(place)
        return f"{self.names[owner]}:{id_}" if len(self.names) > 1 else id_

    def _rows(self, sets: Sequence[int], id_: str) -> list[int]:
        """The rows with this ID or, failing that, the pictures of this name."""
        keys = id_, "\0" + picture_name(id_)
        found = ([row for s in sets for row in self._places[s].get(key, [])] for key in keys)
        return next(filter(None, found), [])

    def find(self, cell: str, place: str, dataset: int | None = None) -> int:
        """The one row that `cell` names, in the given data set or in any."""
        if not cell:
            raise InputError(f"{place}: an ID is missing.")
        cell, sets = composed(cell), range(len(self.names)) if dataset is None else [dataset]
        found = []
        for s in sets:
            if cell.startswith(prefix := composed(f"{self.names[s]}:")):
                found += self._rows([s], cell.removeprefix(prefix).strip())
        found = found or self._rows(sets, cell)
        if len(found) == 1:
            return found[0]
        if not found:
            known = listing(self.tables[sets[0]].ids[:3])
            raise InputError(f"{place}: no row has the ID {cell!r}. IDs look like {known}.")
        if len(set(map(self.full_name, found))) == 1:
            name = self.names[self.layout.locate(found[0])[0]]
            raise InputError(f"{place}: several rows of {name} have the ID {cell!r}.")
        choices = listing(map(self.full_name, found))
        raise InputError(f"{place}: the ID {cell!r} is ambiguous. Write one of {choices}.")


def read_triplets(
    source: str | Path, index: RowIndex, options: Options | None = None, header: Sequence[str] = ()
) -> Answers:
    """Triplets under our header or this one, salmon's export, or answers about the odd one out."""
    grid = open_grid(source, options or Options())
    for row, names in enumerate(grid.head[:10]):
        if layout := _layout(names, header):
            rows, triplets, lines = filled_rows(grid, row), [], []
            break
    else:
        raise _no_header(grid, f"the columns {listing(header or TRIPLET_COLUMNS)}")
    for line, cells in rows:
        place = f"{grid.path}, line {line}"
        for triplet in layout(cells, place):
            triplets.append([index.find(cell, place) for cell in triplet])
            lines.append(line)
            if len(set(triplets[-1])) != 3:
                raise InputError(f"{place}: a comparison needs three different rows.")
    marked = _spot_checks(names, rows)
    is_random = None if marked is None else np.isin(lines, marked)
    return Answers(np.array(triplets, np.intp).reshape(-1, 3), np.array(lines, np.intp), is_random)


def _spot_checks(names: list[str], rows: list[tuple[int, Sequence[str]]]) -> list[int] | None:
    """The lines that are marked as spot checks, if the header is that of the page's file."""
    column, *first_version = positions(names, (SPOT_CHECK, *TRIPLET_COLUMNS, "time", "participant"))
    if column is None:
        return None if None in first_version else []
    return [line for line, cells in rows if plain(cells[column]) in ("yes", "true", "1")]


def _layout(names: list[str], header: Sequence[str]) -> _Layout | None:
    """What turns a row under this header into triplets of IDs, if it is a header."""

    def find(*wanted: str) -> list[int]:
        places = [i for i in positions(names, wanted) if i is not None]
        return places if len(places) == len(wanted) else []

    if (own := find(*(header or TRIPLET_COLUMNS))) or header:
        return (lambda cells, _: [[cells[i] for i in own]]) if own else None
    # salmon's own columns hold positions in its list of targets, which need not be ours.
    if files := find(*(f"{name}_filename" for name in ("head", "winner", "left", "right"))):
        return lambda cells, _: [_ranked(*(cells[i] for i in files))]
    ranked = ("head", "winner", "loser")
    if own := find(*(f"{name}_filename" for name in ranked)) or find(*ranked):
        return lambda cells, _: [[cells[i] for i in own]]
    if not (odd := [i for i, name in enumerate(names) if _ODD.fullmatch(plain(name))]):
        return None
    rest = [i for i, name in enumerate(names) if name and i != odd[0]]
    stems = [name[:-1] for name in names if name[-1:] in ("1", "a", "A")]
    trios = [find(*(stem + end for end in ends)) for stem in stems for ends in ("123", "abc")]
    trios += [find("left", "middle", "right"), find("first", "second", "third"), rest]
    if not (shown := next((trio for trio in trios if len(trio) == 3), None)):
        return None
    return lambda cells, place: _odd_one_out([cells[i] for i in shown], cells[odd[0]], place)


def _ranked(head: str, winner: str, left: str, right: str) -> list[str]:
    return [head, winner, {left: right, right: left}.get(winner, "")]


def _odd_one_out(shown: list[str], odd: str, place: str) -> list[list[str]]:
    """Each of the other two is closer to its fellow than to the odd one."""
    if odd not in shown:
        raise InputError(f"{place}: the odd one, {odd!r}, must be one of {listing(shown)}.")
    shown.remove(odd)
    return [[*shown, odd], [*shown[::-1], odd]]


def read_pairs(source: str | Path, index: RowIndex, options: Options | None = None) -> Array:
    """Pairs of stacked rows, from a file with a column of IDs under each data set's name."""
    grid = open_grid(source, options or Options())
    for row, names in enumerate(grid.head[:10]):
        places = positions([name.removeprefix("'") for name in names], index.names)
        if len(columns := {s: i for s, i in enumerate(places) if i is not None}) > 1:
            rows = filled_rows(grid, row)
            break
    else:
        raise _no_header(grid, f"at least two of the columns {listing(index.names)}")
    pairs: list[tuple[int, int]] = []
    for line, cells in rows:
        place = f"{grid.path}, line {line}"
        found = [index.find(cells[i], place, s) for s, i in columns.items() if cells[i]]
        if len(found) < 2:
            raise InputError(f"{place}: a pair needs two IDs.")
        pairs += combinations(found, 2)
    return np.array(pairs, np.intp).reshape(-1, 2)


def filled_rows(grid: Grid, header: int) -> list[tuple[int, Sequence[str]]]:
    """The line and the cells of each row below the `header` that is not empty."""
    columns, lines = grid.text(header)
    return [
        (line, cells) for line, *cells in zip(lines.tolist(), *columns, strict=True) if any(cells)
    ]


def _no_header(grid: Grid, wanted: str) -> InputError:
    found = listing(grid.head[0])
    return InputError(f"{grid.path} needs a header with {wanted}, but starts with {found}.")
