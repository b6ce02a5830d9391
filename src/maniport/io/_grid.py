"""Text and workbooks as people lay them out: titles, then perhaps a header, then the rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from maniport._errors import InputError
from maniport._types import Array
from maniport.columns.cells import Sheet, is_number
from maniport.columns.matching import axis_of
from maniport.columns.names import plain, positions
from maniport.columns.numbers import has_decimal_commas, holds_numbers
from maniport.columns.roles import is_called_id, may_name_rows
from maniport.io._limits import check_width
from maniport.io._table import Options
from maniport.io._text import restore

#: Columns, and the line on which each row starts.
Cells: TypeAlias = tuple[list[pl.Series], Array]
#: The layout is judged by this many rows, or by as few as the second number if they are long.
HEAD_ROWS, _WIDE_HEAD_ROWS = 200, 20
#: Over a column of text, these show that a row of numbers is a header, such as wavelengths.
_TEXT_HEADINGS = {"sample", "name", "label", "class", "cell", "file", "subject"}
#: Cells, each ending a line, that a float holds without loss: no 007, and no 16-digit code.
_are_floats = re.compile(r"(?:(?!0\d+\n|\d{16,}\n)[-+.,\deE]*\n)*+", re.ASCII).fullmatch
_is_grouped = re.compile(r"[1-9]\d{0,2}\.\d{3}").fullmatch


@dataclass(frozen=True)
class Grid:
    """A file's first rows that are not titles or empty, their lines, and what reads the rest."""

    path: Path
    head: list[list[str]]
    lines: list[int]
    titles: list[str]
    width: int
    source: Any

    @classmethod
    def of(cls, path: Path, rows: Iterable[tuple[int, list[str]]], source: Any) -> "Grid":
        head, lines, size = [], [], 0
        for line, row in islice(rows, 50 * HEAD_ROWS):
            if any(row):
                head.append(row)
                lines.append(line)
            check_width(path, len(row))
            size += len(row)
            if len(head) >= HEAD_ROWS or (len(head) >= _WIDE_HEAD_ROWS and size > 20_000):
                break
        if not head:
            raise InputError(f"{path} is empty.")
        width = Counter(map(len, reversed(head))).most_common(1)[0][0]
        used = max(sum(map(bool, row[:width])) for row in head)
        n_titles = next((i for i, row in enumerate(head) if not _is_title(row, used)), 0)
        if len(head) > n_titles + 2 and any(
            head[n_titles][width + 1 :]
        ):  # an instrument's settings
            second, third = (any(map(is_number, row)) for row in head[n_titles + 1 :][:2])
            n_titles += third and not second
        titles, (first, *rest) = head[:n_titles], head[n_titles:]
        if first[0] == "#" and len(first) == width + 1:  # as numpy.savetxt writes a header
            first = first[1:]
        if len(first) == width - 1 and any(any(row[len(first) :]) for row in rest):
            first = ["", *first]  # R gives its row names no heading
        width = max(width, max(i + 1 for i, cell in enumerate(first) if cell))
        first[0] = re.sub(r"^# (?!of )", "", first[0])
        head = [(row + [""] * width)[:width] for row in (first, *rest)]
        return cls(
            path, head, lines[n_titles:], [" ".join(t).strip() for t in titles], width, source
        )

    @cached_property
    def columns(self) -> list[tuple[str, ...]]:
        """The first cells of each column, below what may be a header."""
        return list(zip(*(self.head[1:] or self.head), strict=True))

    @cached_property
    def numeric(self) -> list[int]:
        return [i for i, cells in enumerate(self.columns) if holds_numbers(cells)]

    @cached_property
    def n_needed(self) -> int:
        """A row may end early only where nothing but text would follow."""
        return self.numeric[-1] + 1 if self.numeric else 1

    @cached_property
    def decimal_comma(self) -> bool:
        cells = pl.Series(
            [c for i in self.numeric[:1000] for c in self.columns[i]], dtype=pl.String
        )
        return has_decimal_commas(cells, self.source.delimiter == ";")

    def text(self, row: int) -> tuple[list[list[str]], Array]:
        """The columns below this row of `head`, as text, and their rows' lines."""
        ((columns, lines),) = self.source.cells(self, self.lines[row] + 1, set(), False)
        return [restore(column).fill_null("").to_list() for column in columns], lines

    def sheets(self, options: Options) -> Iterator[Sheet]:
        """The table, in batches if `options` asks for them."""
        named = self._has_header(options)
        first = self.head[0] if named else map(str, range(1, self.width + 1))
        names = restore(pl.Series(list(first))).fill_null("").to_list()
        left_out = [(repr(title), "a title") for title in self.titles]
        start = int(named)
        while named and self._is_heading(start, options):
            if len(set(names)) < len(names) and all(self.head[start][i] for i in self.numeric[1:]):
                names = _under_groups(names, self.head[start])
            name, advice = self.head[start][0], "; --keep keeps it" * self._is_axis(start)
            left_out.append((name or f"row {self.lines[start]}", f"a second header{advice}"))
            start += 1
        if start == len(self.head):
            raise InputError(f"{self.path} has a header but no rows.")
        self._refuse_grouping_points(names)
        typed = [i for i in self.numeric if _are_floats("\n".join(self.columns[i]) + "\n")]
        floats = {i for i in typed if not may_name_rows(names[i])}
        floats -= set(positions(names, filter(None, [options.id, options.label])))
        comma, streaming = self.decimal_comma or self.source.delimiter == ";", options.batch_size
        for columns, lines in self.source.cells(self, self.lines[start], floats, bool(streaming)):
            yield Sheet(str(self.path), names, columns, lines, named, left_out, decimal_comma=comma)

    def _has_header(self, options: Options) -> bool:
        if options.header is not None:
            return options.header
        first, aside = self.head[0], {options.label, options.id, *options.ignore}
        if len(self.head) == 1:
            return not self.numeric
        # Columns that are named by position may hold anything.
        above = [first[i] for i in self.numeric if str(i + 1) not in aside]
        words = [c for c in above if c and not c.isdigit() and holds_numbers([c]) is False]
        named = {plain(name) for name in aside if name and not name.isdigit()}
        known = set(map(plain, (options.like and options.like.feature_names) or ()))
        counting = [[str(i + start) for i in range(len(above))] for start in (0, 1)]
        if (
            2 * len(words) >= len(above)
            or (not first[0] and (0 not in self.numeric or all(map(str.isdigit, self.columns[0]))))
            or (headings := set(map(plain, first))) & (named | _TEXT_HEADINGS)
            or any(map(is_called_id, first))
            or (known and (headings >= known or len(headings & known) > max(4, 0.9 * len(above))))
            or (len(above) > 3 and above in counting)
            or above == counting[0] != ["0"]
            or self._is_axis(0)
        ):
            return True
        if words:
            raise InputError(
                f"{self.path}: the first row has both numbers and words, such as {words[0]!r}, "
                "above columns of numbers. Say whether it is a header with --header or --no-header."
            )
        return False

    def _is_heading(self, row: int, options: Options) -> bool:
        """Whether a row below the header is more of it: an axis, units, or names under groups."""
        if row + 1 >= len(self.head) or (first := self.head[row][0]) in options.keep:
            return False
        if row > 1 and not (self.head[0][0] or any(self.head[row][1:])):
            return True  # below two headers, pandas gives the index's name a row of its own
        if options.transpose or plain(first) == plain(options.label or "?"):  # a row of labels
            return self._is_axis(row)
        cells = {self.head[row][i] for i in self.numeric} - {"", *options.missing}
        words = [c for c in cells if c[0] not in "<>#" and holds_numbers([c]) is False]
        # A sample may have a word or two throughout, such as "failed", but then it has a name.
        fewest = 1 if plain(first) in ("", "unit", "units") and len(self.numeric) > 1 else 3
        return len(cells) == len(words) >= fewest or self._is_axis(row)

    def _is_axis(self, row: int) -> bool:
        """Whether a row runs one way, like wavelengths or years, and is unlike those below."""
        inner = self.numeric[-1000:][1:-1]  # the outer columns may be IDs or labels
        if len(inner) < 3 or len(self.head) < row + 3:
            return False
        if (axis := axis_of([self.head[row][i] for i in inner])) is None:
            return False
        below = pl.Series([own[i] for own in self.head[row + 1 :][-10:] for i in inner])
        values = below.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        is_far = np.maximum(low - axis, axis - high) > high - low
        steps = np.diff(np.vstack([axis, values.reshape(-1, len(inner))]))
        is_even, *others = np.less(np.ptp(steps, axis=1), 0.1 * np.abs(steps[:, 0])).tolist()
        is_ruler = len(inner) > 3 and axis.min() > 100 and is_even and not any(others)
        return bool(abs(np.sign(steps[0]).mean()) == 1 and (is_far.mean() > 0.5 or is_ruler))

    def _refuse_grouping_points(self, names: list[str]) -> None:
        """In a column with 987 and no other kind of fraction, 1.264 is likely to mean 1264."""
        for i in self.numeric if self.source.delimiter == ";" else ():
            grouped = list(filter(_is_grouped, self.columns[i]))
            rest = [cell for cell in self.columns[i] if cell and not _is_grouped(cell)]
            if grouped and all(map(str.isdecimal, rest)) and 3 in map(len, rest):
                raise InputError(
                    f"{self.path}, column {names[i]!r}: in {grouped[0]!r}, the point may be a "
                    "decimal mark or may group thousands. Save it with no grouping."
                )


def as_columns(cells: Iterator[str], width: int, floats: set[int]) -> list[pl.Series]:
    """Rows that lie end to end. A column with a word stays text, so that the word can be named."""
    parts = map(pl.Series, iter(lambda: list(islice(cells, 1 << 20)), []))
    text = pl.concat([pl.Series(dtype=pl.String), *parts], rechunk=True).replace("", None)
    numbers = text.cast(pl.Float64, strict=False)
    n_words = (numbers.is_null() != text.is_null()).to_numpy().reshape(-1, width).sum(axis=0)
    kinds = (numbers if i in floats and not n_words[i] else text for i in range(width))
    return [own.gather_every(width, i) for i, own in enumerate(kinds)]


def _under_groups(groups: list[str], names: list[str]) -> list[str]:
    """The lower of two headers. A name that repeats takes its group's, which may span columns."""
    counts, spread = Counter(names), pl.Series(groups).replace("", None).forward_fill()
    return [
        f"{spanning}_{name}" if name and counts[name] > 1 else name or group
        for group, spanning, name in zip(groups, spread.fill_null(""), names, strict=True)
    ]


def _is_title(row: list[str], n_columns: int) -> bool:
    """Whether a row above the table is a line of text, rather than the header or a first row."""
    filled = [cell for cell in row if cell]
    if all(map(is_number, filled)):
        return False
    if (len(filled) == 1 and row[0]) or (row[0].startswith("#") and len(row) < n_columns):
        return n_columns > 1
    n_words = sum(not is_number(cell) for cell in filled)  # a first row may have many blanks
    return len(row) < n_columns - 1 or len(filled) <= min((n_columns - 1) // 2, 2 * n_words)
