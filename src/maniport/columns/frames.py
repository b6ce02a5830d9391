"""Tables as numbers: a blank is NaN, and a category is its position among the column's levels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from maniport._checks import check_rows, column_names, is_missing, match_columns
from maniport._errors import InputError
from maniport._storable import storable
from maniport._types import Array, Matrix

#: What stands for a blank in a column of text, in any case.
_BLANKS = frozenset({"", "na", "n/a", "nan", "null", "?"})
#: A column keeps its commonest levels, so that free text cannot widen the rows without bound.
MOST_LEVELS = 256
#: Text that is mostly numbers, with more different ones than this, is a measurement with a fault.
_MOST_NUMERALS = 20


@storable
@dataclass(frozen=True)
class Columns:
    """The features that an estimator was fitted on.

    Attributes
    ----------
    n_features : int
    names : list of str or None
        Only data frames have names.
    levels : dict
        For the position of each categorical column, its levels as text. Any other value, like a
        blank, becomes NaN.
    """

    n_features: int
    names: list[str] | None
    levels: dict[int, list[str]]

    @classmethod
    def learn(cls, tables: Mapping[str, Any]) -> "Columns":
        """From training tables with the same columns, by name. The first decides their kinds."""
        name, first = next(iter(tables.items()))
        names = column_names(first)
        if names is None:
            shape = (
                first.shape
                if hasattr(first, "shape")
                else check_rows(name, first, blanks=True).shape
            )
            return cls(shape[1] if len(shape) == 2 else 0, None, {})
        frames = [match_columns(own, X, names) for own, X in tables.items()]
        frames = [X for X in frames if len(column_names(X) or ()) == len(names)]
        levels = {
            j: _levels([_column(X, j) for X in frames])
            for j in _not_numeric(first)
            if _is_categorical(name, names[j], _column(first, j))
        }
        return cls(len(names), names, levels)

    @property
    def n_levels(self) -> Array:
        """Each column's number of levels, or -1 if it holds numbers."""
        counts = np.full(self.n_features, -1)
        counts[list(self.levels)] = [len(own) for own in self.levels.values()]
        return counts

    def encode(self, name: str, X: Any, *, lazy: bool = False, device: bool = False) -> Matrix:
        """`X` as floats, a column for each of its own. The options are `check_rows`'s."""
        X = match_columns(name, X, self.names)
        names = column_names(X)
        if self.levels and len(names or ()) != self.n_features:
            raise InputError(
                f"{name} must be a data frame with the columns {(self.names or [])[:10]}, as some "
                "of them hold categories."
            )
        if names is None or not (others := {*_not_numeric(X), *self.levels}):
            return check_rows(name, X, blanks=True, lazy=lazy, device=device)
        rows = np.empty((len(X), len(names)))
        if plain := [j for j in range(len(names)) if j not in others]:
            rows[:, plain] = check_rows(name, _column(X, plain), blanks=True)
        for j in others:
            values, which = _texts(_column(X, j))
            if j in self.levels:
                codes = {level: code for code, level in enumerate(self.levels[j])}
                rows[:, j] = np.array([codes.get(text or "", np.nan) for text in values])[which]
            else:
                rows[:, j] = _numbers(name, names[j], values, which)
        return check_rows(name, rows, blanks=True, names=names)


def _column(X: Any, j: int | list[int]) -> Any:
    return X.iloc[:, j] if hasattr(X, "iloc") else X[:, j]


def _not_numeric(X: Any) -> list[int]:
    """The positions of a pandas or Polars frame's columns that are not typed as numbers."""
    return [j for j, dtype in enumerate(getattr(X, "dtypes", ())) if not _is_numeric(dtype)]


def _is_numeric(dtype: Any) -> bool:
    if hasattr(dtype, "is_numeric"):
        return dtype.is_numeric() or str(dtype) == "Boolean"
    return dtype.kind in "biuf"


def _texts(column: Any) -> tuple[list[str | None], Array]:
    """A column's distinct values as text, with None for blanks, and which each row holds."""
    cells = column.to_list()
    try:
        places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise InputError(f"The column {column.name!r} holds lists or the like. Drop it.") from None
    missing = is_missing(np.fromiter(places, object, len(places)))
    texts = [None if blank else _text(cell) for cell, blank in zip(places, missing, strict=True)]
    return texts, np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))


def _text(cell: Any) -> str:
    """One spelling for 1 and 1.0, which is what pandas makes of 1 beside a blank."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()


def _number(text: str | None) -> float | None:
    """The number that a cell spells, NaN for a blank, or None for a word."""
    if text is None or text.lower() in _BLANKS:
        return np.nan
    try:
        return float({"True": "1", "False": "0"}.get(text, text))
    except ValueError:
        return None


def _numbers(name: str, label: str, texts: list[str | None], which: Array) -> Array:
    numbers = list(map(_number, texts))
    if None in numbers:
        word = numbers.index(None)
        raise InputError(
            f"{name}: the column {label!r} holds numbers, but row {np.argmax(which == word)} "
            f"(counting from 0) is {texts[word]!r}. Make that a number or a blank, or give the "
            "source's column a categorical type."
        )
    return np.array(numbers)[which]


def _is_categorical(name: str, label: str, column: Any) -> bool:
    """Whether a column that is not typed as numbers holds categories."""
    kind = str(column.dtype).lower()
    if kind.startswith(("categor", "enum", "dictionary")):
        return True
    if kind.startswith(("date", "time", "duration", "period")):
        raise InputError(
            f"{name}: the column {label!r} holds dates or times. Drop it, or turn it into numbers."
        )
    numbers = list(map(_number, _texts(column)[0]))
    n_words, n_numerals = numbers.count(None), sum(n is not None and n == n for n in numbers)
    return n_words > 0 and n_numerals <= max(_MOST_NUMERALS, n_words)


def _levels(columns: list[Any]) -> list[str]:
    """The commonest values of a column in several tables. One that occurs once teaches nothing."""
    counts: Counter[str] = Counter()
    for texts, which in map(_texts, columns):
        for text, count in zip(texts, np.bincount(which).tolist(), strict=True):
            if text:
                counts[text] += count
    ranked = sorted((-count, text) for text, count in counts.items() if count > 1)
    return sorted(text for _, text in ranked[:MOST_LEVELS])
