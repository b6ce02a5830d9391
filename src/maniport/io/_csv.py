"""Delimited text. Polars reads it.

Polars pads short rows, fails on ``5" pipe``, and names no line. So `csv` reads the first lines,
which show the layout, and any block that is irregular.
"""

import codecs
import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from maniport._errors import InputError
from maniport.columns.cells import is_number
from maniport.columns.numbers import holds_numbers
from maniport.columns.rows import shape_of
from maniport.io._grid import HEAD_ROWS, Cells, Grid, as_columns
from maniport.io._limits import check_expansion
from maniport.io._sources import blaming, open_bytes
from maniport.io._table import Options

#: Bytes that show the encoding and the layout, and characters that are parsed at a time.
_SAMPLE, _BLOCK = 1 << 21, 1 << 24
_LONGEST_LINE = 1 << 25
#: A quoted cell, and any spaces that pad it.
_QUOTED = re.compile(r'("(?:[^"]|"")*+")(?: +(?=[,;|\t]|$))?')
_QUOTE = "A quote opens a cell, but none ends it. Remove it, or write out a ditto mark."


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    delimiter: str
    #: Whether its bytes are UTF-8 with line feeds, which Polars can read where they lie.
    is_plain: bool

    def cells(self, grid: Grid, line: int, floats: set[int], streaming: bool) -> Iterator[Cells]:
        """The rows from `line` on, with the columns in `floats` as numbers if they all are."""
        blocks: Iterable[bytes | Path] = _blocks(self.path, self.encoding, line)
        if not streaming:
            blocks = [self.path if self.is_plain else joined_text(self.path, self.encoding, line)]
        for block in blocks:
            data = _mapped(block, line)
            # Among decimal commas Polars takes a point as decimal too, though it may group digits.
            typed = set() if grid.decimal_comma and re.search(rb"\.\d{3}\b", data) else floats
            columns = self._regular(block, grid, line, typed)
            if not columns or self._may_be_ragged(columns, grid, data):
                columns = as_columns(self._checked_cells(data, grid, line), grid.width, typed)
            spans = np.ones(len(columns[0]), np.intp)
            for column in columns:
                if column.dtype == pl.String and column.str.contains("\n", literal=True).any():
                    spans += column.str.count_matches("\n", literal=True).fill_null(0).to_numpy()
            yield columns, line + spans.cumsum() - spans
            line += int(spans.sum())

    def _regular(
        self, block: bytes | Path, grid: Grid, line: int, floats: set[int]
    ) -> list[pl.Series] | None:
        """The block's columns, if Polars can take it as it stands."""
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                block,
                has_header=False,
                skip_lines=line - 1 if isinstance(block, Path) else 0,
                separator=self.delimiter,
                schema={
                    str(i): pl.Float64 if i in floats else pl.String for i in range(grid.width)
                },
                null_values={str(i): "NA" for i in floats},
                decimal_comma=grid.decimal_comma,
                raise_if_empty=False,
                glob=False,
            ).get_columns()
        return None

    def _may_be_ragged(self, columns: list[pl.Series], grid: Grid, data: memoryview) -> bool:
        """Polars pads a short row, takes spaces for empty cells, and lets a quote join rows."""
        texts = [column for column in columns if column.dtype == pl.String]
        cells = pl.concat(texts) if texts else pl.Series(dtype=pl.String)
        if cells.str.contains(rf'\n|^ +"|^\x{ord(self.delimiter):02x}$').any():
            return True
        if self.delimiter == " ":
            return any(column.has_nulls() for column in columns)
        if not columns[grid.n_needed - 1].has_nulls():
            return False
        parts = np.array_split(np.frombuffer(data, np.uint8), 1 + len(data) // _SAMPLE)
        n_found = sum(np.count_nonzero(part == ord(self.delimiter)) for part in parts)
        n_quoted = cells.str.count_matches(self.delimiter, literal=True).sum()
        return n_found != int(n_quoted) + len(columns[0]) * (grid.width - 1)

    def _checked_cells(self, data: memoryview, grid: Grid, first_line: int) -> Iterator[str]:
        """Row after row, each as wide as the table, or a refusal that names the faulty line."""
        text, fault = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig"), None
        shapes = {shape_of(row[0]) for row in grid.head[1 : 1 + len(grid.head) // 2]}
        for line, row in _records(self.path, _lines(self.path, text), self.delimiter, first_line):
            if self._has_swallowed(row, grid):
                raise InputError(f"{self.path}, line {line}: {_QUOTE}")
            if any(row[grid.width :]) or (any(row) and len(row) < grid.n_needed):
                fault = fault or f"row {line}: it has {len(row)} cells"
            # Footnotes are short too, but they are unlike rows, and no row follows them.
            if fault and any(row) and not _is_footnote(row, grid.width, shapes):
                raise InputError(
                    f"{self.path}, {fault}, but the table has {grid.width} columns. Mend the "
                    f"line, and quote any cell that holds {self.delimiter!r}."
                )
            yield from (row + [""] * grid.width)[: grid.width]

    def _has_swallowed(self, row: list[str], grid: Grid) -> bool:
        """Whether two stray quotes have made one cell of several, or of whole rows."""
        if "\n" not in "".join(row):
            return len(row) < grid.width and self.delimiter in row
        # Were its quotes mere characters, its first line and its last would each be a row.
        cells = [cell if "\n" in cell else cell.replace(self.delimiter, "") for cell in row]
        first, *_, last = self.delimiter.join(cells).split("\n")
        return all(_is_row(line.split(self.delimiter), grid) for line in (first, last))


def _is_footnote(row: list[str], width: int, shapes: set[str]) -> bool:
    is_worded = holds_numbers(row[:1]) is False and not any(map(is_number, row))
    return is_worded and shape_of(row[0]) not in shapes and not any(row[min(2, width) :])


def _is_row(cells: list[str], grid: Grid) -> bool:
    if not grid.numeric:
        return len(cells) == grid.width > 1
    numbers = [cells[i].strip() for i in grid.numeric if len(cells) >= grid.n_needed]
    return bool(numbers) and holds_numbers(numbers) is not False


def _mapped(block: bytes | Path, line: int) -> memoryview:
    """A block's bytes, or a file's from `line` on without reading them yet."""
    if isinstance(block, bytes):
        return memoryview(block)
    with block.open("rb") as file:
        return np.memmap(block, mode="r")[sum(map(len, islice(file, line - 1))) :].data


def open_text(path: Path, options: Options, *, is_companion: bool = False) -> Grid:
    """Find the encoding, the delimiter and the first rows.

    The options describe the data. For a companion, such as a file of answers, they are only hints.
    """
    from bs4.dammit import UnicodeDammit

    with blaming(path), open_bytes(path) as file:
        sample = file.read(_SAMPLE)
    if len(sample) == _SAMPLE:  # do not cut a character in two
        sample = sample.rstrip(bytes(range(128, 256)))
    encoding, delimiter = _checked(options.encoding, options.delimiter)
    if is_companion or not encoding:
        likely = ["utf-8", encoding or "cp1252"]  # in turn, unless a byte-order mark decides
        encoding = UnicodeDammit(sample or b" ", user_encodings=likely).original_encoding or "utf-8"
    if "\0" in (start := next(_blocks(path, encoding, 1, _SAMPLE // 8), b"").decode())[:20]:
        raise InputError(f"{path} is not text in {encoding}. If it is text, give its --encoding.")
    if is_companion or not delimiter:
        delimiter = _delimiter(path, start, f"\t;,|{delimiter or ''}")
    is_plain = encoding == "utf-8" and path.suffix.lower() != ".gz"
    source = TextFile(path, encoding, delimiter, is_plain and not re.search(rb"\r[^\n]", sample))
    with io.TextIOWrapper(open_bytes(path), encoding) as file:
        lines = (line.removeprefix("\ufeff") for line in _lines(path, file))
        return Grid.of(path, _records(path, lines, delimiter), source)


def _checked(encoding: str | None, delimiter: str | None) -> tuple[str | None, str | None]:
    delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter or "", delimiter)
    if delimiter and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
        raise InputError(f"--delimiter must be one character, tab or space, not {delimiter!r}.")
    try:
        return encoding and codecs.lookup(encoding).name, delimiter
    except LookupError:
        raise InputError(f"--encoding: there is no encoding {encoding!r}.") from None


def _lines(path: Path, file: IO[str]) -> Iterator[str]:
    with blaming(path):
        for line in iter(lambda: file.readline(_LONGEST_LINE), ""):
            if len(line) == _LONGEST_LINE:
                raise InputError(f"{path} has a line past the limit of {len(line):,} characters.")
            yield line


def _records(
    path: Path, lines: Iterable[str], delimiter: str, first_line: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and cells."""
    if delimiter == " ":
        tidy = (line.strip().replace('\\"', '""') + "\n" for line in lines)  # R's escape
    else:
        tidy = (_QUOTED.sub(r"\1", line) if '" ' in line else line for line in lines)
    reader = csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for row in reader:
            yield line, [cell if "\n" in cell else cell.strip() for cell in row]
            line = first_line + reader.line_num
    except csv.Error:
        raise InputError(f"{path}, line {line}: {_QUOTE}") from None


def _delimiter(path: Path, text: str, candidates: str) -> str:
    """The one that gives most lines one width and, among those, most cells that are numbers."""
    lines = list(islice(filter(str.strip, io.StringIO(text)), HEAD_ROWS))

    def fit(delimiter: str) -> tuple[int, float]:
        rows: list[list[str]] = []
        with suppress(InputError):
            rows.extend(row for _, row in _records(path, lines, delimiter))
        width, count = (Counter(map(len, reversed(rows))).most_common(1) or [(0, 0)])[0]
        numbers = [bool(is_number(cell)) for row in rows[-20:] for cell in row[:50]]
        return (count, sum(numbers) / len(numbers)) if width > 1 else (0, 0)

    fits = {delimiter: fit(delimiter) for delimiter in candidates}
    best, spaced = max(fits, key=fits.__getitem__), fit(" ")
    # Labels and IDs hold spaces too, so these need more to show: numbers, or quotes.
    fewest = 0.2 if not fits[best][0] and lines and len(lines[0].split()) > 2 else 0.5
    if spaced > fits[best] and (spaced[1] > max(fewest, fits[best][1]) or '" "' in text[:1000]):
        return " "
    return best if fits[best][0] else ","


def _blocks(path: Path, encoding: str, line: int, size: int | None = None) -> Iterator[bytes]:
    """UTF-8 from `line` on, in whole rows."""
    with blaming(path), io.TextIOWrapper(open_bytes(path), encoding) as file:
        lines, total = _lines(path, file), 0
        deque(islice(lines, line - 1), 0)
        while text := file.read(size or _BLOCK) + next(lines, ""):
            for more in islice(lines, 1000 * (text.count('"') % 2)):  # a cell may span lines
                text += more
                if more.count('"') % 2 or len(text) > 2 * _LONGEST_LINE:
                    break
            check_expansion(path, total := total + len(text))
            yield text.removeprefix("\ufeff").encode()


def joined_text(path: Path, encoding: str, line: int = 1) -> bytes:
    """A file from `line` on, as UTF-8. Unlike ``bytes.join``, this makes no second copy."""
    (whole := io.BytesIO()).writelines(_blocks(path, encoding, line))
    return whole.getvalue()
