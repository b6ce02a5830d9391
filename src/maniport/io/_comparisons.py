"""Files of triplets and of pairs, which name rows by their IDs."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from maniport._types import Array
from maniport.io._delimited import open_grid
from maniport.io._read import blaming, split_key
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
    """Finds stacked rows by ``id``, or by ``dataset:id``."""

    def __init__(self, tables: Mapping[str, Table]) -> None:
        self.names = list(tables)
        sizes = [table.X.shape[0] for table in tables.values()]
        self.owners = np.repeat(np.arange(len(sizes)), sizes)
        self.ids = np.concatenate([table.ids.astype(object) for table in tables.values()])
        self._rows: dict[str, list[int]] = {}

    def full_name(self, row: int) -> str:
        """What a file calls the row."""
        return (
            f"{self.names[self.owners[row]]}:{self.ids[row]}"
            if len(self.names) > 1
            else self.ids[row]
        )

    def find(self, cell: str | None, place: str, dataset: int | None = None) -> int:
        """The one row that `cell` names, in the given data set or in any."""
        if not self._rows:
            for row, id_ in enumerate(self.ids):
                self._rows.setdefault(composed(id_ or ""), []).append(row)
        if cell is None:
            raise ValueError(f"{place}: an ID is missing.")
        cell = composed(cell)
        prefixes = [composed(f"{name}:") for name in self.names]
        found = [
            row
            for s, prefix in enumerate(prefixes)
            if cell.startswith(prefix)
            for row in self._rows.get(cell[len(prefix) :], ())
            if self.owners[row] == s
        ]
        found = found or self._rows.get(cell, [])
        found = [row for row in found if dataset in (None, self.owners[row])]
        if len(found) == 1:
            return found[0]
        if not found:
            known = self.ids if dataset is None else self.ids[self.owners == dataset]
            raise ValueError(
                f"{place}: no row has the ID {cell!r}. IDs look like {listing(known[:3])}."
            )
        if len(owners := set(self.owners[found])) == 1:
            raise ValueError(
                f"{place}: several rows of {self.names[owners.pop()]} have the ID {cell!r}."
            )
        raise ValueError(
            f"{place}: the ID {cell!r} is ambiguous. "
            f"Write one of {listing(map(self.full_name, found))}."
        )


def read_triplets(
    source: str | Path, index: RowIndex, headers: list[tuple[str, ...]] | None = None
) -> Answers:
    """The columns anchor, closer and farther, or salmon's head, winner and loser."""
    path, rows = _read_rows(source, headers or [TRIPLET_COLUMNS, _SALMON_COLUMNS], 3)
    triplets = np.empty((len(rows), 3), np.intp)
    for triplet, (line, cells) in zip(triplets, rows, strict=True):
        triplet[:] = [index.find(cell, f"{path}, line {line}") for cell in cells.values()]
        if len(set(triplet)) < 3:
            raise ValueError(f"{path}, line {line}: a comparison needs three different rows.")
    return Answers(triplets, np.array([line for line, _ in rows], np.intp))


def read_pairs(source: str | Path, index: RowIndex) -> Array:
    """Pairs of stacked rows, from a file with a column of IDs under each data set's name."""
    path, rows = _read_rows(source, [tuple(index.names)], 2)
    pairs: list[tuple[int, int]] = []
    for line, cells in rows:
        found = [index.find(cell, f"{path}, line {line}", s) for s, cell in cells.items() if cell]
        if len(found) < 2:
            raise ValueError(f"{path}, line {line}: a pair needs two IDs.")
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
                blocks = grid.blocks(line + 1, streaming=False)
                cells = pl.concat(
                    [grid.text(block, skip, line + 1) for block, skip in blocks]
                    or [grid.text(b"", 0, 0)]
                )
                rows = enumerate(cells.select(restore(pl.all())).iter_rows(), line + 1)
                return path, [
                    (n, {k: row[i] for k, i in columns.items()}) for n, row in rows if any(row)
                ]
    raise ValueError(
        f"{path} needs a header with {'the' if fewest == 3 else 'at least two of the'} columns "
        f"{listing(headers[0])}, but starts with {listing(grid.head[0])}."
    )
