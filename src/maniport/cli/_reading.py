"""Reading the commands' inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from maniport._errors import InputError
from maniport._progress import announce
from maniport._types import Array, Matrix
from maniport.cli._classes import agree_on_labels, question_classes
from maniport.cli._console import Summary
from maniport.columns.names import plain, position, positions, selected
from maniport.io._features import without
from maniport.io._read import check_columns, read_table
from maniport.io._sources import split_key
from maniport.io._table import Options, Table


@dataclass(frozen=True)
class Reading:
    """How a command reads its tables, and the files of labels that go with them, in order."""

    options: Options
    label_files: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Reading":
        """From a command's parameters, by name."""
        names = ("label", "header", "encoding", "delimiter", "transpose")
        values: dict[str, Any] = {name: given.get(name) for name in names}
        values |= {name: tuple(given[name] or ()) for name in ("ignore", "keep", "missing")}
        options = Options(id=given["id_"], lazy=bool(given.get("scheduler")), **values)
        return cls(options, list(given.get("labels") or ()))

    def arguments(self) -> list[str]:
        """The options with which another command reads the same way."""
        own, words = self.options, []
        values = {name: [getattr(own, name)] for name in ("label", "id", "encoding", "delimiter")}
        values |= {name: getattr(own, name) for name in ("ignore", "keep", "missing")}
        for name, given in (values | {"labels": self.label_files}).items():
            for value in given:
                words += [] if value is None else [f"--{name}", value]
        flags = {"--header": own.header, "--no-header": own.header is False}
        return words + [flag for flag, on in (flags | {"--transpose": own.transpose}).items() if on]

    def paths(self, *sources: str | None) -> list[Path]:
        """The files behind `sources` and the label files, all of which must exist."""
        return [split_key(source)[0] for source in (*sources, *self.label_files) if source]

    def table(self, source: str, place: int, like: Table | None = None) -> Table:
        """The input at this `place` in the command. It need not have every named column."""
        announce(f"Reading {source}")
        labels = self.label_files[place] if place < len(self.label_files) else None
        options = replace(self.options, like=like.schema if like else None)
        return read_table(source, options, labels or None)

    def check_used(self, tables: list[Table]) -> None:
        """Refuse options that apply to none of the inputs."""
        if len(self.label_files) > len(tables):
            raise InputError(
                f"--labels is given {len(self.label_files)} times, for {len(tables)} inputs."
            )
        label = None if self.label_files else self.options.label
        check_columns(tables, replace(self.options, label=label))

    def datasets(
        self, named: dict[str, str], summary: Summary, method: str | None = None
    ) -> dict[str, Table]:
        """Data sets that each have features of their own. A paper's `method` takes only numbers."""
        tables = agree_on_labels([self.table(source, i) for i, source in enumerate(named.values())])
        self.check_used(tables)
        question_classes(tables)
        tables = [without(table, self._lone_categories(table, tables)) for table in tables]
        tables = [only_numbers(table, method) for table in tables] if method else tables
        for table in tables:
            summary.read(table)
        return dict(zip(named, tables, strict=True))

    def _lone_categories(self, table: Table, tables: list[Table]) -> dict[int, str]:
        """Text is a category only if every input has the column, with some of the same values."""
        names, reasons = table.schema.names, {}
        kept = selected(names, self.options.keep)
        for (j, levels), other in product(table.schema.levels.items(), tables):
            place = position(other.schema.names, names[j])
            theirs = other.schema.levels.get(-1 if place is None else place, [])
            if j not in kept and set(positions(levels, theirs)) <= {None}:
                reasons[j] = f"text that {other.path.name} does not share; --keep keeps it"
        return reasons


def only_numbers(table: Table, method: str) -> Table:
    """The table for a method that takes neither categories nor blanks."""
    table = without(
        table, dict.fromkeys(table.schema.levels, f"text, which {method} does not take")
    )
    if table.n_blanks:
        row, column = (own[0] for own in _blanks(table.X))
        name = table.schema.names[column]
        raise InputError(
            f"{table.path}: the row {table.id_of(row)!r} has no value for {name!r}, "
            f"and {method} takes no blanks. Fill them in, or use the default method."
        )
    return table


def _blanks(X: Matrix) -> tuple[Array, ...]:
    """The rows and the columns of the blanks."""
    if not sp.issparse(X):
        return np.nonzero(np.isnan(X))
    return tuple(own[np.isnan(X.data)] for own in X.tocoo().coords)


def name_datasets(arguments: list[str]) -> dict[str, str]:
    """Each data set's source by its name: the one in ``NAME=PATH``, or else the file's own."""
    named: dict[str, str] = {}
    for argument in arguments:
        name, _, source = argument.partition("=")
        if not source or Path(argument).exists():
            name, source = _own_name(argument, arguments), argument
        if plain(name) in map(plain, named) or not name or set(name) & set("/\\:"):
            raise InputError(
                f"{name!r} cannot name the data set {source}. Give each a name of its own, without "
                f"slashes or colons, as in NAME={source}"
            )
        named[name] = source
    return named


def _own_name(source: str, sources: list[str]) -> str:
    """A folder's or a file's name, or the key if several data sets share the file."""
    path, key = split_key(source)
    if key and sum(other.startswith(f"{path}:") for other in sources) > 1:
        return key
    if path.is_dir():
        return path.resolve().name if path.name in ("", "..") else path.name
    return Path(path.name.removesuffix(".gz")).stem
