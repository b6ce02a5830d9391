"""A journal of questions about three rows."""

from pathlib import Path

import numpy as np

from maniport.ask._journal import Journal, has_content
from maniport.io._comparisons import RowIndex, read_triplets


class Log:
    """Triplets under three `columns`. `earlier` are those that the file held at the start."""

    def __init__(self, path: Path, columns: tuple[str, ...], index: RowIndex) -> None:
        self._index, self.earlier = index, np.empty((0, 3), np.intp)
        if has_content(path):
            self.earlier = read_triplets(path, index, header=columns).triplets
        self.journal = Journal(path, columns)

    def append(self, triplet: tuple[int, ...], participant: str) -> bytes:
        """Add a row, and return it for the journal's `remove`."""
        return self.journal.append(list(map(self._index.full_name, triplet)), participant)
