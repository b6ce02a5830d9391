"""Where each data set lies among the stacked rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from maniport._errors import InputError
from maniport._storable import storable
from maniport._types import Array, Matrix


@storable
@dataclass(frozen=True)
class Layout:
    """The data sets' names, and where each starts among the stacked rows; `bounds` ends with n."""

    names: list[Hashable]
    bounds: Array

    @classmethod
    def of(cls, sets: Mapping[Any, Matrix]) -> "Layout":
        return cls(list(sets), np.cumsum([0] + [X.shape[0] for X in sets.values()]))

    @property
    def n_rows(self) -> int:
        return int(self.bounds[-1])

    @property
    def sizes(self) -> list[int]:
        return np.diff(self.bounds).tolist()

    def index(self, dataset: Any) -> int:
        """The position of a data set, given by name or by position."""
        if isinstance(dataset, Hashable) and dataset in self.names:
            return self.names.index(dataset)
        if isinstance(dataset, Integral) and 0 <= int(dataset) < len(self.names):
            return int(dataset)
        raise InputError(f"There is no data set {dataset!r}; they are {self.names}.")

    def owners(self, rows: Array) -> Array:
        """The data set of each stacked row."""
        return np.searchsorted(self.bounds, rows, side="right") - 1

    def locate(self, row: int) -> tuple[int, int]:
        """A stacked row's data set, and its place there."""
        owner = int(self.owners(np.asarray(row)))
        return owner, int(row - self.bounds[owner])

    def stack(self, rows: list[Array]) -> Array:
        """Stacked indices, from each data set's own."""
        starts = self.bounds[:-1]
        return np.concatenate([start + own for start, own in zip(starts, rows, strict=True)])

    def split(self, stacked: Array) -> list[Array]:
        """Each data set's part of something that has an entry for every stacked row."""
        return np.split(stacked, self.bounds[1:-1])
