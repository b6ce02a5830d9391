"""A data set as numbers with no blanks, of which only the rows that a fit needs are prepared."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from maniport._chunks import map_threads
from maniport._errors import InputError
from maniport._layout import Layout
from maniport._types import Array, Matrix
from maniport.align._inputs import space_of
from maniport.columns.frames import Columns
from maniport.model.steps import Chain, Fill, OneHot, Standardise, Step
from maniport.numerics.moments import blank_means
from maniport.numerics.rows import fetch
from maniport.numerics.spaces import PRECOMPUTED, Space

#: All that is learnt without supervision comes from this many rows.
_N_SAMPLED = 6000
#: A column with no blanks in the sample gets its stand-in from this many rows.
_N_TYPICAL = 51


@dataclass(frozen=True)
class Dataset:
    """One data set, and a sample of it in random order.

    Attributes
    ----------
    X : matrix
        All rows, with blanks as NaN and categories as codes.
    prepare : Step
        Makes rows of `X` ready for the `metric`.
    sampled, sample : ndarray and matrix
        The sample's positions, and its prepared rows.
    probe : ndarray
        A generic vector, with which only equal rows have equal products.
    """

    name: Hashable
    X: Matrix
    metric: str
    prepare: Step
    sampled: Array
    sample: Matrix
    probe: Array

    @classmethod
    def of(
        cls, name: Hashable, X: Matrix, columns: Columns, metric: str, rng: np.random.Generator
    ) -> "Dataset":
        sampled = rng.choice(X.shape[0], min(X.shape[0], _N_SAMPLED), replace=False)
        sample = fetch(f"datasets[{name!r}]", X, sampled)
        if metric == PRECOMPUTED and (columns.levels or np.isnan(sample.sum())):
            raise InputError(
                f'With metric="precomputed", datasets[{name!r}] must hold every distance as a '
                "number, but it has blanks or text. Give the rows' names as a data frame's index."
            )
        steps: list[Step] = [OneHot(columns.n_levels)] if columns.levels else []
        sample = Chain(steps)(sample)
        if not sample.shape[1]:
            raise InputError(f"datasets[{name!r}] has no numbers, and no category that recurs.")
        steps.append(Fill(typical_values(sample)))
        sample = steps[-1](sample)
        n_numbers = X.shape[1] - len(columns.levels)
        if n_numbers < sample.shape[1] and metric in ("auto", "euclidean", "standardized"):
            steps.append(_beside_indicators(sample, n_numbers, metric))
            sample, metric = steps[-1](sample), "euclidean"
        return cls(name, X, metric, Chain(steps), sampled, sample, rng.random(sample.shape[1]))

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape

    def take(self, rows: Array) -> Matrix:
        """Some rows, prepared."""
        return self.prepare(fetch(f"datasets[{self.name!r}]", self.X, rows))

    @cached_property
    def distinct(self) -> Array:
        """Where each different row of the sample first occurs."""
        fingerprints = (self.sample * self.probe).sum(axis=1)
        return np.sort(np.unique(fingerprints, return_index=True)[1])

    def landmarks(self, limit: int) -> tuple[Array, Space]:
        """The positions of some different rows, in random order, and their space."""
        firsts = self.distinct[:limit]
        rows = self.sampled[firsts]
        return rows, space_of(self.name, self.sample[firsts], self.metric, rows, self.shape[0])


def prepare_all(
    tables: list[Matrix],
    layout: Layout,
    columns: list[Columns],
    metrics: list[str],
    rngs: list[np.random.Generator],
) -> list[Dataset]:
    jobs = list(zip(layout.names, tables, columns, metrics, rngs, strict=True))
    return map_threads(lambda job: Dataset.of(*job), jobs)


def typical_values(X: Matrix) -> Array:
    """What stands in for each column's blanks: its median or, if `X` is sparse, its mean."""
    if sp.issparse(X):
        return blank_means(X, np.zeros(X.shape[1]))
    first = np.sort(X[:_N_TYPICAL], axis=0)
    values = first[len(first) // 2].astype(np.float64)
    for j in np.flatnonzero(np.isnan(X).any(axis=0)):
        known = X[~np.isnan(X[:, j]), j]
        values[j] = np.median(known) if len(known) else 0.0
    return values


def _beside_indicators(sample: Array, n_numbers: int, metric: str) -> Step:
    """Bring the numbers to a mean variance of 1, and leave the indicators after them at 0 and 1.

    Two different categories are then as far apart as two random values of a number.
    """
    origin, gain = np.zeros(sample.shape[1]), np.ones(sample.shape[1])
    if n_numbers:
        space = Space.around(sample[:, :n_numbers], metric)
        origin[:n_numbers], gain[:n_numbers] = space.origin, space.gain * np.sqrt(n_numbers)
    return Standardise(origin, gain)
