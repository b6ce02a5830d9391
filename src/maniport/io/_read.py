"""The one reader that every command uses."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from maniport._types import Array
from maniport.io import _arrays, _frames, _images
from maniport.io._columns import kind_of
from maniport.io._delimited import open_grid
from maniport.io._table import Options, Schema, Table
from maniport.io._text import composed, plain, positions, restore
from maniport.numerics.rows import dense, stack_rows

Reader = Callable[[Path, Options], Iterator[Table]]

_READERS: dict[str, Reader] = {
    **dict.fromkeys(
        (".csv", ".tsv", ".tab", ".txt", ".gz", ".xlsx", ".xlsm"), _frames.read_delimited
    ),
    **dict.fromkeys((".parquet", ".pq"), _frames.read_parquet),
    **dict.fromkeys((".svmlight", ".svm", ".libsvm", ".dat"), _arrays.read_svmlight),
    ".npy": _arrays.read_npy,
    ".npz": _arrays.read_npz,
    ".mat": _arrays.read_mat,
    ".h5ad": _arrays.read_h5ad,
}
#: About how many numbers a batch holds.
_BATCH = 1 << 23
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}
_LABEL_HEADINGS = {"label", "labels", "class", "classes", "y", "target", "type", "cell type", "x"}


def read(
    path: str | os.PathLike[str],
    *,
    label: str | None = None,
    labels: str | os.PathLike[str] | None = None,
    id: str | None = None,
    ignore: Iterable[str] = (),
    header: bool | None = None,
    like: Table | Schema | None = None,
    strict: bool = True,
    lazy: bool = False,
) -> Table:
    """Read a data set: its features, its row IDs and its labels.

    Parameters
    ----------
    path : str or Path
        CSV or TSV (also gzipped), Parquet, xlsx, npy, npz, mat, svmlight, h5ad, or a folder of
        pictures. ``file:key`` picks a sheet, an array, or an entry of ``obsm``.
    label, id : str, optional
        The columns or arrays that hold the labels and the row IDs. Without a header, columns are
        named "1", "2", ... By default, the IDs are an index column, one called ``id``, or distinct
        text. Neither is ever a feature.
    labels : str or Path, optional
        A file with one label for each row, for data that has no label column.
    ignore : iterable of str
        Columns to leave out. Columns of text are always left out.
    header : bool, optional
        Whether the first row names the columns. By default that is seen from the cells.
    like : Table or Schema, optional
        Read the same features as in that table, by name where both have names.
    strict : bool, default=True
        Whether the columns named in `label`, `id` and `ignore` must exist. With `like` they never
        need to.
    lazy : bool, default=False
        For Parquet: give ``X`` as a Dask array.

    Returns
    -------
    Table
        With ``X``, ``ids``, ``labels``, ``schema`` and ``ignored``.
    """
    given = None if labels is None else _read_labels(Path(labels), label)
    options = Options(
        label,
        id,
        (ignore,) if isinstance(ignore, str) else tuple(ignore),
        header,
        like.schema if isinstance(like, Table) else like,
        strict and given is None,
        n_labels=None if given is None else len(given),
        lazy=lazy,
    )
    first, *others = parts = list(read_batches(path, options, whole=True))
    if others:
        ids, own = ([getattr(part, name) for part in parts] for name in ("given_ids", "labels"))
        joined = [None if column[0] is None else np.concatenate(column) for column in (ids, own)]
        X = stack_rows([part.X for part in parts])
        first = replace(first, X=X, given_ids=joined[0], labels=joined[1])
    if given is not None and len(given) != first.X.shape[0]:
        raise ValueError(
            f"{labels} has {len(given)} labels, but {path} has {first.X.shape[0]} rows."
        )
    _refuse_totals(first)
    found = first.labels if given is None else given
    if found is not None:
        spellings = {name: name and composed(name) for name in set(found)}
        found = np.array(list(map(spellings.get, found)), object)
    return replace(first, labels=found)


def read_batches(
    source: str | os.PathLike[str], options: Options, *, whole: bool = False
) -> Iterator[Table]:
    """A file's rows, in batches of bounded size unless `whole`."""
    path, key = split_key(source)
    reader = _images.read_images if path.is_dir() else _READERS.get(path.suffix.lower())
    if reader is None:
        raise ValueError(f"{path}: maniport reads folders of pictures and {', '.join(_READERS)}.")
    if options.lazy and reader is not _frames.read_parquet:
        raise ValueError(f"{path} is not Parquet, which is what a cluster reads.")
    n_rows = 0
    with blaming(path):
        for table in reader(path, replace(options, key=key, batch_size=None if whole else _BATCH)):
            if options.like and table.X.shape[1] != options.like.n_features:
                raise ValueError(
                    f"{path} has {table.X.shape[1]} features, "
                    f"where {options.like.n_features} are needed."
                )
            if table.X.shape[0]:
                yield replace(table, first_row=n_rows)
            n_rows += table.X.shape[0]
    if not n_rows:
        raise ValueError(f"{path} holds no {'pictures' if path.is_dir() else 'rows'}.")


def split_key(source: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """The file that ``file`` or ``file:key`` names, and the key."""
    if (path := Path(source)).exists():
        return path, None
    name, _, key = str(source).rpartition(":")
    if name and Path(name).is_file():
        return Path(name), key
    raise ValueError(f"{source} does not exist.")


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever a library raises about a damaged file into one line that names the file."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not all in {error.encoding}. Save it as CSV UTF-8.") from None
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, ValueError) and str(path) in str(error):
            raise
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ValueError(f"{path} cannot be read as a {path.suffix} file: {cause}") from error


def _refuse_totals(table: Table) -> None:
    """Spreadsheets often end in a row of sums or means, which is no sample."""
    names = [own[-1] or "" for own in (table.given_ids, table.labels) if own is not None]
    if name := next((name for name in names if plain(name).rstrip(":") in _TOTALS), None):
        X = dense(table.X[:, :10])
        sums = X[:-1].sum(axis=0)
        if any(
            np.isclose(X[-1], sums / n, rtol=0.01).mean() > 0.5 for n in (1, max(len(X) - 1, 1))
        ):
            raise ValueError(
                f"{table.path}: the last row, {name!r}, sums up the others. Remove it."
            )


def _read_labels(source: Path, column: str | None) -> Array:
    """A vector, or the last or the named column of a table."""
    path, sheet = split_key(source)
    with blaming(path):
        if path.suffix.lower() == ".npy":
            return _arrays.as_text(np.load(path))
        grid = open_grid(path, sheet)
        blocks = grid.blocks(grid.lines[0], streaming=False)
        cells = pl.concat([grid.text(block, skip, grid.lines[0]) for block, skip in blocks])
    cells = cells.filter(~pl.all_horizontal(pl.all().is_null()))
    place = positions(grid.head[0], [column])[0] if column else None
    first, *rest = cells.select(restore(pl.nth(-1 if place is None else place))).to_series()
    # A heading is a word that no row repeats: a usual one, or one above numbers or beside IDs.
    lone = first not in rest and kind_of([first or ""]) == "text"
    usual = (
        plain(first or "") in _LABEL_HEADINGS or kind_of([c or "" for c in rest[:200]]) == "number"
    )
    is_heading = place is not None or (lone and (usual or grid.width > 1))
    return np.array(rest if is_heading else [first, *rest], object)
