"""Write results whole or not at all, and never over an input."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from maniport._errors import InputError
from maniport.io._text import defuse

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse outputs that would overwrite an input or each other, or that cannot be written."""
    sources, seen = list(inputs), set()
    for path in filter(None, outputs):
        place = path.resolve()
        if any(path.exists() and path.samefile(source) for source in sources):
            raise InputError(f"{path} is also an input. Choose another name for the output.")
        if inside := next(
            (s for s in sources if s.is_dir() and s.resolve() in place.parents), None
        ):
            raise InputError(f"{path} is inside the input folder {inside}. Choose another place.")
        if place in seen:
            raise InputError(f"{path} is named for two outputs.")
        _check_replaceable(path)
        parent = next(folder for folder in place.parents if folder.exists())
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise InputError(
                f"{path} cannot be written: {parent} is not a folder that you may change."
            )
        seen.add(place)


def _check_replaceable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file, so it cannot be an output.")
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"{path} is read-only. Choose another name for the output.")


def separator(path: Path) -> str:
    """The delimiter that an output's name calls for."""
    if path.suffix.lower() not in _SEPARATORS:
        raise InputError(
            f"{path}: results are text or AnnData, so end the name in .csv, .tsv or .h5ad."
        )
    return _SEPARATORS[path.suffix.lower()]


class Staging:
    """Files that are being written under temporary names."""

    def __init__(self) -> None:
        self.drafts: dict[Path, Path] = {}
        self.new_folders: list[Path] = []

    @contextmanager
    def open(self, path: Path) -> Iterator[IO[bytes]]:
        _check_replaceable(path)
        final = path.resolve()
        self.new_folders = [f for f in final.parents if not f.exists()] + self.new_folders
        final.parent.mkdir(parents=True, exist_ok=True)
        draft = self.drafts[final] = final.with_name(f".{final.name[:100]}.{secrets.token_hex(4)}")
        try:
            with draft.open("x+b") as file:
                if final.exists():  # a file that was private stays so
                    draft.chmod(final.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error

    def table(self, path: Path, batches: Iterable[Mapping[str, Any]]) -> None:
        """Write batches of columns as one table."""
        with self.open(path) as file:
            for i, columns in enumerate(batches):
                write_rows(file, columns, separator(path), header=i == 0)


@contextmanager
def staged() -> Iterator[Staging]:
    """Files opened in this block get their names together at its end, or never."""
    staging = Staging()
    try:
        yield staging
        for final, draft in staging.drafts.items():
            draft.replace(final)
    except BaseException:
        for draft in staging.drafts.values():
            draft.unlink(missing_ok=True)
        for folder in staging.new_folders:
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
        raise


def write_rows(
    file: IO[bytes], columns: Mapping[str, Sequence[Any] | Any], delimiter: str, *, header: bool
) -> None:
    """Columns as delimited text, in which no text would run as a formula."""
    frame = pl.DataFrame({name: _series(values) for name, values in columns.items()})
    frame = frame.with_columns(
        defuse(pl.col(name)).alias(name) for name, kind in frame.schema.items() if kind == pl.String
    )
    frame.write_csv(file, separator=delimiter, include_header=header)


def _series(values: Any) -> pl.Series:
    if isinstance(values, np.ndarray) and values.dtype.kind not in "OUS":
        return pl.Series(values)
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
