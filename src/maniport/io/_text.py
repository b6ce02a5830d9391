"""How text stays text, on its way into a file and out of one."""

from typing import Any

import polars as pl

from maniport.columns.cells import BLANKS, NUMBER, text_of

#: What a spreadsheet would run, perhaps behind apostrophes that an earlier round added.
_FORMULA = r"^'*[=+\-@\t\r]"


def as_text(value: Any) -> str:
    """Workbooks and MATLAB keep every number as a float, though the user typed 3, not 3.0."""
    value = value.decode(errors="replace") if isinstance(value, bytes) else value
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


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


def category_of(column: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    """A category's values in one spelling, with null for a blank."""
    text = restore(column).str.normalize("NFC")
    return text.set(text.str.to_lowercase().is_in(BLANKS) | text.is_in(list(missing)), None)


def _is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_FORMULA) & ~text.str.strip_chars_start("'").str.contains(NUMBER)
