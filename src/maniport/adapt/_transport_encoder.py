"""Sparse codes on a parallel-transported union of subspaces."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from maniport._checks import check_choice, check_number, generator
from maniport._chunks import map_threads, serial_blas, stack_chunks
from maniport._types import Array, Matrix, Seed
from maniport.adapt._base import DomainTransformer
from maniport.adapt._domains import Domains
from maniport.numerics.neighbors import nearest
from maniport.numerics.pursuit import MOST_ATOMS
from maniport.numerics.rows import reciprocal, squared_norms, unit_rows
from maniport.numerics.subspaces import leading_subspace, principal_axes
from maniport.numerics.transport import TransportPath, transport_path, union_mean

#: With more classes than this, or with a typical class below this many rows, use clusters.
_MOST_CLASSES = 50
_FEWEST_ROWS = 3
#: The low end of the paper's range: as accurate as the rest of it, and the fastest.
_DIMENSION = 5


@dataclass(frozen=True)
class Union:
    """The source's subspaces, (n_subspaces, n_features, d), and their Karcher mean."""

    subspaces: Array
    mean: Array
    by_class: bool


class PathSettings:
    """The paper's settings, which the encoder and the classifier both take."""

    n_components: int | None
    n_nonzero: int | None
    n_transported: int
    n_closing: int
    step_size: float
    n_neighbors: int
    n_subspaces: int | None
    n_rounds: int

    def _check_settings(self, domains: Domains) -> None:
        check_number("n_components", self.n_components, 1, domains.n_features, also=(None,))
        check_number("n_subspaces", self.n_subspaces, 1, len(domains.source_labels()), also=(None,))
        check_number("n_nonzero", self.n_nonzero, 1, also=(None,))
        check_number("n_transported", self.n_transported, 1, 1000)
        check_number("n_closing", self.n_closing, 0, 100)
        check_number("step_size", self.step_size, 0, 1, integer=False, above=True)
        check_number("n_neighbors", self.n_neighbors, 1)
        check_number("n_rounds", self.n_rounds, 1)

    def _source_union(self, X: Matrix, y: Array, rng: np.random.Generator) -> tuple[Union, int]:
        """A subspace for each class or cluster (section 4.1), and the sparsity that suits them."""
        counts = np.bincount(y)
        suited = 1 < len(counts) <= _MOST_CLASSES and np.median(counts) >= _FEWEST_ROWS
        if by_class := bool(suited and self.n_subspaces is None):
            groups = [np.flatnonzero(y == c) for c in range(len(counts))]
        else:
            wanted = min(len(counts) if len(counts) > 1 else 10, _MOST_CLASSES, len(y) // 10)
            groups = _clusters(X, self.n_subspaces or max(wanted, 1), rng)
        typical = int(np.median([len(group) for group in groups]))
        d = self.n_components or max(1, min(_DIMENSION, typical, X.shape[1] // 2))
        n_atoms = d * len(groups)
        if n_atoms > MOST_ATOMS:
            raise ValueError(
                f"{len(groups)} subspaces of dimension {d} make {n_atoms} atoms, and the limit is "
                f"{MOST_ATOMS}. Lower n_components or n_subspaces, or use AdaptiveClassifier."
            )
        check_number("n_nonzero", self.n_nonzero, 1, n_atoms, also=(None,))
        subspaces = np.array(map_threads(lambda group: leading_subspace(X[group], d), groups))
        n_nonzero = self.n_nonzero or min(2 * d, n_atoms)
        return Union(subspaces, union_mean(subspaces), by_class), n_nonzero

    def _path_to(
        self, union: Union, moved: Array, X_target: Matrix, groups: Array
    ) -> tuple[TransportPath, Array, Array]:
        """The path to the subspaces of these groups of target rows, with both of its ends."""
        d = moved.shape[-1]
        targets = np.array(
            [leading_subspace(X_target[g], d, S) for g, S in zip(groups, moved, strict=True)]
        )
        path, moved = transport_path(
            union.subspaces,
            targets,
            union.mean,
            union_mean(targets),
            self.n_transported,
            self.step_size,
            self.n_closing,
        )
        return path, moved, targets


def nearest_groups(X: Matrix, subspaces: Array, n_neighbors: int) -> Array:
    """For each subspace, the row nearest to it and that row's neighbours (section 4.2).

    Nearness is by angle. The paper's residual is the same on rows of equal length, but otherwise
    picks the shortest row for every class.
    """
    atoms = np.hstack(list(subspaces))

    def closeness(rows: slice) -> Array:
        energy = ((X[rows] @ atoms) ** 2).reshape(-1, len(subspaces), subspaces.shape[-1])
        return energy.sum(axis=2) * reciprocal(squared_norms(X[rows]))[:, None]

    seeds = stack_chunks(closeness, X.shape[0], atoms.shape[1]).argmax(axis=0)
    return nearest(X[seeds], X, n_neighbors)[1]


def _clusters(X: Matrix, n_clusters: int, rng: np.random.Generator) -> list[Array]:
    axes = principal_axes(X, 50, n_passes=2)[0]
    directions = unit_rows(X @ axes).round(6) if axes.size else np.zeros((X.shape[0], 1))
    n_clusters = min(n_clusters, len(np.unique(directions, axis=0)))
    found = KMeans(n_clusters, random_state=rng.integers(2**31)).fit_predict(directions)
    return [np.flatnonzero(found == cluster) for cluster in np.unique(found)]


class ParallelTransportEncoder(PathSettings, DomainTransformer):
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
        self._check_settings(domains)
        check_choice("sparse_output", self.sparse_output, (True, False))
        X_target, rng = domains.target_rows(), generator(self.random_state)
        with serial_blas():
            union, n_nonzero = self._source_union(
                domains.source_rows(), domains.source_labels(), rng
            )
            moved = union.subspaces
            for _ in range(self.n_rounds):
                groups = nearest_groups(X_target, moved, self.n_neighbors)
                self._path, moved, targets = self._path_to(union, moved, X_target, groups)
        self.source_subspaces_, self.target_subspaces_ = union.subspaces, targets
        self.n_nonzero_ = n_nonzero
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
