"""What a fitted `ManifoldAligner` keeps for each data set."""

from dataclasses import dataclass

import numpy as np

from maniport._storable import storable
from maniport._types import Array, Matrix
from maniport.align._row_map import RowMap
from maniport.model.steps import Chain, Fill, Step
from maniport.numerics.spaces import Space


@storable
@dataclass(frozen=True)
class Placement:
    """The levels of a data set's categorical columns, and the steps that place its coded rows."""

    levels: dict[int, list[str]]
    steps: Step

    @classmethod
    def of(cls, stored: "Placement | RowMap") -> "Placement":
        """Format version 1 stored a bare `RowMap`. Its space's origin stands in for blanks."""
        if isinstance(stored, RowMap):
            return cls({}, Chain([Fill(stored.space.origin), ByLandmarks(stored)]))
        return stored


@storable
@dataclass(frozen=True)
class Coordinates(Step):
    """Rows in a Euclidean space's coordinates, or else their squared distances to its rows."""

    space: Space

    @property
    def width(self) -> int:
        return len(self.space)

    def __call__(self, X: Matrix) -> Matrix:
        return self.space.coordinates(X) if self.space.is_euclidean else self.space.distances(X)


@storable
@dataclass(frozen=True)
class ByLandmarks(Step):
    """A `RowMap`, as a step."""

    map: RowMap

    @property
    def width(self) -> int:
        return len(self.map.space)

    def __call__(self, X: Matrix) -> Array:
        return self.map.place(X)


def padded(weights: Array, n_columns: int) -> Array:
    """The first `n_columns` of the last axis, with zeros for those that are lacking."""
    lacking = max(0, n_columns - weights.shape[-1])
    return np.pad(weights[..., :n_columns], [(0, 0)] * (weights.ndim - 1) + [(0, lacking)])
