"""Users' cells: which are numbers, and how text stays text."""

import re
from typing import Any

import polars as pl

NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
#: What programs write for a missing value.
BLANKS = ["", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"]
#: What a spreadsheet would run, perhaps behind apostrophes that an earlier round added.
_FORMULA = r"^'*[=+\-@\t\r]"
is_number = re.compile(NUMBER, re.ASCII).match


def as_text(value: Any) -> str:
    """Workbooks and MATLAB keep every number as a float, though the user typed 3, not 3.0."""
    value = value.decode(errors="replace") if isinstance(value, bytes) else value
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def text_of(column: pl.Series) -> pl.Series:
    """A column of any type as text, with null for an empty cell."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String).str.strip_chars().replace("", None)


def defuse(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return pl.when(_is_formula(text)).then("'" + text).otherwise(text)


def restore(column: pl.Series) -> pl.Series:
    """`text_of`, with `defuse` undone."""
    if not (column := text_of(column)).str.starts_with("'").any():
        return column
    text = pl.first()
    bare = pl.when(_is_formula(text)).then(text.str.strip_prefix("'")).otherwise(text)
    return column.to_frame().select(bare).to_series()


def _is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_FORMULA) & ~text.str.strip_chars_start("'").str.contains(NUMBER)
