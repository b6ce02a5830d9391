"""Unions of subspaces in the source and the target: sections 4.1 and 4.2 of the paper."""

from dataclasses import dataclass, fields

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans

from maniport._chunks import map_threads, stack_chunks
from maniport._errors import InputError
from maniport._settings import check_number
from maniport._types import Array, Matrix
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
class Settings:
    """The paper's settings, which the encoder and the classifier both take."""

    n_components: int | None
    n_nonzero: int | None
    n_transported: int
    n_closing: int
    step_size: float
    n_neighbors: int
    n_subspaces: int | None
    n_rounds: int


@dataclass(frozen=True)
class Union:
    """The source's subspaces, (n_subspaces, n_features, d), and their Karcher mean."""

    subspaces: Array
    mean: Array
    n_nonzero: int
    by_class: bool


def read_settings(estimator: BaseEstimator, domains: Domains) -> Settings:
    """An estimator's settings, checked against the data."""
    given = Settings(*(getattr(estimator, field.name) for field in fields(Settings)))
    check_number("n_components", given.n_components, 1, domains.n_features, also=(None,))
    check_number("n_subspaces", given.n_subspaces, 1, len(domains.source_labels()), also=(None,))
    check_number("n_nonzero", given.n_nonzero, 1, also=(None,))
    check_number("n_transported", given.n_transported, 1, 1000)
    check_number("n_closing", given.n_closing, 0, 100)
    check_number("step_size", given.step_size, 0, 1, integer=False, above=True)
    check_number("n_neighbors", given.n_neighbors, 1)
    check_number("n_rounds", given.n_rounds, 1)
    return given


def source_union(X: Matrix, y: Array, settings: Settings, rng: np.random.Generator) -> Union:
    """A subspace for each class or cluster (section 4.1)."""
    counts = np.bincount(y)
    suited = 1 < len(counts) <= _MOST_CLASSES and np.median(counts) >= _FEWEST_ROWS
    if by_class := bool(suited and settings.n_subspaces is None):
        groups = [np.flatnonzero(y == c) for c in range(len(counts))]
    else:
        wanted = min(len(counts) if len(counts) > 1 else 10, _MOST_CLASSES, len(y) // 10)
        groups = _clusters(X, settings.n_subspaces or max(wanted, 1), rng)
    typical = int(np.median([len(group) for group in groups]))
    d = settings.n_components or max(1, min(_DIMENSION, typical, X.shape[1] // 2))
    n_atoms = d * len(groups)
    if n_atoms > MOST_ATOMS:
        raise InputError(
            f"{len(groups)} subspaces of dimension {d} make {n_atoms} atoms, and the limit is "
            f"{MOST_ATOMS}. Lower n_components or n_subspaces, or use AdaptiveClassifier."
        )
    check_number("n_nonzero", settings.n_nonzero, 1, n_atoms, also=(None,))
    subspaces = np.array(map_threads(lambda group: leading_subspace(X[group], d), groups))
    n_nonzero = settings.n_nonzero or min(2 * d, n_atoms)
    return Union(subspaces, union_mean(subspaces), n_nonzero, by_class)


def target_subspaces(X: Matrix, groups: Array, fillers: Array) -> Array:
    """The subspace of each group of rows, completed from its filler if its rank is too low."""
    pairs = zip(groups, fillers, strict=True)
    return np.array([leading_subspace(X[group], S.shape[1], S) for group, S in pairs])


def path_to(targets: Array, union: Union, settings: Settings) -> tuple[TransportPath, Array]:
    """The dictionaries from `union` to `targets`, and the last of the transported subspaces."""
    steps = settings.n_transported, settings.step_size, settings.n_closing
    return transport_path(union.subspaces, targets, union.mean, union_mean(targets), *steps)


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
