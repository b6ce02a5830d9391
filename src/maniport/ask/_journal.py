"""A file of answers. A row is on disk before `append` returns."""

import io
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from maniport._errors import InputError
from maniport.columns.names import listing, positions
from maniport.io._csv import open_text
from maniport.io._output import staged, write_rows
from maniport.io._table import Options


def skipped_path(answers: Path) -> Path:
    """Unanswerable questions have a file of their own, so that none can pass for an answer."""
    return answers.with_name(f"{answers.stem}.skipped.csv")


def has_content(path: Path) -> bool:
    """Whether there is anything to resume."""
    return path.exists() and path.stat().st_size > 0


class Journal:
    """Rows under some `columns`, each with its time and participant."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._path, self._names, self._delimiter = path, [*columns, "time", "participant"], ","
        self._width = len(self._names)
        self._places: list[int | None] = list(range(self._width))
        if has_content(path):
            grid = open_text(path, Options())  # a spreadsheet may have saved it since
            self._places, self._width = positions(grid.head[0], self._names), grid.width
            self._delimiter = grid.source.delimiter
            if not grid.source.is_plain or None in self._places[: len(columns)]:
                raise InputError(
                    f"To add to {path}, save it as CSV UTF-8 headed {listing(self._names)}."
                )

    def append(self, cells: Sequence[str], participant: str) -> bytes:
        """Add a row, and return it for `remove`."""
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        row = self._row([*cells, time, participant or None])
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 1, 0))
            lead = self._row(self._names) if not size else b"" if file.read(1) == b"\n" else b"\n"
            try:
                if file.write(lead + row) != len(lead + row):
                    raise OSError("The disk is full.")
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
        return row

    def remove(self, row: bytes) -> None:
        before, _, after = self._path.read_bytes().rpartition(row)
        with staged() as staging, staging.open(self._path) as file:
            file.write(before + after)

    def _row(self, values: Sequence[str | None]) -> bytes:
        cells = dict(zip(self._places, values, strict=True))
        columns = {str(i): [cells.get(i)] for i in range(self._width)}
        write_rows(out := io.BytesIO(), columns, self._delimiter, header=False)
        return out.getvalue()
