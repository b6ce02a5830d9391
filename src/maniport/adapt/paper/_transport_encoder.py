"""Sparse codes on a parallel-transported union of subspaces."""

from typing import Any

import numpy as np

from maniport._chunks import serial_blas
from maniport._settings import check_choice, generator
from maniport._types import Array, Matrix, Seed
from maniport.adapt._base import DomainTransformer
from maniport.adapt._domains import Domains
from maniport.adapt.paper._unions import (
    nearest_groups,
    path_to,
    read_settings,
    source_union,
    target_subspaces,
)


class ParallelTransportEncoder(DomainTransformer):
    """Sparse codes on unions of subspaces that move from the source to the target.

    Sections 4 and 5 of Shrivastava, Shekhar and Patel (2014). Rows are used as they are given,
    with no centring or scaling. `transform` returns a sparse matrix that holds, side by side, each
    row's solution of equation (7) on every dictionary.

    Parameters
    ----------
    n_components : int, optional
        The dimension d of each subspace. By default 5, or less if rows or features are few.
    n_nonzero : int, optional
        T0, the most atoms that a row uses in one dictionary. By default 2 d.
    n_transported : int, default=6
        K, the number of transported dictionaries.
    n_closing : int, default=4
        K1, the number between the last transported dictionary and the target's.
    step_size : float, default=0.05
        t, the share of the remaining way between the Karcher means that each step covers.
    n_neighbors : int, default=15
        m, the number of target rows behind each target subspace.
    n_subspaces : int, optional
        M. If given, the source is cut into that many clusters by k-means. By default each class
        has a subspace, unless there are over 50 classes, they are tiny, or `y` holds no classes.
    n_rounds : int, default=1
        How often the path is built. Later rounds cluster the target with the moved subspaces.
    sparse_output : bool, default=True
        False gives dense codes, which data frames and skada's pipelines need.
    random_state : int, Generator or None, default=0

    Attributes
    ----------
    dictionaries_ : ndarray of shape (n_transported + n_closing, n_atoms, n_features)
    source_subspaces_, target_subspaces_ : ndarray of shape (n_subspaces, n_features, d)
    n_nonzero_ : int

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from maniport.datasets import make_typed_digits
    >>> typed, _ = make_typed_digits()
    >>> encoder = ParallelTransportEncoder().fit_domains(*load_digits(return_X_y=True), typed)
    >>> encoder.dictionaries_.shape, encoder.transform(typed[:3]).shape
    ((10, 50, 64), (3, 500))
    """

    _labels = "optional"
    _stored = (*DomainTransformer._stored, "path")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_nonzero: int | None = None,
        n_transported: int = 6,
        n_closing: int = 4,
        step_size: float = 0.05,
        n_neighbors: int = 15,
        n_subspaces: int | None = None,
        n_rounds: int = 1,
        sparse_output: bool = True,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.n_nonzero = n_nonzero
        self.n_transported = n_transported
        self.n_closing = n_closing
        self.step_size = step_size
        self.n_neighbors = n_neighbors
        self.n_subspaces = n_subspaces
        self.n_rounds = n_rounds
        self.sparse_output = sparse_output
        self.random_state = random_state

    def _fit(self, domains: Domains) -> None:
        settings = read_settings(self, domains)
        check_choice("sparse_output", self.sparse_output, (True, False))
        # The rows are not scaled, so their squares may not fit in float32.
        domains = domains.with_rows(
            {d: X.astype(float, copy=False) for d, X in domains.rows.items()}
        )
        X_target, rng = domains.target_rows(), generator(self.random_state)
        with serial_blas():
            union = source_union(domains.source_rows(), domains.source_labels(), settings, rng)
            moved = union.subspaces
            for _ in range(self.n_rounds):
                groups = nearest_groups(X_target, moved, self.n_neighbors)
                targets = target_subspaces(X_target, groups, moved)
                self._path, moved = path_to(targets, union, settings)
        self.source_subspaces_, self.target_subspaces_ = union.subspaces, targets
        self.n_nonzero_ = union.n_nonzero
        self._n_features_out = self._path.n_columns

    @property
    def dictionaries_(self) -> Array:
        return self._path.dictionaries()

    def _transform(self, rows: Matrix, domain: int) -> Matrix:
        codes = self._path.encode(rows, self.n_nonzero_)
        return codes if self.sparse_output else codes.toarray()

    def reconstruct(self, X: Any) -> Array:
        """Each row as every dictionary sees it, as in the paper's Figure 4.

        Returns
        -------
        ndarray of shape (n_rows, n_transported + n_closing, n_features)
        """
        codes = self._path.encode(self._new_rows(X), self.n_nonzero_)
        dictionaries = self.dictionaries_
        n_atoms = dictionaries.shape[1]
        parts = [codes[:, k * n_atoms : (k + 1) * n_atoms] @ D for k, D in enumerate(dictionaries)]
        return np.stack(parts, axis=1)
