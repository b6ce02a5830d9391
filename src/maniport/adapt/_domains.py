"""The one form that both ways of giving domains lead to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import joblib
import numpy as np

from maniport._arrays import is_lazy, to_host
from maniport._checks import check_rows, column_names, match_columns
from maniport._errors import InputError
from maniport._types import Array, Matrix
from maniport.adapt._labels import (
    LabelUse,
    encode_labels,
    known_labels,
    label_column,
    refuse_table_as_labels,
)
from maniport.columns.frames import Columns
from maniport.numerics.rows import stack_rows


@dataclass(frozen=True)
class Given:
    """The positions of a target's labelled rows, and their labels."""

    rows: Array
    labels: Array


@dataclass(frozen=True)
class Domains:
    """Validated rows by domain id: 0 and up for sources, below 0 for targets.

    Only sources have `labels`, as indices into `classes`, so no step can read a target's.
    What was `given` on purpose, through ``y_target``, is kept apart.
    """

    sources: dict[int, Matrix]
    targets: dict[int, Matrix]
    labels: dict[int, Array]
    classes: Array
    columns: Columns
    #: Whether the first source's column names were given as text.
    worded: bool = False
    given: dict[int, Given] = field(default_factory=dict)

    @property
    def rows(self) -> dict[int, Matrix]:
        """The sources, and then the targets."""
        return self.sources | self.targets

    @property
    def n_features(self) -> int:
        return next(iter(self.sources.values())).shape[1]

    @property
    def main_source(self) -> int:
        """The id of the largest source."""
        return max(self.sources, key=lambda d: self.sources[d].shape[0])

    def equals(self, other: "Domains") -> bool:
        """Whether both hold the same rows in memory, with the same source labels."""
        own, theirs = ([d.rows, d.labels, d.classes, d.columns] for d in (self, other))
        return joblib.hash(own) == joblib.hash(theirs)

    def fetched(self) -> "Domains":
        """These domains in memory."""
        names = {d: "the source" if d >= 0 else "the target" for d in self.rows}
        lazy = {d: check_rows(names[d], X) for d, X in self.rows.items() if is_lazy(X)}
        return self.with_rows(self.rows | lazy)

    def selected(self, chosen: Mapping[int, Array | slice]) -> "Domains":
        """These domains, each cut to its `chosen` rows."""
        rows = {d: X[chosen[d]] for d, X in self.rows.items()}
        labels = {d: y[chosen[d]] for d, y in self.labels.items()}
        return replace(self.with_rows(rows), labels=labels)

    def with_rows(self, rows: dict[int, Matrix]) -> "Domains":
        """The same domains and labels, with other features."""
        sources, targets = ({d: rows[d] for d in ids} for ids in (self.sources, self.targets))
        return replace(self, sources=sources, targets=targets)

    def source_rows(self) -> Matrix:
        return stack_rows(list(self.sources.values()))

    def source_labels(self) -> Array:
        return np.concatenate(list(self.labels.values()))

    def target_rows(self) -> Matrix:
        """All targets pooled. Where there is none, the source stands in for it."""
        return stack_rows(list((self.targets or self.sources).values()))


def from_stacked(
    X: Any, y: Any, sample_domain: Any, labels: LabelUse, mixed: bool = False
) -> Domains:
    """Domains from skada's convention: one `X`, and a domain id for each row.

    With `mixed`, blanks and categories are allowed.
    """
    refuse_table_as_labels("y", y)
    columns, (rows,) = _read({"X": X}, {}, mixed)
    parts = split_by_domain(sample_domain, rows.shape[0], default=0)
    places = {domain: where for domain, where in parts.items() if domain >= 0}
    if not places:
        raise InputError("sample_domain marks no source rows; give those an id of 0 or more.")
    named = {}
    if labels != "unused" and (y is not None or labels == "classes"):
        column = label_column("y", y, rows.shape[0])
        numbers = np.arange(len(column))
        named = {d: known_labels("y", column[at], numbers[at]) for d, at in places.items()}
    sources = {domain: rows[where] for domain, where in places.items()}
    targets = {domain: rows[where] for domain, where in parts.items() if domain < 0}
    return Domains(sources, targets, *encode_labels(named, sources, labels), columns, _is_worded(X))


def from_separate(
    X_source: Any, y_source: Any, X_target: Any, labels: LabelUse, mixed: bool = False
) -> Domains:
    """Domains from arrays, or lists of them. Sources get ids 0, 1, ..., and targets -1, -2, ..."""
    tables = _as_list("X_source", X_source)
    others = [] if X_target is None else _as_list("X_target", X_target)
    columns, read = _read(dict(tables), dict(others), mixed)
    sources = dict(enumerate(read[: len(tables)]))
    targets = {-1 - i: rows for i, rows in enumerate(read[len(tables) :])}
    width = sources[0].shape[1]
    for (name, _), rows in zip(tables + others, (sources | targets).values(), strict=True):
        if rows.shape[1] != width:
            raise InputError(
                f"{name} has {rows.shape[1]} features, but {tables[0][0]} has {width}. Adapting "
                "needs the same features; to join different ones, use ManifoldAligner."
            )
    named = {}
    if labels != "unused" and (y_source is not None or labels == "classes"):
        given = y_source if is_list_of_tables(X_source) else [y_source]
        if given is None or len(given) != len(tables):
            raise InputError(f"y_source must be a list of {len(tables)}: labels for each source.")
        for i, y in enumerate(given):
            name = tables[i][0].replace("X", "y")
            column = label_column(name, y, sources[i].shape[0])
            named[i] = known_labels(name, column, np.arange(len(column)))
    worded = _is_worded(tables[0][1])
    return Domains(sources, targets, *encode_labels(named, sources, labels), columns, worded)


def split_by_domain(sample_domain: Any, n_rows: int, default: int) -> dict[int, slice | Array]:
    """Where each domain's rows are: a slice if they are together, which spares a copy."""
    if sample_domain is None:
        return {default: slice(None)}
    ids = np.asarray(to_host(sample_domain))
    if ids.shape not in ((), (n_rows,)):
        raise InputError(f"sample_domain needs one id for each of {n_rows} rows, not {ids.shape}.")
    if ids.dtype.kind not in "iuf" or not np.all(np.isfinite(ids) & (ids == np.floor(ids))):
        raise InputError(
            "sample_domain must be integers: 0 and up for sources, below 0 for targets."
        )
    parts: dict[int, slice | Array] = {}
    for domain in sorted(np.unique(ids), key=abs):
        at = np.flatnonzero(np.broadcast_to(ids == domain, n_rows))
        parts[int(domain)] = slice(at[0], at[-1] + 1) if at[-1] - at[0] < len(at) else at
    return parts


def _is_worded(X: Any) -> bool:
    names = column_names(X)
    return names is not None and names == list(X.columns)


def is_list_of_tables(value: Any) -> bool:
    if not isinstance(value, list | tuple) or not value:
        return False
    return len(value[0].shape if hasattr(value[0], "shape") else np.shape(value[0])) == 2


def _as_list(name: str, value: Any) -> list[tuple[str, Any]]:
    if is_list_of_tables(value):
        return [(f"{name}[{i}]", table) for i, table in enumerate(value)]
    return [(name, value)]


def _read(
    sources: dict[str, Any], targets: dict[str, Any], mixed: bool
) -> tuple[Columns, list[Matrix]]:
    """The source's columns, and every table's rows in them."""
    tables, names = sources | targets, column_names(next(iter(sources.values())))
    if mixed:
        columns = Columns.learn(sources)
        return columns, [columns.encode(name, X, lazy=True) for name, X in tables.items()]
    rows = [check_rows(own, match_columns(own, X, names), lazy=True) for own, X in tables.items()]
    return Columns(rows[0].shape[1], names, {}), rows
