"""Users' text: which cells are numbers, which names are the same, and how text stays text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
#: What programs write for a missing value.
UNKNOWN = {"na", "n/a", "#n/a", "nan", "null"}
#: What a spreadsheet would run, perhaps behind apostrophes that an earlier round added.
_FORMULA = r"^'*[=+\-@\t\r]"
_is_number = re.compile(NUMBER, re.ASCII).match


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with a decimal point or comma."""
    return bool(_is_number(cell.strip()))


def whole(value: Any) -> Any:
    """Workbooks and MATLAB keep every number as a float, though the user typed 3, not 3.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def composed(text: str) -> str:
    """One spelling of accented letters: macOS and some exports store them in two parts."""
    return unicodedata.normalize("NFC", text)


def plain(name: str) -> str:
    """A name without what people vary freely: case, spaces and underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def positions(names: Sequence[str], wanted: Iterable[str]) -> list[int | None]:
    """Where each wanted name is, spelt exactly or else plainly; None if absent or ambiguous."""
    exact = {name: i for i, name in enumerate(names)}
    loose: dict[str, int | None] = {}
    for i, name in enumerate(map(plain, names)):
        loose[name] = None if name in loose else i
    return [exact.get(name, loose.get(plain(name))) for name in wanted]


def listing(names: Iterable[object], most: int = 8) -> str:
    """Some names for a message, on one line."""
    shown = [repr(str(name)) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def defuse(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return pl.when(_is_formula(text)).then("'" + text).otherwise(text)


def restore(text: pl.Expr) -> pl.Expr:
    """Undo `defuse`."""
    return pl.when(_is_formula(text)).then(text.str.strip_prefix("'")).otherwise(text)


def _is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_FORMULA) & ~text.str.strip_chars_start("'").str.contains(NUMBER)
