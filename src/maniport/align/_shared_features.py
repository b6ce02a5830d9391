"""Pairs from the features that data sets have in common."""

from collections.abc import Hashable
from itertools import combinations
from typing import Any

import numpy as np

from maniport._checks import check_number, generator
from maniport._chunks import serial_blas
from maniport._types import Array, Matrix, Seed
from maniport.align._inputs import read_datasets
from maniport.align._layout import Layout
from maniport.numerics.moments import moments, tame_rows
from maniport.numerics.neighbors import nearest
from maniport.numerics.rows import (
    fetch,
    reciprocal,
    sample_indices,
    stack_rows,
)
from maniport.numerics.scaling import softened, standardise
from maniport.numerics.subspaces import principal_axes

#: Pairs are sought among this many rows of each data set, which yields more than an aligner needs.
_MOST_ROWS = 20_000
#: Neighbours are sought in this many principal components, as is usual for single cells.
_N_AXES = 30


def find_pairs(
    datasets: Any, features: Any = None, *, n_neighbors: int = 5, random_state: Seed = 0
) -> dict[tuple[Hashable, Hashable], Array]:
    """Pair rows that are mutual nearest neighbours in the features that data sets share.

    The shared columns are standardised within each data set, so their units may differ. Each row
    gets at most one partner in each other data set (Haghverdi et al., 2018, keep several).

    Parameters
    ----------
    datasets : list or dict of array-like, sparse matrix or data frame
    features : list, optional
        The names or positions of the shared columns. By default, the names that two data frames
        have in common, or all columns of arrays that are equally wide.
    n_neighbors : int, default=5
        Each partner must be among this many nearest rows of the other.
    random_state : int, Generator or None, default=0

    Returns
    -------
    dict
        To give to an aligner as ``pairs``.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 4))
    >>> find_pairs([X, 10 * X[::-1] + 3])[0, 1][:2].tolist()
    [[0, 99], [1, 98]]
    """
    return pair_by_columns(*read_datasets(datasets, lazy=True), features, n_neighbors, random_state)


def pair_by_columns(
    sets: list[Matrix],
    layout: Layout,
    names: list[Any],
    features: Any = None,
    n_neighbors: int = 5,
    random_state: Seed = 0,
) -> dict[tuple[Hashable, Hashable], Array]:
    """`find_pairs`, on validated rows and each data set's column names or None."""
    check_number("n_neighbors", n_neighbors, 1)
    rng = generator(random_state)
    rows = [sample_indices(X.shape[0], _MOST_ROWS, rng) for X in sets]
    places = [
        {label: i for i, label in enumerate(own or range(X.shape[1]))}
        for own, X in zip(names, sets, strict=True)
    ]
    for label in () if features is None else features:
        if sum(label in own for own in places) < 2:
            raise ValueError(f"features names {label!r}, which no two data sets have.")
    found = {}
    for a, b in combinations(range(len(sets)), 2):
        by_name = features is not None or bool(names[a] and names[b])
        if columns := _shared_columns(places[a], places[b], features, by_name):
            views = [
                fetch("a data set", sets[s], rows[s])[:, list(own)]
                for s, own in zip((a, b), zip(*columns, strict=True), strict=True)
            ]
            with serial_blas():
                first, second = _mutual(views, n_neighbors)
            found[layout.names[a], layout.names[b]] = np.c_[rows[a][first], rows[b][second]]
    if not found:
        raise ValueError(
            "The data sets share no features. Shared columns need the same names or, in arrays, "
            "the positions that `features` lists."
        )
    return found


def _shared_columns(
    first: dict[Any, int], second: dict[Any, int], features: Any, by_name: bool
) -> list[tuple[int, int]]:
    """Each shared feature's column in both data sets."""
    if not by_name:
        return [(i, i) for i in range(len(first))] if len(first) == len(second) else []
    wanted = first if features is None else features
    return [(first[label], second[label]) for label in wanted if label in first and label in second]


def _mutual(views: list[Matrix], k: int) -> tuple[Array, Array]:
    scaled = [_standardised(X.astype(np.float64)) for X in views]
    axes = principal_axes(stack_rows(scaled), _N_AXES, n_passes=3)[0]
    if not axes.size:
        raise ValueError("The shared features are constant, so they cannot pair any rows.")
    A, B = (X @ axes for X in scaled)
    (squares, forth), (_, back) = nearest(A, B, k), nearest(B, A, k)
    first, rank = np.nonzero((back[forth] == np.arange(len(A))[:, None, None]).any(axis=2))
    order = np.argsort(squares[first, rank], kind="stable")
    links = np.column_stack([first, forth[first, rank]])[order]
    for side in (0, 1):  # each row keeps only its closest link
        links = links[np.sort(np.unique(links[:, side], return_index=True)[1])]
    links = links[np.argsort(links[:, 0])]
    return links[:, 0], links[:, 1]


def _standardised(X: Matrix) -> Matrix:
    """Standard scores, with rows shortened as they grow, so that outliers do not set the axes."""
    mean, variance, _ = moments(X[tame_rows(X)])
    return softened(standardise(X, mean, np.sqrt(reciprocal(variance))))
