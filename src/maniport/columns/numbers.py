"""Which columns hold numbers, and their values."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
import scipy.sparse as sp

from maniport._errors import InputError
from maniport._types import Array, Matrix
from maniport.columns.cells import BLANKS, Sheet, is_number

#: What is meant as a number, though it may be refused: ``1 234,5``, ``<0.5``, ``(3)``, ``70 kg``.
_QUANTITY = re.compile(
    r"(?i:true|false|-?inf)|[(<>≤≥~$€£\u2212+-]*\s?\d{1,3}(?:[,.'\s]?\d{3})*(?:[.,]\d+)?\s?[%€)-]?"
    r"(?P<unit>[°µA-Za-z][A-Za-zµ/²³]{0,7}2?)?"
).fullmatch


def holds_numbers(cells: Sequence[str], missing: Sequence[str] = ()) -> bool | None:
    """Whether a column with these cells is one of numbers. None if it is all blanks."""
    if cells and all(map(is_number, cells)):
        return True
    if not (filled := [c for c in cells if c.casefold() not in BLANKS and c not in missing]):
        return None
    values = set(filled)
    found = {value: m for value in values if (m := is_number(value) or _QUANTITY(value))}
    units = {value: m["unit"] for value, m in found.items() if m.lastgroup == "unit"}
    if len(set(units.values())) > 3 or 2 * len(values) <= min(len(filled), 10):
        found = {v: m for v, m in found.items() if v not in units}  # wells, or a few doses
    # However often a stand-in such as "< LOD" occurs, it is one word among many numbers.
    n_words, has_fractions = len(values) - len(found), any("." in value for value in found)
    most = 2 * sum(cell in found for cell in filled) >= len(filled)
    return most or len(found) > n_words or (has_fractions and n_words <= 2)


def has_decimal_commas(cells: pl.Series, expected: bool) -> bool:
    """Whether commas are decimal marks. Unless that is `expected`, 1,234 does not show it."""
    commas = cells.filter(cells.str.contains(r"^[+-]?\d*,\d+([eE][+-]?\d+)?$"))
    if commas.is_empty() or cells.str.contains(r"^[+-]?\d*\.\d").sum() > len(commas):
        return False
    return expected or not commas.str.contains(r"^[+-]?[1-9]\d{0,2},\d{3}$").all()


def to_numbers(sheet: Sheet, places: list[int], needed: set[int], missing: Sequence[str]) -> Array:
    """These columns as floats, with NaN for blanks. A fault in a `needed` one is refused."""
    columns, n_rows = [sheet.columns[i] for i in places], len(sheet.lines)
    kind = pl.Float32 if all(column.dtype == pl.Float32 for column in columns) else pl.Float64
    faults = []
    if texts := [j for j, column in enumerate(columns) if not is_typed(column)]:
        # As one long column, so that the number of calls does not grow with the width.
        cells = pl.concat([columns[j].cast(pl.String) for j in texts], rechunk=True)
        values, is_word = _parse(sheet, cells, missing)
        faults = [(k % n_rows, texts[k // n_rows]) for k in _first_in_each(is_word, n_rows)]
        for k, j in enumerate(texts):
            columns[j] = values.slice(k * n_rows, n_rows)
    typed = {str(j): c if c.dtype == kind else c.cast(kind) for j, c in enumerate(columns)}
    X = pl.DataFrame(typed).to_numpy() if places else np.empty((n_rows, 0))
    with np.errstate(all="ignore"):
        if not np.isfinite(X.sum()):
            faults += [(k % n_rows, k // n_rows) for k in _first_in_each(np.isinf(X.T), n_rows)]
    if faults := [(row, places[j]) for row, j in faults if places[j] in needed]:
        row, i = min(faults)
        cell = str(sheet.columns[i][row]).strip()
        advice = (
            "Mend it, declare it a blank with --missing, or leave the column out with --ignore."
        )
        if re.fullmatch(r"[+-]?\d+([.,'\s]\d+)+", cell):
            advice = "A mark in it may group thousands. Save it with one decimal mark and no other."
        raise InputError(
            f"{sheet.owner}, row {sheet.lines[row]}, column {sheet.names[i]!r}: {cell!r} is not a "
            f"plain, finite number. {advice}"
        )
    return blank_codes(X, missing)


def blank_codes(X: Matrix, missing: Sequence[str]) -> Matrix:
    """`X`, or a copy with NaN for the numbers that were declared to be blanks."""
    if not (codes := [float(code.replace(",", ".")) for code in missing if is_number(code)]):
        return X
    X = X.astype(X.dtype if X.dtype == np.float32 else np.float64)
    values = X.data if sp.issparse(X) else X
    values[np.isin(values, np.array(codes, X.dtype))] = np.nan
    return X


def is_typed(column: pl.Series) -> bool:
    """Whether its type says that a column holds numbers."""
    return column.dtype.is_numeric() or column.dtype == pl.Boolean


def _first_in_each(marks: Array, n_rows: int) -> list[int]:
    """The first mark of each column, among columns that lie end to end."""
    marks = marks.reshape(-1, max(n_rows, 1))
    return [int(j * n_rows + marks[j].argmax()) for j in np.flatnonzero(marks.any(axis=1))]


def _parse(sheet: Sheet, cells: pl.Series, missing: Sequence[str]) -> tuple[pl.Series, Array]:
    """The numbers that `cells` spell, and which cells are neither those nor blanks."""
    values = cells.cast(pl.Float64, strict=False)
    odd = (values.is_null() & cells.is_not_null()).arg_true()
    comma = cells.gather(odd).str.contains(",", literal=True).any() and has_decimal_commas(
        cells.str.strip_chars(), sheet.decimal_comma
    )
    odd = cells.is_not_null().arg_true() if comma else odd
    text = cells.gather(odd).str.strip_chars().str.to_lowercase()
    is_blank = text.is_in([*BLANKS, *(word.strip().lower() for word in missing)])
    text = text.replace({"true": "1", "false": "0"}).str.replace("\u2212", "-", literal=True)
    if comma:  # beside decimal commas a point may group thousands, so it is no number
        text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    mended, is_word = text.cast(pl.Float64, strict=False), np.zeros(len(cells), bool)
    is_word[odd.to_numpy()] = (mended.is_null() & ~is_blank).to_numpy()
    return values.scatter(odd, mended), is_word
