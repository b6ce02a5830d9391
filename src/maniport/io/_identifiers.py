"""Columns that say which row is which, and so are no features."""

import re
from itertools import pairwise

from maniport.io._text import plain

#: What pandas and R call the index that they write.
_INDEX = re.compile(r"|unnamed: 0(\.\d+)?|index level 0|index|\.\.\.1|row\.names")
_ID = re.compile(r"(.*[ .-])?id|barcode|(sample|subject|patient|cell|user)id")
#: Over distinct whole numbers, these name an ID. Over others they may name a count.
_NUMBERING = re.compile(r"(sample|subject|patient|case|record|row|run)[ .]?(n[or]\.?|number|#)?")
#: These may be anything, so their numbers must count up.
_COUNTING = {"x", "x.1", "n", "no", "no.", "nr", "nr.", "number", "#"}
_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
#: Under any other name, numbers must count up for this many rows. A series of doses may for fewer.
_LONG_COUNT = 30
#: Replicates repeat a name, but not so often that under this share of the names differ.
_FEWEST_DISTINCT = 0.25


def find_identifiers(
    names: list[str], columns: list[list[str]], kinds: list[str], free: list[int], guess: bool
) -> tuple[int | None, list[int]]:
    """The best of the `free` columns for row IDs, and all that are bookkeeping.

    With `guess`, a column that only counts the rows is bookkeeping whatever its name.
    """
    filled = [i for i in free if kinds[i] != "empty"]
    texts = [i for i in filled if kinds[i] == "text"]
    whole = [i for i in filled if all(map(str.isdecimal, columns[i]))]
    called = [
        i for i in filled if is_called_id(names[i]) and not _is_measured(names[i], columns[i])
    ]
    indices = [i for i in filled if is_index(names[i]) and (i < 2 or _is_unnamed(names[i]))]
    numbering = [i for i in whole if _is_numbering(names[i], columns[i], guess)]
    dates = [i for i in whole if not names[i].isdecimal() and all(map(_DATE.fullmatch, columns[i]))]
    if set(filled) <= {*texts, *called, *indices, *numbering, *dates}:  # then they are the data
        numbering = dates = []

    def distinct(group: list[int]) -> list[int]:
        return [i for i in group if len(set(columns[i])) == len(columns[i])]

    worded = [i for i in indices if i in texts]
    ranked = distinct(called) + worded + distinct(texts) + numbering + indices
    replicated = [i for i in called + [0] * (0 in texts) if is_varied(columns[i])]
    return next(iter(ranked + replicated), None), called + indices + numbering + dates


def is_called_id(name: str) -> bool:
    return bool(_ID.fullmatch(plain(name)) or re.search("[a-z]{2}I[Dd]$", name))


def is_index(name: str) -> bool:
    return bool(_INDEX.fullmatch(plain(name)))


def is_varied(cells: list[str]) -> bool:
    """Whether cells differ often enough to name rows, or their replicates."""
    return len(set(cells)) >= _FEWEST_DISTINCT * len(cells)


def counts_up(cells: list[str]) -> bool:
    numbers = all(map(str.isdecimal, cells))
    return numbers and all(int(after) == int(before) + 1 for before, after in pairwise(cells))


def _is_measured(name: str, cells: list[str]) -> bool:
    """A "pipe ID" with fractions is an inner diameter."""
    return plain(name) != "id" and any(re.fullmatch(r"\d*[.,]\d*[1-9]\d*", cell) for cell in cells)


def _is_unnamed(name: str) -> bool:
    """An index that each round trip through pandas has pushed one place on."""
    return plain(name).startswith("unnamed")


def _is_numbering(name: str, cells: list[str], guess: bool) -> bool:
    if _NUMBERING.fullmatch(plain(name)):
        return len(set(cells)) == len(cells)
    enough = len(cells) >= 5 if plain(name) in _COUNTING else guess and len(cells) >= _LONG_COUNT
    return enough and counts_up(cells)
