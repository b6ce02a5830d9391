"""The traditional alignment by pairs."""

from typing import Any, Self

import numpy as np

from maniport._chunks import serial_blas
from maniport._errors import InputError
from maniport._settings import check_number, generator
from maniport._types import Seed
from maniport.align._base import Aligner
from maniport.align._implied import triplets_from_labels
from maniport.align._inputs import read_datasets, read_metrics
from maniport.align._supervision import read_supervision
from maniport.align.paper._regularizer import check_graph_size, pair_penalty, roughness
from maniport.numerics.graphs import smoothest


class LaplacianAligner(Aligner):
    """Laplacian eigenmaps of data sets that are joined at known pairs (Ham, Lee and Saul, 2005).

    It takes the smoothest functions on the neighbour graphs, where each pair adds
    ``mu |h_i - h_j|^2`` to the roughness. It cannot use comparisons, nor place new rows.

    Parameters
    ----------
    n_components : int, default=2
    mu : float, default=10
        A pair's weight. A row's neighbours have a total weight of about 1.
    n_neighbors : int, default=10
    metric : str, or a list or dict with one for each data set, default="auto"
        As in `ManifoldAligner`.
    random_state : int, Generator or None, default=0
        Seeds the pairs that are drawn from labels.

    Attributes
    ----------
    embeddings_ : list of ndarray of shape (n_rows, n_components)
    eigenvalues_ : ndarray of shape (n_components,)
        The roughness of each dimension.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        mu: float = 10.0,
        n_neighbors: int = 10,
        metric: Any = "auto",
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.mu = mu
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.random_state = random_state

    def fit(
        self, datasets: Any, *, triplets: Any = None, pairs: Any = None, labels: Any = None
    ) -> Self:
        """Align by `pairs`, and by pairs drawn from `labels`; see `ManifoldAligner.fit`."""
        sets, layout = read_datasets(datasets)
        n_rows = layout.n_rows
        check_graph_size("LaplacianAligner", n_rows)
        check_number("n_components", self.n_components, 1, min(n_rows - 1, 100))
        check_number("mu", self.mu, 0, integer=False, above=True)
        check_number("n_neighbors", self.n_neighbors, 1)
        metrics = read_metrics(layout, self.metric)
        if triplets is not None:
            raise InputError("LaplacianAligner cannot use triplets; ManifoldAligner and SDMA can.")
        known = read_supervision(layout, None, pairs, labels)
        n_drawn = 2 * known.n_labelled
        drawn = triplets_from_labels(known, n_drawn, generator(self.random_state))[:, :2]
        with serial_blas():
            M = roughness(sets, metrics, layout, "laplacian", self.n_neighbors)
            joined = M + self.mu * pair_penalty(np.concatenate([known.pairs, drawn]), n_rows)
            self.eigenvalues_, embedding = smoothest(joined, M.diagonal(), self.n_components)
        self._keep(layout, layout.split(embedding))
        return self
