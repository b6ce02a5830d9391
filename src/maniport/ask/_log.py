"""A journal of questions about three rows."""

from pathlib import Path

import numpy as np

from maniport.ask._journal import Journal, has_content
from maniport.io._comparisons import SPOT_CHECK, TRIPLET_COLUMNS, RowIndex, read_triplets


class Log:
    """Triplets under three `columns`. Answers also say whether they were spot checks.

    `earlier` are those that the file held at the start, and `were_random` marks its spot checks.
    """

    def __init__(self, path: Path, columns: tuple[str, ...], index: RowIndex) -> None:
        self._index, self._marks = index, columns == TRIPLET_COLUMNS
        self.earlier, marked = np.empty((0, 3), np.intp), None
        if has_content(path):
            found = read_triplets(path, index, header=columns)
            self.earlier, marked = found.triplets, found.is_random
        self.were_random = np.zeros(len(self.earlier), bool) if marked is None else marked
        self.journal = Journal(path, columns, [SPOT_CHECK] * self._marks)

    def append(self, triplet: tuple[int, ...], participant: str, is_random: bool = False) -> bytes:
        """Add a row, and return it for the journal's `remove`."""
        mark = ["yes" if is_random else "no"] * self._marks
        return self.journal.append(list(map(self._index.full_name, triplet)), participant, *mark)
