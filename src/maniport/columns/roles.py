"""The one step that gives each column its role."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import polars as pl

from maniport._errors import InputError
from maniport.columns.cells import Sheet, text_of
from maniport.columns.frames import MOST_LEVELS
from maniport.columns.matching import axis_of
from maniport.columns.names import feature_positions, listing, plain, position, selected
from maniport.columns.numbers import holds_numbers, is_typed
from maniport.columns.schema import Choices

#: What pandas, Dask and R call the index that they write.
_INDEX = re.compile(r"|unnamed: 0(\.\d+)?|index( level \d)?|null dask index|\.\.\.1|row\.names")
_ID = re.compile(r"(.*[ .-])?id|barcode|(sample|subject|patient|cell|user)id")
#: Over distinct whole numbers, these name an ID. Over others they may name a count.
_NUMBERING = re.compile(
    r"(sample|subject|patient|participant|case|record|row|run)[ .]?(n[or]\.?|num(ber)?|#|index)?"
    r"|id (n[or]\.?|num(ber)?|ref)|idx|obs|row ?names?|mrn|pid"
)
#: These name what several rows may share, so their whole numbers need not differ.
_GROUPING = re.compile(
    r"(subject|patient|participant|donor|animal|mouse|plate|well)[ .]?(n[or]\.?|num(ber)?|#)?"
)
#: CellProfiler's bookkeeping, which is known by its ImageNumber or ObjectNumber.
_PROFILER = re.compile(
    r"(.* )?((image|object|table)number|number object number|group (index|length|number))"
    r"|(\w+ )?(parent|filename|pathname|url|md5digest|executiontime|moduleerror) .*"
)
#: Stages, counts that stop at "3+", and chromosomes, if there are no more than this many.
_GRADE, _MOST_GRADES = re.compile(r"\d\d?[a-cA-C+]?|[XY]|MT"), 25
#: These may be anything, so their numbers must count up.
_COUNTING = {"x", "x.1", "n", "no", "no.", "nr", "nr.", "number", "#"}
#: Under any other name, a count from 0 or 1 must run this long. A series of doses may for fewer.
_LONG_COUNT = 30
#: Distinct text that is longer than this is taken for prose, unless its name says otherwise.
_LONGEST_ID = 200
_DAY = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$"
_DATE = (
    r"^(\d{1,4}[-/. ](\d\d?|[A-Z][a-z]{2})[-/. ]\d{1,4}([T ]\d\d?:.*)?|\d\d?:\d\d(:[\d.]+)?"
    r"|(\d\d? )?(Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)[a-z]*( \d\d?,)? (19|20)\d\d"
    r"|(19|20)\d\d-(0\d|1[0-2]))$"
)
_DATE_NAME = re.compile(r"date|datum|fecha|stamp|\b(time|day|dob|when|born)\b|ed( (at|on))?$")
#: From 1954 to 2064 in a spreadsheet's days, and from 2001 in Unix seconds and milliseconds.
_SERIALS = ((20_000, 60_000), (1e9, 3e9), (1e12, 3e12))


class Role(StrEnum):
    """What a column is. For one that is left out, the value says why."""

    ID = "the IDs"
    LABEL = "the labels"
    NUMBER = "a number"
    CATEGORY = "a category"
    TEXT = "free text; --keep makes it a category"
    CONSTANT = "the same text in every row; --keep keeps it"
    KEY = "an ID or row numbers; --keep keeps it"
    DATE = "a date or time; --keep keeps it"
    METADATA = "metadata; --keep keeps it"
    UNSENT = "a category, which a cluster does not take"
    REPEATED = "a repeated name, which the source lacks"
    EMPTY = "empty"
    IGNORED = "as asked"


@dataclass(frozen=True)
class Roles:
    """A role for each column, and the number columns in which a fault matters."""

    roles: list[Role]
    needed: set[int]

    def of(self, *wanted: Role) -> list[int]:
        return [i for i, role in enumerate(self.roles) if role in wanted]


def assign_roles(sheet: Sheet, options: Choices) -> Roles:
    """Options come first, then the source's roles, and then what names and cells suggest."""
    names, like = sheet.names, options.like
    known = (like.feature_names or []) if like and sheet.named else []
    given = {
        i: Role.CATEGORY if like and j in like.levels else Role.NUMBER
        for j, i in enumerate(feature_positions(names, known) if known else ())
        if i is not None
    }
    asked = dict.fromkeys(selected(names, options.ignore), Role.IGNORED)
    id_, label = position(names, options.id), position(names, options.label)
    kept = selected(names, options.keep)
    if any(name.endswith(("ImageNumber", "ObjectNumber")) for name in names):
        own = {i for i, name in enumerate(names) if _PROFILER.fullmatch(plain(name))}
        asked = dict.fromkeys(own - kept - set(given), Role.METADATA) | asked
    roles = [
        asked.get(i) or given.get(i) or _role(sheet, i, i in kept, options)
        for i in range(len(names))
    ]
    unnamed_label = like and not sheet.named and label is not None and roles[label] == Role.NUMBER
    if like and unnamed_label and roles.count(Role.NUMBER) == like.n_features - len(like.levels):
        label = None  # it would leave a feature short
    if label is not None:
        roles[label] = Role.LABEL
    if Role.NUMBER not in roles and not like:  # then counts and days are the data
        for i in (i for i, role in enumerate(roles) if role in (Role.KEY, Role.DATE) and i != id_):
            is_data = is_typed(sheet.columns[i]) and not may_name_rows(names[i])
            roles[i] = Role.NUMBER if is_data and i not in sheet.index else roles[i]
    ids = [i for i in sheet.index if roles[i] == Role.KEY] if id_ is None else [id_]
    for i in ids or _best_id(sheet, roles):
        roles[i] = Role.ID
    if Role.NUMBER not in roles and Role.CATEGORY not in roles:
        raise InputError(
            f"{sheet.owner} has no columns of numbers or categories; its columns are "
            f"{listing(names)}. Name a feature with --keep, or the separator with --delimiter."
        )
    # A column that the source lacks is not used, unless it is a point to interpolate from.
    needed = {i for i, n in enumerate(names) if not known or i in given or axis_of([n]) is not None}
    counts, used = Counter(names), (Role.NUMBER, Role.CATEGORY)
    for i in (i for i, name in enumerate(names) if counts[name] > 1):
        if i == label or (i in needed and roles[i] in used):
            raise InputError(f"{sheet.owner} has several columns named {names[i]!r}; rename them.")
        roles[i] = Role.REPEATED if roles[i] in used else roles[i]
    return Roles(roles, needed)


def _role(sheet: Sheet, i: int, kept: bool, options: Choices) -> Role:
    column, name = sheet.columns[i], plain(sheet.names[i])
    numeric = _is_numeric(column, options.missing)
    if kept:
        return Role.NUMBER if numeric else Role.CATEGORY
    if is_called_id(sheet.names[i]) and text_of(column).is_not_null().any():
        # A "pipe ID" with fractions is an inner diameter.
        is_measured = numeric and text_of(column).str.contains(r"^\d*[.,]\d*[1-9]").any()
        return Role.NUMBER if is_measured and name != "id" else Role.KEY
    if numeric is None:
        return Role.EMPTY
    if i in sheet.index or (is_index(name) and (i < 2 or name)):
        return Role.KEY
    if re.match(r"(image )?metadata[ .]", name):
        return Role.METADATA
    if not numeric:
        return _text_role(column, name)
    return _number_role(column, name) if sheet.named and not name.isdecimal() else Role.NUMBER


def _is_numeric(column: pl.Series, missing: tuple[str, ...]) -> bool | None:
    """None if the column is all blanks."""
    if is_typed(column):
        return column.null_count() < len(column) or None
    text = text_of(column).drop_nulls()
    if not holds_numbers(cells := text.head(200).to_list(), missing):
        cells += text.unique(maintain_order=True).head(2000).to_list()
    is_code = all(map(str.isdigit, cells)) and any(re.match(r"0\d", cell) for cell in cells)  # 007
    values = set(cells).difference(missing, ["NA"])
    are_grades = len(values) <= _MOST_GRADES and all(map(_GRADE.fullmatch, values))
    is_code |= are_grades and not all(map(str.isdigit, values))
    return not is_code and holds_numbers(cells, missing)


def _text_role(column: pl.Series, name: str) -> Role:
    head = (text := text_of(column).drop_nulls()).head(200)
    if column.dtype.is_temporal() or head.str.contains(_DATE).sum() > len(head) / 2:
        return Role.DATE
    if (n_values := text.n_unique()) == 1:
        return Role.CONSTANT
    if _NUMBERING.fullmatch(name) or name in ("name", "file", "filename"):
        return Role.KEY
    if name == "well" and n_values <= len(text) / 2:
        return Role.METADATA
    is_prose = head.str.count_matches(" ").sum() > 4 * len(head)
    return Role.TEXT if is_prose or n_values > min(len(text) / 2, MOST_LEVELS) else Role.CATEGORY


def _number_role(column: pl.Series, name: str) -> Role:
    """Whether numbers count the rows or tell the date. Their ends rule out most columns quickly."""
    first, last = (str(column[row]).removesuffix(".0") for row in (0, -1))
    is_dated, is_numbered, n_rows = _DATE_NAME.search(name), _NUMBERING.fullmatch(name), len(column)
    from_start = (first, last) in [("0", str(n_rows - 1)), ("1", str(n_rows))]
    may_count = (from_start and n_rows >= _LONG_COUNT) or (name in _COUNTING and n_rows >= 5)
    is_grouped = _GROUPING.fullmatch(name)
    if not (is_dated or is_numbered or is_grouped or may_count or re.match(_DAY, first)):
        return Role.NUMBER
    text = text_of(column).drop_nulls()
    values = text.str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    is_serial = is_dated and any(((a < values) & (values < b)).all() for a, b in _SERIALS)
    if text.str.contains(_DAY).all() or (is_serial and len(values)):
        return Role.DATE
    if not text.str.contains(r"^\d+$").all():
        return Role.NUMBER
    if is_grouped and set(values) - {0, 1}:  # 0 and 1 say whether someone is a patient
        return Role.KEY if text.n_unique() == n_rows else Role.METADATA
    is_key = is_numbered or (may_count and (np.diff(values) == 1).all())
    return Role.KEY if is_key and text.n_unique() == n_rows else Role.NUMBER


def _best_id(sheet: Sheet, roles: list[Role]) -> list[int]:
    """The column that best names the rows: distinct, called an ID, and words before numbers."""
    ranks = {}
    for i in (i for i, role in enumerate(roles) if role in (Role.KEY, Role.TEXT)):
        text, name, is_key = text_of(sheet.columns[i]), sheet.names[i], roles[i] == Role.KEY
        share = text.drop_nulls().n_unique() / len(text)
        is_prose = not is_key and text.str.len_chars().gt(_LONGEST_ID).any()
        # Replicates repeat a name, but not so often that under a quarter of the names differ.
        if not is_prose and share >= (0.25 if is_key or i == 0 else 1):
            is_worded = not text.str.contains(r"^\d+$").all()
            ranks[i] = share == 1, is_called_id(name), is_worded, is_index(name) == is_worded
    return [max(ranks, key=ranks.__getitem__)] if ranks else []


def is_called_id(name: str) -> bool:
    return bool(_ID.fullmatch(plain(name)) or re.search("[a-z]{2}I[Dd]$", name))


def is_index(name: str) -> bool:
    return bool(_INDEX.fullmatch(plain(name)))


def may_name_rows(name: str) -> bool:
    """Whether a column's cells should stay as typed, in case they are the IDs."""
    return is_called_id(name) or is_index(name) or bool(_NUMBERING.fullmatch(plain(name)))
