"""What every aligner does with its embedding: match, transfer and score."""

from collections.abc import Hashable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from maniport._arrays import to_host
from maniport._layout import Layout
from maniport._settings import check_number
from maniport._types import Array, Matrix
from maniport.align._supervision import read_triplets
from maniport.align._transfer import carry
from maniport.metrics import triplet_accuracy
from maniport.numerics.neighbors import nearest


class Matches(NamedTuple):
    """For each row of one data set, its nearest rows in another.

    Attributes
    ----------
    indices, distances : ndarray of shape (n_rows, n_neighbors)
        Nearest first. Indices are local to the other data set.
    unmatched : ndarray of bool, of shape (n_rows,)
        Rows that lie apart from all of the other data set, and so seem to have no counterpart.
    """

    indices: Array
    distances: Array
    unmatched: Array


class Aligner(BaseEstimator):
    """Subclasses implement `fit`, and end it with `_keep`."""

    #: The private attributes that a saved model keeps.
    _stored: ClassVar[tuple[str, ...]] = ("layout",)
    embeddings_: list[Array]

    def _keep(self, layout: Layout, embeddings: list[Array]) -> None:
        self._layout = layout
        self.embeddings_ = embeddings
        self.dataset_names_ = list(layout.names)

    def fit_transform(self, datasets: Any, **supervision: Any) -> list[Array]:
        """Fit, and return ``embeddings_``."""
        return self.fit(datasets, **supervision).embeddings_

    def match(self, source: Hashable = 0, target: Hashable = 1, n_neighbors: int = 1) -> Matches:
        """For each row of `source`, the nearest rows of `target`.

        Parameters
        ----------
        source, target : int or name of a data set
        n_neighbors : int, default=1
        """
        rows, others = self._embedding(source), self._embedding(target)
        same = self._layout.index(source) == self._layout.index(target)
        check_number("n_neighbors", n_neighbors, 1, len(others) - same)
        indices = nearest(rows, others, n_neighbors, skip_self=same)[1]
        distances = np.linalg.norm(rows[:, None] - others[indices], axis=2)
        spacing = self._spacing(rows, others, indices[:, 0])
        # No alignment is sharp enough for a gap to mean much below a fifth of its radius.
        limit = np.maximum(spacing, 0.2 * np.sqrt(others.var(axis=0).sum()))
        return Matches(indices, distances, distances[:, 0] > limit)

    def transfer(
        self, values: Any, source: Hashable = 0, target: Hashable = 1, n_neighbors: int = 5
    ) -> Matrix:
        """Carry values that belong to the rows of `source` over to the rows of `target`.

        Each target row takes them from its nearest source rows, the nearer counting for more.

        Parameters
        ----------
        values : array-like or sparse matrix of shape (n_rows,) or (n_rows, n_columns)
            A single column of text, integers or booleans holds labels, and is put to a vote.
            Floats, and wider tables, are averaged. Rows that hold None or NaN are passed over.
        source, target : int or name of a data set
        n_neighbors : int, default=5

        Returns
        -------
        ndarray or sparse matrix, with a row for each row of `target`
        """
        givers, takers = self._embedding(source), self._embedding(target)
        check_number("n_neighbors", n_neighbors, 1)
        return carry(values, givers, takers, n_neighbors)

    def score(self, triplets: Any) -> float:
        """The share of `triplets`, in any form that `fit` takes, that the embedding satisfies."""
        check_is_fitted(self, "embeddings_")
        return triplet_accuracy(self.embeddings_, read_triplets(self._layout, triplets))

    def _spacing(self, rows: Array, others: Array, matched: Array) -> Array:
        """How far each row may lie from its match: as far as that one's fifth neighbour does."""
        hubs, which = np.unique(matched, return_inverse=True)
        return np.sqrt(nearest(others[hubs], others, 6)[0][:, -1])[which]

    def _embedding(self, dataset: Hashable) -> Array:
        check_is_fitted(self, "embeddings_")
        return to_host(self.embeddings_[self._layout.index(dataset)])
