"""What ``adapt`` and ``label`` share: labelled sources, a target, and what is known of it."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from maniport._errors import InputError
from maniport.cli._classes import agree_on_labels, classes_of, question_classes, refuse_measurements
from maniport.cli._console import Summary
from maniport.cli._reading import Reading, only_numbers
from maniport.io._features import share_features
from maniport.io._known import read_known
from maniport.io._read import check_columns
from maniport.io._table import Options, Table


@dataclass(frozen=True)
class Task:
    """The sources and then the target, and the files that give labels to some target rows."""

    files: list[str]
    reading: Reading
    known: list[str] = field(default_factory=list)
    shift: str = "auto"
    seed: int = 0

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Task":
        """From a command's parameters, by name."""
        if len(files := list(given["files"])) < 2:
            raise InputError("Give one or more labelled sources, and then the target.")
        known = list(given["known"] or ())
        return cls(files, Reading.of(given), known, str(given["shift"]), given["seed"])

    def paths(self) -> list[Path]:
        """Every file that is read."""
        return self.reading.paths(*self.files, *self.known)

    def command(self, name: str, *more: str | Path) -> str:
        """Another command on the same task, quoted for a shell."""
        files = [f"./{file}" if file.startswith("-") else file for file in self.files]
        words = ["maniport", name, *files, *self.reading.arguments()]
        words += [word for file in self.known for word in ("--known", file)]
        words += ["--shift", self.shift] * (self.shift != "auto")
        words += ["--seed", str(self.seed)] * (self.seed != 0)
        return shlex.join([*words, *map(str, more)])

    def read(self, summary: Summary, method: str = "adaptive") -> list[Table]:
        """The tables, with the features that all have and that the `method` takes."""
        reading = self.reading
        tables = [reading.table(self.files[0], 0)]
        if tables[0].labels is None:
            check_columns(tables, Options(reading.options.label))
        tables += [reading.table(file, i, tables[0]) for i, file in enumerate(self.files[1:], 1)]
        reading.check_used(tables)
        for table in tables[:-1]:
            _check_labelled(table)
        tables = share_features(agree_on_labels(tables), reading.options.keep)
        refuse_measurements(tables[:-1])
        question_classes(tables[:-1])
        if method != "adaptive":
            tables = [only_numbers(table, f"--method {method}") for table in tables]
        for table in tables:
            summary.read(table)
        return tables

    def read_known(self, tables: list[Table]) -> dict[int, str]:
        """The labels that were given on purpose, by the target's row."""
        if not self.known:
            return {}
        return read_known(
            self.known, tables[-1], classes_of(tables[:-1]), self.reading.options.label
        )


def _check_labelled(table: Table) -> None:
    if table.labels is None:
        raise InputError(
            f"{table.path} has no labels. Name their column with --label, give them with "
            "--labels FILE or, for pictures, put each class in a subfolder."
        )
    if None in table.labels:
        row = table.ids[list(table.labels).index(None)]
        raise InputError(f"{table.path}: the row {str(row)!r} has no label. Label it or remove it.")
