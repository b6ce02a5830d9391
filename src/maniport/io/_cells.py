"""A frame's cells as numbers and as text. Its columns are named "0", "1", ..."""

from pathlib import Path

import numpy as np
import polars as pl

from maniport._errors import InputError
from maniport._types import Array
from maniport.io._columns import Roles
from maniport.io._text import NUMBER, restore

_COMMA = r"^[+-]?\d*,\d+([eE][+-]?\d+)?$"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
#: Rows that are not empty.
FILLED = ~pl.all_horizontal(pl.all().is_null())


def split_features(frame: pl.DataFrame, roles: Roles) -> tuple[pl.DataFrame, Array]:
    """The rows that are not empty, and their features, which must be numbers by now."""
    if all(column.has_nulls() for column in frame):
        frame = frame.filter(FILLED)
    features = pl.DataFrame([frame.to_series(i) for i in roles.features])
    single = all(kind == pl.Float32 for kind in features.dtypes)
    return frame, (features if single else features.cast(pl.Float64)).to_numpy()


def checked_features(
    path: Path, frame: pl.DataFrame, roles: Roles, first_line: int, delimiter: str
) -> tuple[pl.DataFrame, Array]:
    """The rows that are not empty and their features, or a refusal that names the faulty cell."""
    texts = [str(i) for i in roles.features if frame.dtypes[i] == pl.String]
    cells = pl.concat([frame[name] for name in texts]) if texts else pl.Series(dtype=pl.String)
    text = pl.col(texts).str.strip_chars().str.replace("\u2212", "-", literal=True)
    text = text.str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
    if has_decimal_commas(path, cells, delimiter, sure=True):
        # Beside decimal commas a point may group thousands, so it is no number.
        text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    filled = frame.select(FILLED).to_series()
    rows = frame.filter(filled)
    numbers = rows.with_columns(text.cast(pl.Float64, strict=False).fill_null(np.nan))
    X = split_features(numbers, roles)[1]
    if len(bad := np.argwhere(~np.isfinite(X))):
        row, column = int(bad[0, 0]), roles.features[bad[0, 1]]
        cell = rows[row, column]
        fault = "the cell is empty" if cell is None else f"{cell!r} is not a plain, finite number"
        if isinstance(cell, str) and pl.Series([cell]).str.contains(NUMBER)[0]:
            fault += " here, where other cells use another decimal mark"
        raise InputError(
            f"{path}, row {first_line + filled.arg_true()[row]}, column {roles.names[column]!r}: "
            f"{fault}. Mend it, or leave the column out with --ignore."
        )
    return rows, X


def has_decimal_commas(path: Path, cells: pl.Series, delimiter: str, *, sure: bool) -> bool:
    """Whether commas are decimal marks. Where they may group thousands, refuse if `sure`."""
    commas = cells.filter(cells.str.contains(_COMMA))
    if commas.is_empty() or cells.str.contains(r"^[+-]?\d*\.\d").sum() > len(commas):
        return False
    if delimiter == ";" or not commas.str.contains(_THOUSANDS).all():
        return True
    if sure:
        raise InputError(
            f"{path}: in numbers such as {commas[0]!r}, the comma may be a decimal mark or may "
            "group thousands. Save them with a decimal point and no grouping."
        )
    return False


def text_column(frame: pl.DataFrame, column: int | None, *, unescape: bool = False) -> Array | None:
    """The IDs or labels in `column`, if there is one."""
    if column is None:
        return None
    text = pl.nth(column).cast(pl.String).str.strip_chars().replace("", None)
    return frame.select(restore(text) if unescape else text).to_series().to_numpy()
