"""Which rows are samples: not the empty ones, nor the totals and notes that spreadsheets add."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from maniport._types import Array
from maniport.columns.cells import Sheet, is_number, text_of

_SUMMARY = (
    r"(?i)^((grand|sub|column|group)[ -]?)?(totals?|summe?|means?|averages?|avg|overall|median|"
    r"gesamt|mittelwert|sd|sem|std?\.? ?dev|std|standard deviation|all (samples|rows))"
    r"( all| of .*| ?(±|\+/?-) ?[a-z]+)?[ .:,]*(\(.*\)|n ?= ?\d+)?:?$"
)
#: A group's summary, such as "Mean ctl", may stand anywhere among IDs.
_OF_GROUP = r"(?i)^(mean|average|avg|sub-?total)[ :]+\S"
#: These are also names, so they count only beside the above.
_is_statistic = re.compile(
    r"(?i)min(imum)?|max(imum)?|n|count|se|cv|var(iance)?|range|all"
).fullmatch


def samples_of(sheet: Sheet, keep: tuple[str, ...]) -> Sheet:
    """The sheet without the other rows, which it lists unless they are empty."""
    is_sample, left_out = _are_filled(sheet.columns), list(sheet.left_out)
    places = range(len(sheet.columns))
    for i in (i for i in (*places[:3], *places[3:][-2:]) if sheet.columns[i].dtype == pl.String):
        column = sheet.columns[i]
        text, rows = text_of(column), np.flatnonzero(is_sample).tolist()
        notes = [row for row in _notes(sheet, column, rows) if not i or " " in column[row]]
        found = dict.fromkeys(notes, "a note")
        found |= dict.fromkeys(
            _summaries(text, rows[: len(rows) - len(notes)]), "a summary of rows"
        )
        found |= dict.fromkeys(_headers(sheet, i), "the header again")
        for row, reason in sorted(found.items()):
            if is_sample[row] and text[row] not in keep:
                is_sample[row] = False
                left_out.append((text[row], f"{reason}; --keep keeps it"))
    if _is_total(sheet, is_sample):
        row = np.flatnonzero(is_sample)[-1]
        if not any(own[int(row)] in keep for own in sheet.columns):
            is_sample[row] = False
            left_out.append((f"row {sheet.lines[row]}", "the sum of the rows above"))
    if is_sample.all():
        return sheet
    mask = pl.Series(is_sample)
    columns = [column.filter(mask) for column in sheet.columns]
    return replace(sheet, columns=columns, lines=sheet.lines[is_sample], left_out=left_out)


def _are_filled(columns: list[pl.Series]) -> Array:
    filled = np.zeros(len(columns[0]), bool)
    for column in columns:
        filled |= (
            (text_of(column) if column.dtype == pl.String else column).is_not_null().to_numpy()
        )
        if filled.all():
            break
    return filled


def _headers(sheet: Sheet, i: int) -> list[int]:
    """Where files were joined end to end, the rows that repeat the header."""

    def repeats(row: int, name: str, column: pl.Series) -> bool:
        if isinstance(cell := column[row], float) and is_number(name):
            return cell == float(name.replace(",", "."))
        return cell == name

    rows = (sheet.columns[i] == sheet.names[i]).arg_true().to_list() if sheet.named else []
    cells = list(zip(sheet.names, sheet.columns, strict=True))[-10:]
    return [row for row in rows if all(repeats(row, name, column) for name, column in cells)]


def _notes(sheet: Sheet, column: pl.Series, rows: list[int]) -> list[int]:
    """The last rows, while they are all but empty, and this column's cell is unlike the first."""
    others, notes = [own for own in sheet.columns if own is not column], []
    shapes = {shape_of(column[row]) for row in rows[: min(200, (len(rows) + 1) // 2)]}
    # Below a gap, an instrument may write a name and its value.
    is_apart = (np.diff(sheet.lines[rows[-20:]]) > 1).any() and len(others) > 2
    for row in rows[:0:-1] if others else ():
        filled = list(islice((own for own in others if own[row] not in (None, "")), 2))
        if not column[row] or shape_of(column[row]) in shapes or len(filled) > is_apart:
            break
        notes.append(row)
    return notes


def shape_of(cell: str | None) -> str:
    """What IDs of one kind share: ``s12`` and ``ctl7`` both give ``a0``."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", (cell or "").strip()))


def _is_total(sheet: Sheet, is_sample: Array) -> bool:
    """Whether the last row adds up the others, whatever it is called."""
    columns = [own for own in sheet.columns[:20] if own.dtype.is_float()]
    if len(columns) < 2 or is_sample.sum() < 6:
        return False
    values = (np.nan_to_num(own.to_numpy()[is_sample]) for own in columns)
    return all(v[-1] > v[:-1].max() and np.isclose(v[-1], v[:-1].sum(), 1e-3) for v in values)


def _summaries(text: pl.Series, rows: list[int]) -> list[int]:
    """The rows that `text` names as totals or means. A label that repeats is a class, though."""
    if not text.str.contains(f"{_SUMMARY}|{_OF_GROUP}").any():
        return []
    is_named, of_group = (
        text.str.contains(own).fill_null(False).to_numpy() for own in (_SUMMARY, _OF_GROUP)
    )
    is_single, last = text.is_unique().to_numpy(), []
    for row in rows[:0:-1]:
        if not (is_single[row] and (is_named[row] or _is_statistic(text[row] or ""))):
            break
        last.append(row)
    last = last if is_named[last].any() else []
    if text.n_unique() < 0.7 * len(text):
        return last
    # Among IDs, one may also head the table, or close each group.
    last += [row for row in rows if of_group[row]] if of_group.mean() < 0.5 else []
    return last + [row for row in rows if is_named[row] and (row == rows[0] or not is_single[row])]
