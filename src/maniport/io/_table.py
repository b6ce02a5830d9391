"""What reading a file gives, and what is needed to read another file the same way."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from maniport._storable import storable
from maniport._types import Array, Matrix


@storable
@dataclass(frozen=True)
class Schema:
    """How a file was read. Another file that is read `like` it yields the same features.

    Attributes
    ----------
    n_features : int
    feature_names : list of str or None
    label, id : str or None
        The columns that held the labels and the row IDs.
    image : tuple or None
        For pictures, the side in pixels and the mode ("L" or "RGB") that they were brought to.
    """

    n_features: int
    feature_names: list[str] | None = None
    label: str | None = None
    id: str | None = None
    image: tuple[int, str] | None = None


@dataclass(frozen=True)
class Table:
    """A data set that was read from a file or folder.

    Attributes
    ----------
    path : Path
    X : ndarray or sparse matrix of shape (n_rows, n_features)
    given_ids : ndarray of str, or None
        The file's own row IDs, as typed. `ids` has row numbers where there are none.
    labels : ndarray of object, or None
        Text as typed, with None for an empty cell.
    schema : Schema
    ignored : list of str
        The columns, lines or files that were passed over, each with the reason.
    columns : list of str
        The names of all the file's columns or arrays.
    first_row : int
        Where these rows start, if they are a batch of a larger file.
    """

    path: Path
    X: Matrix
    given_ids: Array | None
    labels: Array | None
    schema: Schema
    ignored: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    first_row: int = 0

    @property
    def ids(self) -> Array:
        """Each row's ID as text: the file's own, or else its number from 0."""
        if self.given_ids is not None:
            return self.given_ids
        return np.arange(self.first_row, self.first_row + self.X.shape[0]).astype(str)

    def id_of(self, row: int) -> str:
        """One row's ID."""
        return str(self.first_row + row if self.given_ids is None else self.given_ids[row])


@dataclass(frozen=True)
class Options:
    """The arguments of `maniport.read`, and the part of the file that ``path:key`` names."""

    label: str | None = None
    id: str | None = None
    ignore: tuple[str, ...] = ()
    header: bool | None = None
    like: Schema | None = None
    key: str | None = None
    n_labels: int | None = None
    batch_size: int | None = None
    lazy: bool = False

    def batches(self, n_rows: int, width: int) -> list[slice]:
        """The rows of each batch, where a row takes `width` numbers."""
        step = max(1, self.batch_size // max(width, 1) if self.batch_size else n_rows)
        return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
