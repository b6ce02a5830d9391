"""Files of triplets and of pairs, which name rows by their IDs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from maniport._errors import InputError
from maniport._layout import Layout
from maniport._types import Array
from maniport.io._grid import open_grid
from maniport.io._sources import blaming, split_key
from maniport.io._table import Table
from maniport.io._text import composed, listing, positions, restore

TRIPLET_COLUMNS = ("anchor", "closer", "farther")
_SALMON_COLUMNS = ("head", "winner", "loser")


@dataclass(frozen=True)
class Answers:
    """Triplets over the stacked rows, and the line of the file that each came from."""

    triplets: Array
    lines: Array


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
                own.setdefault(composed(id_ or ""), []).append(row)
        return places

    def full_name(self, row: int) -> str:
        """What a file calls the row."""
        owner, place = self.layout.locate(row)
        id_ = self.tables[owner].id_of(place)
        return f"{self.names[owner]}:{id_}" if len(self.names) > 1 else id_

    def find(self, cell: str | None, place: str, dataset: int | None = None) -> int:
        """The one row that `cell` names, in the given data set or in any."""
        if cell is None:
            raise InputError(f"{place}: an ID is missing.")
        cell, sets = composed(cell), range(len(self.names)) if dataset is None else [dataset]
        found = []
        for s in sets:
            if cell.startswith(prefix := composed(f"{self.names[s]}:")):
                found += self._places[s].get(cell.removeprefix(prefix), [])
        found = found or [row for s in sets for row in self._places[s].get(cell, [])]
        if len(found) == 1:
            return found[0]
        if not found:
            known = listing(self.tables[sets[0]].ids[:3])
            raise InputError(f"{place}: no row has the ID {cell!r}. IDs look like {known}.")
        if len(owners := set(self.layout.owners(np.array(found)))) == 1:
            name = self.names[owners.pop()]
            raise InputError(f"{place}: several rows of {name} have the ID {cell!r}.")
        choices = listing(map(self.full_name, found))
        raise InputError(f"{place}: the ID {cell!r} is ambiguous. Write one of {choices}.")


def read_triplets(
    source: str | Path, index: RowIndex, headers: list[tuple[str, ...]] | None = None
) -> Answers:
    """The columns anchor, closer and farther, or salmon's head, winner and loser."""
    path, rows = _read_rows(source, headers or [TRIPLET_COLUMNS, _SALMON_COLUMNS], 3)
    triplets = np.empty((len(rows), 3), np.intp)
    for triplet, (line, cells) in zip(triplets, rows, strict=True):
        triplet[:] = [index.find(cell, f"{path}, line {line}") for cell in cells.values()]
        if len(set(triplet)) < 3:
            raise InputError(f"{path}, line {line}: a comparison needs three different rows.")
    return Answers(triplets, np.array([line for line, _ in rows], np.intp))


def read_pairs(source: str | Path, index: RowIndex) -> Array:
    """Pairs of stacked rows, from a file with a column of IDs under each data set's name."""
    path, rows = _read_rows(source, [tuple(index.names)], 2)
    pairs: list[tuple[int, int]] = []
    for line, cells in rows:
        found = [index.find(cell, f"{path}, line {line}", s) for s, cell in cells.items() if cell]
        if len(found) < 2:
            raise InputError(f"{path}, line {line}: a pair needs two IDs.")
        pairs += combinations(found, 2)
    return np.array(pairs, np.intp).reshape(-1, 2)


def _read_rows(
    source: str | Path, headers: list[tuple[str, ...]], fewest: int
) -> tuple[Path, list[tuple[int, dict[int, str | None]]]]:
    """Each row's line, and its cells by their column's place in the first header that fits."""
    path, sheet = split_key(source)
    with blaming(path):
        grid = open_grid(path, sheet)
        for names, line in zip(grid.head[:10], grid.lines, strict=False):
            places = [positions([n.removeprefix("'") for n in names], header) for header in headers]
            fitting = [{k: i for k, i in enumerate(own) if i is not None} for own in places]
            if columns := next((own for own in fitting if len(own) >= fewest), None):
                cells = grid.all_text(line + 1).select(restore(pl.all()))
                rows = enumerate(cells.iter_rows(), line + 1)
                return path, [
                    (n, {k: row[i] for k, i in columns.items()}) for n, row in rows if any(row)
                ]
    raise InputError(
        f"{path} needs a header with {'the' if fewest == 3 else 'at least two of the'} columns "
        f"{listing(headers[0])}, but starts with {listing(grid.head[0])}."
    )
