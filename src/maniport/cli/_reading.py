"""Reading the commands' inputs."""

from dataclasses import dataclass
from pathlib import Path

from maniport._progress import announce
from maniport.cli._console import Summary
from maniport.io._read import read, split_key
from maniport.io._table import Table
from maniport.io._text import listing, plain


@dataclass(frozen=True)
class Reading:
    """The options that say how tables are read."""

    label: str | None
    label_files: list[str]
    id: str | None
    ignore: list[str]
    header: bool | None
    lazy: bool = False

    def paths(self, *sources: str | None) -> list[Path]:
        """The files behind `sources` and the label files, all of which must exist."""
        return [split_key(source)[0] for source in (*sources, *self.label_files) if source]

    def table(self, source: str, place: int, like: Table | None = None) -> Table:
        """The input at this `place` in the command. It need not have every named column."""
        announce(f"Reading {source}")
        labels = self.label_files[place] if place < len(self.label_files) else None
        return read(
            source,
            label=self.label,
            labels=labels or None,
            id=self.id,
            ignore=self.ignore,
            header=self.header,
            like=like,
            strict=False,
            lazy=self.lazy,
        )

    def check_used(self, tables: list[Table]) -> None:
        """Refuse a column that no input has: a misspelt one would otherwise become a feature."""
        if len(self.label_files) > len(tables):
            raise ValueError(
                f"--labels is given {len(self.label_files)} times, for {len(tables)} inputs."
            )
        columns = list(dict.fromkeys(name for table in tables for name in table.columns))
        known = set(map(plain, columns))
        label = None if self.label_files else self.label
        for option, name in [
            ("--label", label),
            ("--id", self.id),
            *(("--ignore", n) for n in self.ignore),
        ]:
            if name and plain(name) not in known:
                others = (
                    f"The columns are {listing(columns, 12)}."
                    if columns
                    else "Arrays take --labels FILE."
                )
                files = " or ".join(str(table.path) for table in tables)
                raise ValueError(f"{option}: there is no column {name!r} in {files}. {others}")

    def datasets(self, named: dict[str, str], summary: Summary) -> dict[str, Table]:
        """Data sets that each have features of their own."""
        tables = {name: self.table(source, i) for i, (name, source) in enumerate(named.items())}
        self.check_used(list(tables.values()))
        for table in tables.values():
            summary.read(table)
        return tables


def name_datasets(arguments: list[str]) -> dict[str, str]:
    """Each data set's source by its name: the one in ``NAME=PATH``, or else the file's own."""
    named: dict[str, str] = {}
    for argument in arguments:
        name, _, source = argument.partition("=")
        if not source or Path(argument).exists():
            path, key = split_key(source := argument)
            shared = sum(other.startswith(f"{path}:") for other in arguments) > 1
            path = path.absolute().resolve() if path.name in ("", "..") else path
            name = (
                key
                if key and shared
                else path.name
                if path.is_dir()
                else Path(path.name.removesuffix(".gz")).stem
            )
        if plain(name) in map(plain, named) or not name or set(name) & set("/\\:"):
            raise ValueError(
                f"{name!r} cannot name the data set {source}. Give each a name of its own, without "
                f"slashes or colons, as in NAME={source}"
            )
        named[name] = source
    return named
