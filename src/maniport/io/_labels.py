"""Files of labels, for data that has no label column."""

from pathlib import Path

import numpy as np
import polars as pl

from maniport._types import Array
from maniport.io._arrays import as_text
from maniport.io._cells import FILLED
from maniport.io._columns import kind_of
from maniport.io._grid import open_grid
from maniport.io._sources import blaming, split_key
from maniport.io._text import plain, positions, restore

_LABEL_HEADINGS = {"label", "labels", "class", "classes", "y", "target", "type", "cell type", "x"}


def read_labels(source: Path, column: str | None) -> Array:
    """A vector, or the last or the named column of a table."""
    path, sheet = split_key(source)
    with blaming(path):
        if path.suffix.lower() == ".npy":
            return as_text(np.load(path))
        grid = open_grid(path, sheet)
        cells = grid.all_text(grid.lines[0]).filter(FILLED)
    place = positions(grid.head[0], [column])[0] if column else None
    first, *rest = cells.select(restore(pl.nth(-1 if place is None else place))).to_series()
    # A heading is a word that no row repeats: a usual one, or one above numbers or beside IDs.
    lone = first not in rest and kind_of([first or ""]) == "text"
    usual = (
        plain(first or "") in _LABEL_HEADINGS or kind_of([c or "" for c in rest[:200]]) == "number"
    )
    is_heading = place is not None or (lone and (usual or grid.width > 1))
    return np.array(rest if is_heading else [first, *rest], object)
