"""From typed cells to a table: turn it if need be, keep the samples' rows, and apply the roles."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from maniport._types import Array, Matrix
from maniport.columns.cells import Sheet, text_of
from maniport.columns.names import plain, positions
from maniport.columns.numbers import holds_numbers, is_typed, to_numbers
from maniport.columns.roles import Role, Roles, assign_roles
from maniport.columns.rows import samples_of
from maniport.columns.schema import Schema
from maniport.io._table import Options, Table
from maniport.io._text import category_of, restore

#: Numbers that featureCounts and the like put before the samples' columns.
_OF_GENES = {"chr", "start", "end", "length", "gene length", "entrez gene id"}


def tables_of(sheets: Iterator[Sheet], options: Options) -> Iterator[Table]:
    """A table for each batch of cells. The first decides the roles."""
    if (first := next(sheets, None)) is None:
        return
    sheets, notes, roles = chain([first], sheets), [], None
    if (heading := _turned_by(first, options)) is not None:
        sheets = iter([_transposed(list(sheets), heading)])
        notes = [] if options.transpose else ["Its samples were columns, so it was transposed."]
    for sheet in (samples_of(sheet, options.keep) for sheet in sheets):
        if len(sheet.lines):
            roles = roles or assign_roles(sheet, options)
            yield replace(table_of(sheet, roles, options), notes=notes)


def table_of(sheet: Sheet, roles: Roles, options: Options) -> Table:
    """The features, IDs and labels that `roles` find in these cells."""
    features = roles.of(Role.NUMBER, Role.CATEGORY)
    names = [sheet.names[i] for i in features] if sheet.named else None
    X: Matrix = to_numbers(sheet, roles.of(Role.NUMBER), roles.needed, options.missing)
    texts = {
        j: category_of(sheet.columns[i], options.missing)
        for j, i in enumerate(features)
        if roles.roles[i] == Role.CATEGORY
    }
    id_, ids = _joined(sheet, roles.of(Role.ID))
    label, labels = _joined(sheet, roles.of(Role.LABEL))
    levels = {j: text.drop_nulls().unique().sort().to_list() for j, text in texts.items()}
    schema = Schema(len(features), names, label, id_, levels=levels)
    if texts:
        numbers = iter(X.T)
        columns = {
            name: texts[j].cast(pl.Categorical) if j in texts else next(numbers)
            for j, name in enumerate(schema.names)
        }
        X = pl.DataFrame(columns)
    others, left_out = {}, list(sheet.left_out)
    for i in sorted(set(range(len(sheet.names))).difference(features)):
        name, role = sheet.names[i], roles.roles[i]
        others[name] = sheet.columns[i]
        if role not in (Role.ID, Role.LABEL) and (name or role != Role.EMPTY):
            left_out.append((name or f"column {i + 1}", role.value))
    return Table(Path(sheet.owner), X, ids, labels, schema, left_out, others)


def _joined(sheet: Sheet, places: list[int]) -> tuple[str | None, Array | None]:
    """A column's name and text, or those of a MultiIndex with slashes between its levels."""
    if not places:
        return None, None
    texts = [restore(sheet.columns[i]) for i in places]
    if len(texts) > 1:
        texts = [pl.select(pl.concat_str(texts, separator="/", ignore_nulls=True)).to_series()]
    return "/".join(sheet.names[i] for i in places), texts[0].to_numpy()


def _turned_by(sheet: Sheet, options: Options) -> int | None:
    """If the samples are columns, as the source's features show, the column that names those."""
    asked = 0 if options.transpose else None
    if not (known := options.like and options.like.feature_names) or not sheet.named:
        return asked
    if _n_found(sheet.names, known) > 1:
        return None
    for i, column in enumerate(sheet.columns[:3]):
        cells = [] if is_typed(column) else text_of(column[:100_000]).drop_nulls().to_list()
        if _n_found(cells, known) > max(1, min(len(cells), len(known)) / 2):
            return i
    return asked


def _n_found(names: list[str], wanted: list[str]) -> int:
    return sum(place is not None for place in positions(names, wanted))


def _transposed(sheets: list[Sheet], heading: int) -> Sheet:
    """That column becomes the header, and the header becomes the IDs."""
    sheet = sheets[0]
    frames = [pl.DataFrame({str(i): c for i, c in enumerate(own.columns)}) for own in sheets]
    frame = pl.concat(frames, how="vertical_relaxed").filter(~pl.all_horizontal(pl.all().is_null()))
    # Leading columns of text describe the features, as a gene's symbol and chromosome do.
    numeric = (holds_numbers(text_of(column[:200]).drop_nulls().to_list()) for column in frame)
    samples = (i for i, own in enumerate(numeric) if own and plain(sheet.names[i]) not in _OF_GENES)
    start = max(next(samples, 1), int(sheet.named))
    names = restore(frame[:, heading]).fill_null("").to_list()
    names = names if start else [str(i + 1) for i in range(len(names))]
    columns = frame[:, start:].transpose().get_columns()
    if sheet.named:
        names, columns = ["", *names], [pl.Series(sheet.names[start:]), *columns]
    notes = [(sheet.names[i], "it describes the features") for i in range(start) if i != heading]
    lines, left_out = np.arange(start, frame.width) + 1, sheet.left_out + notes
    return Sheet(sheet.owner, names, columns, lines, bool(start), left_out, (), sheet.decimal_comma)
