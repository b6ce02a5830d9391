"""Decide which columns of a table are its features, its row IDs and its labels."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from maniport._errors import InputError
from maniport.io._identifiers import find_identifiers, is_called_id
from maniport.io._table import Options, Schema
from maniport.io._text import UNKNOWN, is_number, listing, plain, positions

#: Over a column of text, these show that a row of numbers is a header, such as wavelengths.
_TEXT_HEADINGS = {"sample", "name", "label", "class", "cell", "file", "subject"}
#: What stands in for a number that is unknown, or below what a laboratory can detect.
_MISSING = UNKNOWN | {"", "none", "-", "?", "inf", "-inf", "nd", "n.d.", "bdl", "<lod", "<loq"}


@dataclass(frozen=True)
class Roles:
    """Positions among `names`."""

    names: list[str]
    features: list[int]
    id: int | None
    label: int | None
    ignored: list[str]
    schema: Schema


def kind_of(cells: list[str]) -> str:
    """Whether a column holds a "number" or "text" in most of these cells, or is "empty"."""
    filled = [cell for cell in cells if cell.casefold() not in _MISSING]
    if not filled:
        return "number" if any(cells) else "empty"
    if all(map(str.isdigit, filled)) and any(len(c) > 1 and c[0] == "0" for c in filled):
        return "text"  # codes such as 007
    numbers = sum(is_number(c) or _looks_like_a_quantity(c) for c in filled)
    return "number" if 2 * numbers >= len(filled) else "text"


def _looks_like_a_quantity(cell: str) -> bool:
    """Such a column is a feature, to be read or refused, and must not pass for text."""
    quantity = r"[(<>$€£−+-]*\s?\d{1,3}([,.'\s]?\d{3})*([.,]\d+)?\s?[%€)-]?"  # noqa: RUF001
    return cell.casefold() in ("true", "false") or bool(re.fullmatch(quantity, cell))


def has_header(path: Path, first: list[str], kinds: list[str], options: Options) -> bool:
    """Whether the first row names the columns, whose other cells are of these `kinds`."""
    if options.header is not None:
        return options.header
    aside = {options.label, options.id, *options.ignore}  # by position, these may hold anything
    cells = enumerate(zip(first, kinds, strict=True), 1)
    over_numbers = [cell for i, (cell, kind) in cells if kind == "number" and str(i) not in aside]
    words = [cell for cell in over_numbers if kind_of([cell]) == "text" and not cell.isdigit()]
    named = {plain(n) for n in aside if n and not n.isdigit()}
    headings = {plain(cell) for cell in first}
    known = options.like and options.like.feature_names
    counting = [[str(i + start) for i in range(len(over_numbers))] for start in (0, 1)]
    if (
        2 * len(words) >= len(over_numbers)
        or not first[0]
        or headings & (named | _TEXT_HEADINGS)
        or any(map(is_called_id, first))
        or (known and headings >= set(map(plain, known)))
        or (len(over_numbers) > 3 and over_numbers in counting)
        or over_numbers == counting[0] != ["0"]
    ):
        return True
    if words:
        raise InputError(
            f"{path}: the first row has both numbers and words, such as {words[0]!r}, above "
            "columns of numbers. If it is a header, say so with --header; otherwise mend that cell."
        )
    return False


def assign_roles(
    path: Path,
    names: list[str],
    named: bool,
    columns: list[list[str]],
    kinds: list[str],
    options: Options,
) -> Roles:
    """Roles from the columns' names and first cells. Without a header, `named` is False."""
    like = options.like
    asked = [options.id, options.label, *options.ignore]
    id_, label, *skipped = (positions(names, [name])[0] if name else None for name in asked)
    if label is not None and like and not named and kinds.count("number") == like.n_features:
        label = label if kinds[label] != "number" else None  # it would leave a feature short
    known = like.feature_names if like and named else None
    wanted = find_features(path, names, known) if known else []
    free = [i for i in range(len(names)) if i not in {id_, label, *skipped}]
    unknown = sorted(set(free).difference(wanted))
    best, keys = find_identifiers(names, columns, kinds, unknown, guess=named and id_ is None)
    id_ = best if id_ is None else id_
    features = wanted or [i for i in free if kinds[i] == "number" and i not in keys]
    if not features:
        raise InputError(
            f"{path} has no columns of numbers; its columns are {listing(names)}. They must be "
            "separated by commas, semicolons or tabs."
        )
    counts = Counter(names)
    if repeated := [names[i] for i in (*features, label) if i is not None and counts[names[i]] > 1]:
        raise InputError(f"{path} has several columns named {repeated[0]!r}; rename them.")

    used = {*features, id_, label}
    reasons = {i: "not a known feature" for i in free if kinds[i] == "number"}
    reasons |= dict.fromkeys(keys, "an ID or a date")
    reasons |= {i: "as asked" for i in skipped if i is not None}
    ignored = [
        f"{names[i] or f'column {i + 1}'} ({reasons.get(i, kind)})"
        for i, kind in enumerate(kinds)
        if i not in used and (names[i] or kind != "empty")
    ]
    label_name, id_name = (None if i is None else names[i] for i in (label, id_))
    schema = Schema(
        len(features), [names[i] for i in features] if named else None, label_name, id_name
    )
    return Roles(names, features, id_, label, ignored, schema)


def find_features(path: Path, names: list[str], wanted: list[str]) -> list[int]:
    """Where each of the `wanted` features is among `names`."""
    places = positions(names, wanted)
    if missing := [name for name, i in zip(wanted, places, strict=True) if i is None]:
        raise InputError(f"{path} lacks the feature columns {listing(missing)}.")
    return [i for i in places if i is not None]
