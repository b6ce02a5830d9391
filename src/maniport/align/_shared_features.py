"""Pairs from the features that data sets have in common."""

from collections.abc import Hashable
from itertools import combinations
from typing import Any

import numpy as np

from maniport._checks import are_positions
from maniport._chunks import serial_blas
from maniport._errors import InputError
from maniport._layout import Layout
from maniport._settings import check_number, generator
from maniport._types import Array, Matrix, Seed
from maniport.align._inputs import read_datasets
from maniport.numerics.mutual import mutual_pairs
from maniport.numerics.rows import (
    fetch,
    sample_indices,
)

#: Pairs are sought among this many rows of each data set, which yields more than an aligner needs.
_MOST_ROWS = 20_000


def find_pairs(
    datasets: Any, features: Any = None, *, n_neighbors: int = 5, random_state: Seed = 0
) -> dict[tuple[Hashable, Hashable], Array]:
    """Pair rows that are mutual nearest neighbours in the features that data sets share.

    The shared columns may differ in offset and units, and the data sets in what they are made of.
    Each row gets at most one partner in each other data set.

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
    names = [None if not own or are_positions(own) else own for own in names]
    features = None if features is None else list(map(str, features))
    places = [
        {str(label): i for i, label in enumerate(own or range(X.shape[1]))}
        for own, X in zip(names, sets, strict=True)
    ]
    for label in () if features is None else features:
        if sum(label in own for own in places) < 2:
            raise InputError(f"features names {label!r}, which no two data sets have.")
    found = {}
    for a, b in combinations(range(len(sets)), 2):
        by_name = features is not None or bool(names[a] and names[b])
        if columns := _shared_columns(places[a], places[b], features, by_name):
            views = [
                fetch("a data set", sets[s], rows[s])[:, list(own)]
                for s, own in zip((a, b), zip(*columns, strict=True), strict=True)
            ]
            with serial_blas():
                first, second = mutual_pairs(views[0], views[1], n_neighbors, rng)
            found[layout.names[a], layout.names[b]] = np.c_[rows[a][first], rows[b][second]]
    if not found:
        raise InputError(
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
