"""A file of answers. A row is on disk before `append` returns."""

import csv
import io
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from maniport._errors import InputError
from maniport.columns.names import listing, position, positions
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
    """Rows under some `columns`, each with its time and participant, and then any `extras`.

    A file that lacks the extras gains their columns with its next row.
    """

    def __init__(self, path: Path, columns: Sequence[str], extras: Sequence[str] = ()) -> None:
        self._path, self._delimiter = path, ","
        self._names, self._extras = [*columns, "time", "participant", *extras], extras
        self._header, self._header_line = self._names, 1
        if has_content(path):
            grid = open_text(path, Options())  # a spreadsheet may have saved it since
            self._header, self._header_line = grid.head[0], grid.lines[0]
            self._delimiter = grid.source.delimiter
            if not grid.source.is_plain or None in positions(self._header, columns):
                raise InputError(
                    f"To add to {path}, save it as CSV UTF-8 headed {listing(self._names)}."
                )

    def append(self, cells: Sequence[str], participant: str, *extras: str | None) -> bytes:
        """Add a row, and return it for `remove`."""
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        for name in self._extras:
            if position(self._header, name) is None:
                self._add_column(name)
        row = self._row([*cells, time, participant or None, *extras])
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
        self._replace(before + after)

    def _add_column(self, name: str) -> None:
        """Add an empty cell to each row, and leave every other byte as it is."""
        lines = self._path.read_bytes().splitlines(keepends=True)
        rows = csv.reader((line.decode("utf-8-sig") for line in lines), delimiter=self._delimiter)
        for cells in rows:
            if cells and rows.line_num >= self._header_line:
                added = self._delimiter * (len(self._header) + 1 - len(cells))
                added += name * (rows.line_num == self._header_line)
                text = (line := lines[rows.line_num - 1]).rstrip(b"\r\n")
                lines[rows.line_num - 1] = text + added.encode() + line[len(text) :]
        self._replace(b"".join(lines))
        self._header = [*self._header, name]

    def _replace(self, content: bytes) -> None:
        with staged() as staging, staging.open(self._path) as file:
            file.write(content)

    def _row(self, values: Sequence[str | None]) -> bytes:
        cells = dict(zip(positions(self._header, self._names), values, strict=True))
        columns = {str(i): [cells.get(i)] for i in range(len(self._header))}
        write_rows(out := io.BytesIO(), columns, self._delimiter, header=False)
        return out.getvalue()
