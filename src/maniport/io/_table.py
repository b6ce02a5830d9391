"""What reading a file takes, and what it gives."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp

from maniport._types import Array, Matrix
from maniport.columns.cells import text_of
from maniport.columns.schema import Choices, Schema
from maniport.io._text import restore
from maniport.numerics.rows import dense


@dataclass(frozen=True)
class Table:
    """A data set that was read from a file or folder.

    Attributes
    ----------
    path : Path
    X : ndarray, sparse matrix or Polars frame of shape (n_rows, n_features)
        A frame only if some features are categories. A blank among numbers is NaN.
    given_ids : ndarray of str, or None
        The file's own row IDs, as typed. `ids` has row numbers where there are none.
    labels : ndarray of object, or None
        Text as typed, with None for an empty cell.
    schema : Schema
    left_out : list of (str, str)
        The columns, rows or files that were passed over, and why. `ignored` has them as text.
    others : dict of str to polars.Series
        The columns that are not features, such as free text.
    notes : list of str
        What else was done to the file, such as interpolating.
    first_row : int
        Where these rows start, if they are a batch of a larger file.
    """

    path: Path
    X: Matrix
    given_ids: Array | None
    labels: Array | None
    schema: Schema
    left_out: list[tuple[str, str]] = field(default_factory=list)
    others: dict[str, pl.Series] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    first_row: int = 0

    @property
    def ids(self) -> Array:
        """Each row's ID as text: the file's own, or else its number from 0."""
        if self.given_ids is not None:
            return self.given_ids
        return np.arange(self.first_row, self.first_row + self.X.shape[0]).astype(str)

    @property
    def ignored(self) -> list[str]:
        """What was left out, each with the reason and any option that keeps it."""
        return [f"{name} ({reason})" for name, reason in self.left_out]

    @property
    def reasons(self) -> dict[str, list[str]]:
        """What was left out, grouped by the reason."""
        groups: dict[str, list[str]] = {}
        for name, reason in self.left_out:
            groups.setdefault(reason, []).append(name)
        return groups

    @property
    def n_blanks(self) -> int:
        """How many values of `X` are missing. Those of a Dask array are not counted."""
        if self.schema.levels:
            return sum(self.X.fill_nan(None).null_count().row(0))
        values = self.X.data if sp.issparse(self.X) else self.X
        return int(np.isnan(values).sum()) if isinstance(values, np.ndarray) else 0

    @property
    def columns(self) -> list[str]:
        """The names of all the file's columns or arrays."""
        names = [*self.others, *(self.schema.feature_names or ()), *dict(self.left_out)]
        return list(dict.fromkeys(names))

    def column(self, name: str) -> Array | None:
        """Any column as text, with None for an empty cell, if there is one of this name."""
        if name in self.others:
            return restore(self.others[name]).to_numpy()
        if name not in (names := self.schema.feature_names or []):
            return None
        j = names.index(name)
        values = self.X[:, j] if self.schema.levels else np.asarray(dense(self.X[:, [j]]))[:, 0]
        return text_of(pl.Series(values)).to_numpy()

    def id_of(self, row: int) -> str:
        """One row's ID."""
        return str(self.first_row + row if self.given_ids is None else self.given_ids[row])


@dataclass(frozen=True)
class Options(Choices):
    """The arguments of `maniport.read`, and the part of the file that ``path:key`` names."""

    header: bool | None = None
    encoding: str | None = None
    delimiter: str | None = None
    transpose: bool = False
    key: str | None = None
    n_labels: int | None = None
    batch_size: int | None = None
    lazy: bool = False

    def batches(self, n_rows: int, width: int) -> list[slice]:
        """The rows of each batch, where a row takes `width` numbers."""
        step = max(1, self.batch_size // max(width, 1) if self.batch_size else n_rows)
        return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
