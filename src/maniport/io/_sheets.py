"""From typed cells to a table: turn it if need be, keep the samples' rows, and apply the roles."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from maniport.columns.names import plain, positions
from maniport.io._numbers import holds_numbers, to_numbers
from maniport.io._roles import Role, Roles, assign_roles
from maniport.io._table import Options, Schema, Sheet, Table
from maniport.io._text import BLANKS, restore, text_of

_SUMMARY = (
    r"(?i)^((grand|sub|column|group)[ -]?)?(totals?|summe?|means?|averages?|avg|overall|median|"
    r"gesamt|mittelwert|sd|sem|std?\.? ?dev|std|standard deviation)( all| of .*)?[ .:]*(\(.*\))?:?$"
)
#: These are also names, so they count only beside the above.
_STATISTIC = re.compile(r"min(imum)?|max(imum)?|n|count|se|cv|var(iance)?|range|all")


def tables_of(sheets: Iterator[Sheet], options: Options) -> Iterator[Table]:
    """A table for each batch of cells. The first decides the roles."""
    if (first := next(sheets, None)) is None:
        return
    batches = [_transposed([first, *sheets])] if _is_turned(first, options) else None
    notes, roles = ["Its samples were columns, so it was transposed."] if batches else [], None
    for sheet in batches or chain([first], sheets):
        if len((sheet := _samples(sheet, options)).lines):
            roles = roles or assign_roles(sheet, options)
            yield replace(table_of(sheet, roles, options), notes=notes)


def table_of(sheet: Sheet, roles: Roles, options: Options) -> Table:
    """The features, IDs and labels that `roles` find in these cells."""
    names, features = sheet.names, roles.of(Role.NUMBER, Role.CATEGORY)
    X, levels = to_numbers(sheet, roles.of(Role.NUMBER), roles.needed, options.missing), {}
    if X.shape[1] < len(features):
        numbers, columns = iter(X.T), {}
        for j, i in enumerate(features):
            name = names[i] if sheet.named else str(j + 1)
            if roles.roles[i] == Role.NUMBER:
                columns[name] = pl.Series(next(numbers))
            else:
                text = restore(sheet.columns[i]).str.normalize("NFC")
                is_blank = text.str.to_lowercase().is_in(BLANKS) | text.is_in(options.missing)
                columns[name] = (text := text.set(is_blank, None)).cast(pl.Categorical)
                levels[j] = text.drop_nulls().unique().sort().to_list()
        X = pl.DataFrame(columns)
    rest = sorted(set(range(len(names))).difference(features))
    ids, labels = (_joined(sheet, roles.of(role)) for role in (Role.ID, Role.LABEL))
    label, id_ = (
        "/".join(names[i] for i in own) if own else None
        for own in map(roles.of, (Role.LABEL, Role.ID))
    )
    left_out = [
        (names[i] or f"column {i + 1}", roles.roles[i].value)
        for i in rest
        if roles.roles[i] not in (Role.ID, Role.LABEL)
        and (names[i] or roles.roles[i] != Role.EMPTY)
    ]
    feature_names = [names[i] for i in features] if sheet.named else None
    schema = Schema(len(features), feature_names, label, id_, levels=levels)
    others = {names[i]: sheet.columns[i] for i in rest}
    return Table(sheet.path, X, ids, labels, schema, sheet.left_out + left_out, others)


def _joined(sheet: Sheet, places: list[int]) -> np.ndarray | None:
    """One column as text, or the levels of a MultiIndex with slashes between."""
    texts = [restore(sheet.columns[i]) for i in places]
    if len(texts) > 1:
        texts = [pl.select(pl.concat_str(texts, separator="/", ignore_nulls=True)).to_series()]
    return texts[0].to_numpy() if texts else None


def _samples(sheet: Sheet, options: Options) -> Sheet:
    """Without empty rows, and without the totals, means and notes that spreadsheets add."""
    is_sample, left_out = np.ones(len(sheet.lines), bool), []
    if all(column.has_nulls() or column.dtype == pl.String for column in sheet.columns):
        is_sample[:] = False
        for column in sheet.columns:
            if not is_sample.all():
                is_sample |= (
                    (text_of(column) if column.dtype == pl.String else column)
                    .is_not_null()
                    .to_numpy()
                )
    texts = [
        text_of(column)
        for column in sheet.columns[:3] + sheet.columns[3:][-2:]
        if column.dtype == pl.String
    ]
    for text in texts:
        if not (is_summary := text.str.contains(_SUMMARY).fill_null(False).to_numpy()).any():
            continue
        # Among IDs, means of groups repeat. Among labels, a word that repeats is a class.
        is_single, are_ids = text.is_unique().to_numpy(), text.n_unique() > 0.7 * len(text)
        rows, tail = np.flatnonzero(is_sample), []
        for row in map(int, rows[:0:-1]):
            if not (
                is_single[row] and (is_summary[row] or _STATISTIC.fullmatch(plain(text[row] or "")))
            ):
                break
            tail.append(row)
        inner = is_summary & (~is_single | (np.arange(len(text)) == rows[0])) & are_ids
        for row in sorted(
            {*(tail if is_summary[tail].any() else ()), *np.flatnonzero(inner).tolist()}
        ):
            if text[row] not in options.keep and is_sample[row]:
                is_sample[row] = False
                left_out.append((text[row], "a row that sums up others; --keep keeps it"))
    if is_sample.all():
        return sheet
    mask = pl.Series(is_sample)
    columns = [column.filter(mask) for column in sheet.columns]
    return replace(
        sheet, columns=columns, lines=sheet.lines[is_sample], left_out=sheet.left_out + left_out
    )


def _is_turned(sheet: Sheet, options: Options) -> bool:
    """Whether the samples are columns: as the source's features show, or else as asked."""
    if not (known := options.like and options.like.feature_names) or not sheet.named:
        return options.transpose
    if sum(i is not None for i in positions(sheet.names, known)) > 1:
        return False
    cells = text_of(sheet.columns[0].head(100_000)).drop_nulls().to_list()
    n_found = sum(i is not None for i in positions(cells, known))
    is_worded = not all(map(str.isdecimal, known))
    return options.transpose or (is_worded and n_found > max(1, min(len(cells), len(known)) / 2))


def _transposed(sheets: list[Sheet]) -> Sheet:
    """The first column becomes the header if it is text, and the header becomes the IDs."""
    sheet = sheets[0]
    frames = [pl.DataFrame({str(i): c for i, c in enumerate(own.columns)}) for own in sheets]
    frame = pl.concat(frames, how="vertical_relaxed").filter(~pl.all_horizontal(pl.all().is_null()))
    first = restore(frame.to_series()).fill_null("").to_list()
    named = sheet.named or not holds_numbers(first)
    names = first if named else [str(i + 1) for i in range(len(first))]
    columns = frame[:, int(named) :].transpose().get_columns()
    if sheet.named:
        names, columns = ["", *names], [pl.Series(sheet.names[1:]), *columns]
    lines = np.arange(named, frame.width) + 1
    return replace(sheet, names=names, columns=columns, lines=lines, named=named, index=())
