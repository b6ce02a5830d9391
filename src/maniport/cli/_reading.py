"""Reading the commands' inputs."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from maniport._errors import InputError
from maniport._progress import announce
from maniport.cli._classes import agree_on_labels, question_classes
from maniport.cli._console import Summary
from maniport.io._read import check_columns, read_table
from maniport.io._sources import split_key
from maniport.io._table import Options, Table
from maniport.io._text import plain


@dataclass(frozen=True)
class Reading:
    """How a command reads its tables, and the files of labels that go with them, in order."""

    options: Options
    label_files: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        label: str | None,
        labels: list[str] | None,
        id_: str | None,
        ignore: list[str] | None,
        header: bool | None,
        lazy: bool = False,
    ) -> "Reading":
        return cls(Options(label, id_, tuple(ignore or ()), header, lazy=lazy), labels or [])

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

    def datasets(self, named: dict[str, str], summary: Summary) -> dict[str, Table]:
        """Data sets that each have features of their own."""
        tables = agree_on_labels([self.table(source, i) for i, source in enumerate(named.values())])
        self.check_used(tables)
        question_classes(tables)
        for table in tables:
            summary.read(table)
        return dict(zip(named, tables, strict=True))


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
