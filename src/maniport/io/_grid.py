"""Delimited text and workbooks as a grid of cells: where the table starts, and its rows."""

import csv
import gzip
import io
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import polars as pl

from maniport._errors import InputError
from maniport.io._limits import check_archive, check_expansion
from maniport.io._text import is_number, listing, whole

#: Columns are judged by this many rows, or by the second number where rows are long.
_HEAD_ROWS, _WIDE_HEAD_ROWS = 200, 35
_ENCODING_SAMPLE = 1 << 21
_BLOCK = 1 << 26


@dataclass(frozen=True)
class Grid:
    """A file's cells. `head` holds its first rows that are not titles or empty, stripped.

    Attributes
    ----------
    lines : list of int
        The line, from 1, on which each row of `head` starts.
    titles : list of str
        The lines of text above the table.
    """

    path: Path
    opener: Callable[[], IO[bytes]]
    encoding: str
    delimiter: str
    head: list[list[str]]
    lines: list[int]
    titles: list[str]
    width: int
    on_disk: bool

    @property
    def first_row(self) -> list[str]:
        """With a cell for every column. R gives its row names no heading."""
        first, *rest = self.head
        if len(first) == self.width - 1 and any(any(row[len(first) :]) for row in rest):
            return ["", *first]
        return (first + [""] * self.width)[: self.width]

    def blocks(self, first_line: int, streaming: bool) -> Iterator[tuple[bytes | Path, int]]:
        """UTF-8 from `first_line` on, in whole rows, each block with the lines left to skip."""
        if self.on_disk and not streaming:
            yield self.path, first_line - 1
            return
        with io.TextIOWrapper(self.opener(), self.encoding) as file:
            for _ in range(first_line - 1):
                file.readline()
            total = 0
            while text := file.read(_BLOCK) + file.readline():
                # An odd number of quotes may mean that a cell spans lines.
                if text.count('"') % 2:
                    for line in islice(file, 1000):
                        text += line
                        if line.count('"') % 2:
                            break
                check_expansion(self.path, total := total + len(text))
                yield text.encode(), 0

    def parse(
        self, block: bytes | Path, skip: int, types: list[Any], comma: bool = False
    ) -> pl.DataFrame:
        """A block's rows, with columns named "0", "1", ... An empty line gives a row of nulls."""
        return pl.read_csv(
            block,
            has_header=False,
            skip_lines=skip,
            separator=self.delimiter,
            schema={str(i): kind for i, kind in enumerate(types)},
            decimal_comma=comma,
            glob=False,
        )

    def text(self, block: bytes | Path, skip: int, first_line: int) -> pl.DataFrame:
        """A block as text. The csv module is slower than `parse`, but can say where a fault is."""
        data = block if isinstance(block, bytes) else block.read_bytes()
        source = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="")
        rows = _rows(islice(source, skip, None), self.delimiter)
        frames, names = [], {str(i): pl.String for i in range(self.width)}
        while batch := list(islice(rows, 1 + 1_000_000 // self.width)):
            for line, row in enumerate(batch, first_line):
                if any(cell.strip() for cell in row[self.width :]):
                    raise InputError(
                        f"{self.path}, row {line}: it has {len(row)} cells, but the table has "
                        f"{self.width} columns. Quote any cell that holds {self.delimiter!r}."
                    )
            padded = [(row + [""] * self.width)[: self.width] for row in batch]
            frames.append(pl.DataFrame(padded, names, orient="row"))
            first_line += len(batch)
        cells = pl.concat(frames or [pl.DataFrame(schema=names)])
        return cells.select(pl.all().str.strip_chars().replace("", None))

    def all_text(self, first_line: int) -> pl.DataFrame:
        """All rows from `first_line` on, as text."""
        blocks = list(self.blocks(first_line, streaming=False)) or [(b"", 0)]
        return pl.concat([self.text(block, skip, first_line) for block, skip in blocks])


def open_grid(path: Path, sheet: str | None = None) -> Grid:
    """Find the encoding, the delimiter and the start of the table."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        data = _sheet_as_csv(path, sheet)
        return _survey(path, lambda: io.BytesIO(data), "utf-8", ",", on_disk=False)
    zipped = path.suffix.lower() == ".gz"

    def opener() -> Any:
        return gzip.open(path) if zipped else path.open("rb")

    with opener() as file:
        encoding, text = _decode(path, file.read(_ENCODING_SAMPLE))
    on_disk = not zipped and encoding == "utf-8-sig" and "\n" in text
    return _survey(path, opener, encoding, _delimiter(text), on_disk)


def _decode(path: Path, sample: bytes) -> tuple[str, str]:
    """The encoding of a file's first bytes, and their text."""
    import charset_normalizer

    if len(sample) == _ENCODING_SAMPLE:  # do not cut a character in two
        sample = sample.rpartition(b"\n")[0] or sample
    match = charset_normalizer.from_bytes(
        sample,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=1,
        preemptive_behaviour=False,
        language_threshold=1,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8."
        )
    return "utf-8-sig" if match.encoding == "utf_8" else match.encoding, text


def _delimiter(text: str) -> str:
    import clevercsv

    lines = islice(filter(str.strip, io.StringIO(text, None)), 20)
    start = "\n".join(line[:400].rstrip("\n") for line in lines)
    dialect = start and clevercsv.Detector().detect(start, delimiters=[",", ";", "\t"])
    return (dialect and dialect.delimiter) or ","


def _rows(lines: Any, delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _survey(
    path: Path, opener: Callable[[], IO[bytes]], encoding: str, delimiter: str, on_disk: bool
) -> Grid:
    head, lines, size = [], [], 0
    with io.TextIOWrapper(opener(), encoding) as file:
        reader = _rows(iter(lambda: file.readline(_BLOCK), ""), delimiter)
        line = 1
        for row in islice(reader, 50 * _HEAD_ROWS):
            if any(cells := [cell.strip() for cell in row]):
                head.append(cells)
                lines.append(line)
            line, size = reader.line_num + 1, size + len(row)
            if len(head) >= _HEAD_ROWS or (len(head) >= _WIDE_HEAD_ROWS and size > 5000):
                break
    if not head:
        raise InputError(f"{path} is empty.")
    width = Counter(map(len, reversed(head))).most_common(1)[0][0]
    used = max(sum(map(bool, row[:width])) for row in head)
    n_titles = next((i for i, row in enumerate(head) if not _is_title(row, used)), 0)
    titles = [" ".join(filter(None, row)) for row in head[:n_titles]]
    head, lines = head[n_titles:], lines[n_titles:]
    width = max(width, max(i + 1 for i, cell in enumerate(head[0]) if cell))
    return Grid(path, opener, encoding, delimiter, head, lines, titles, width, on_disk)


def _is_title(row: list[str], n_columns: int) -> bool:
    """Whether a row above the table is a line of text, rather than the header or a first row."""
    filled = [cell for cell in row if cell]
    if all(map(is_number, filled)):
        return False
    if len(filled) == 1 and row[0]:
        return n_columns > 1
    return len(filled) <= (n_columns - 1) // 2 or len(row) < n_columns - 1


def _sheet_as_csv(path: Path, sheet: str | None) -> bytes:
    from python_calamine import CalamineWorkbook

    check_archive(path)
    book = CalamineWorkbook.from_path(path)
    names = [name for name in book.sheet_names if sheet in (None, name)]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    sheets = [found for found in sheets if found.height]
    tables = [found for found in sheets if min(found.height, found.width) > 1]  # unlike notes
    sheets = tables or sheets
    if len(sheets) != 1:
        raise InputError(
            f"{path} has the sheets {listing(book.sheet_names)}. Name one that holds the table, "
            f"as in {path}:SHEET"
        )
    check_expansion(path, 32 * (sheets[0].total_height + 1) * (sheets[0].total_width + 1))
    out, (_, margin) = io.StringIO(), sheets[0].start or (0, 0)
    for row in sheets[0].to_python(skip_empty_area=False):
        csv.writer(out).writerow(map(whole, row[margin:]))
    return out.getvalue().encode()
