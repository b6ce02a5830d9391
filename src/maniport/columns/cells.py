"""Columns of cells, which may be numbers, text or blanks."""

import re
from dataclasses import dataclass, field

import polars as pl

from maniport._types import Array

NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
#: What programs write for a missing value.
BLANKS = ["", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"]
is_number = re.compile(NUMBER, re.ASCII).match


@dataclass(frozen=True)
class Sheet:
    """Typed cells, before their columns have roles."""

    #: What messages call the table.
    owner: str
    names: list[str]
    columns: list[pl.Series]
    #: What messages call each row.
    lines: Array
    named: bool = True
    left_out: list[tuple[str, str]] = field(default_factory=list)
    #: The columns that are declared to be the index.
    index: tuple[int, ...] = ()
    #: Whether a comma in a number is known to be a decimal mark.
    decimal_comma: bool = False


def text_of(column: pl.Series) -> pl.Series:
    """A column of any type as text, with null for an empty cell."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String).str.strip_chars().replace("", None)
