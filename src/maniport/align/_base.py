"""What every aligner does with its embedding: match, transfer and score."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from maniport._arrays import to_host
from maniport._checks import check_number, is_missing
from maniport._types import Array, Matrix
from maniport.align._inputs import Layout, read_triplets
from maniport.metrics import triplet_accuracy
from maniport.numerics.graphs import neighbor_matrix
from maniport.numerics.neighbors import nearest
from maniport.numerics.spaces import METRICS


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

    embeddings_: list[Array]
    metric: Any

    def _keep(self, layout: Layout, embeddings: list[Array]) -> None:
        self._layout = layout
        self.embeddings_ = embeddings
        self.dataset_names_ = list(layout.names)

    def _metrics(self, layout: Layout) -> list[str]:
        """One metric for each data set."""
        given = self.metric
        if isinstance(given, dict):
            by_index = {layout.index(name): metric for name, metric in given.items()}
            given = [by_index.get(s, "auto") for s in range(len(layout.names))]
        metrics = list(given) if isinstance(given, list | tuple) else [given] * len(layout.names)
        if len(metrics) != len(layout.names) or any(metric not in METRICS for metric in metrics):
            raise ValueError(
                f"metric must be one of {METRICS}, or a list or dict with one for each data set; "
                f"got {self.metric!r}."
            )
        return metrics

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
        hubs, which = np.unique(indices[:, 0], return_inverse=True)
        spacing = np.sqrt(nearest(others[hubs], others, 6)[0][:, -1])[which]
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
            Floats, and all tables, are averaged. Rows that hold None or NaN are passed over.
        source, target : int or name of a data set
        n_neighbors : int, default=5

        Returns
        -------
        ndarray or sparse matrix, with a row for each row of `target`
        """
        givers, takers = self._embedding(source), self._embedding(target)
        check_number("n_neighbors", n_neighbors, 1)
        known, values, are_labels = _read_values(values, len(givers))
        squares, indices = nearest(takers, givers[known], n_neighbors)
        weights = np.exp(-squares / (squares.mean(axis=1, keepdims=True) + 1e-30))
        weights /= weights.sum(axis=1, keepdims=True)
        if not are_labels:
            return neighbor_matrix(indices, weights, len(known)) @ values
        numbers: dict[Hashable, int] = {}
        codes = np.array([numbers.setdefault(label, len(numbers)) for label in values])[indices]
        support = [(weights * (codes == column[:, None])).sum(axis=1) for column in codes.T]
        return values[indices[np.arange(len(indices)), np.argmax(support, axis=0)]]

    def score(self, triplets: Any) -> float:
        """The share of `triplets`, in any form that `fit` takes, that the embedding satisfies."""
        check_is_fitted(self, "embeddings_")
        return triplet_accuracy(self.embeddings_, read_triplets(self._layout, triplets))

    def _embedding(self, dataset: Hashable) -> Array:
        check_is_fitted(self, "embeddings_")
        return to_host(self.embeddings_[self._layout.index(dataset)])


def _read_values(given: Any, n_rows: int) -> tuple[Array, Matrix, bool]:
    """The rows whose values are known, those values, and whether they are labels."""
    as_objects = isinstance(given, list | tuple) or _has_label_dtype(given)
    values = (
        sp.csr_array(given)
        if sp.issparse(given)
        else np.asarray(given, object if as_objects else None)
    )
    if values.ndim not in (1, 2) or values.shape[0] != n_rows:
        raise ValueError(f"values must have {n_rows} rows, as the source has, not {values.shape}.")
    if values.ndim == 2:
        values = values if values.dtype.kind == "f" else values.astype(np.float64)
        known = np.flatnonzero(~np.isnan(values.sum(axis=1)))
    else:
        known = np.flatnonzero(~is_missing(values))
    if not len(known):
        raise ValueError("values holds nothing but None or NaN.")
    values = values if len(known) == n_rows else values[known]
    if values.dtype == object and len(set(map(type, values))) == 1:
        values = np.array(values.tolist())
    elif values.dtype == object and not any(isinstance(value, str) for value in values):
        values = values.astype(np.float64)
    return known, values, values.dtype.kind != "f" or _has_label_dtype(given)


def _has_label_dtype(column: Any) -> bool:
    """Whether a data frame's column is categorical, or of integers that may be missing."""
    return str(getattr(column, "dtype", "")).startswith(("category", "Categorical", "Int", "UInt"))
