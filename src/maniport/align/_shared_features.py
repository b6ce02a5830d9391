"""Pairs from the features that data sets have in common."""

import warnings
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
from maniport.align._dataset import typical_values
from maniport.align._inputs import read_tables
from maniport.model.steps import Fill, OneHot
from maniport.numerics.mutual import mutual_pairs
from maniport.numerics.rows import dense, fetch, sample_indices

#: Pairs are sought among this many rows of each data set, which yields more than an aligner needs.
_MOST_ROWS = 20_000

#: For the position of each categorical column, its levels.
Levels = dict[int, list[str]]


def find_pairs(
    datasets: Any, features: Any = None, *, n_neighbors: int = 5, random_state: Seed = 0
) -> dict[tuple[Hashable, Hashable], Array]:
    """Pair rows that are mutual nearest neighbours in the features that data sets share.

    The shared columns may differ in offset and units, and the data sets in what they are made of.
    Each row gets at most one partner in each other data set. Two data sets that lie apart, and
    whose shapes do not bear out a move onto each other, get no pairs.

    Parameters
    ----------
    datasets : list or dict of array-like, sparse matrix or data frame
        They may hold blanks and, in frames, categories, which are matched by their text.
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
    sets, layout, columns = read_tables(datasets)
    names, levels = [own.names for own in columns], [own.levels for own in columns]
    return pair_by_columns(sets, layout, names, features, n_neighbors, random_state, levels)


def pair_by_columns(
    sets: list[Matrix],
    layout: Layout,
    names: list[Any],
    features: Any = None,
    n_neighbors: int = 5,
    random_state: Seed = 0,
    levels: list[Levels] | None = None,
) -> dict[tuple[Hashable, Hashable], Array]:
    """`find_pairs`, on coded rows, with each data set's column names or None, and its `levels`."""
    levels = levels or [{} for _ in sets]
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
            views, kinds = [], []
            for s, own in zip((a, b), zip(*columns, strict=True), strict=True):
                views.append(fetch("a data set", sets[s], rows[s])[:, list(own)])
                kinds.append([levels[s].get(j) for j in own])
            labels = [(names[a] or range(sets[a].shape[1]))[j] for j, _ in columns]
            (A, B), n_indicators = _as_numbers(views, kinds, labels)
            with serial_blas():
                first, second = mutual_pairs(A, B, n_neighbors, rng, n_indicators)
            found[layout.names[a], layout.names[b]] = np.c_[rows[a][first], rows[b][second]]
    if not found:
        raise InputError(
            "The data sets share no features. Shared columns need the same names or, in arrays, "
            "the positions that `features` lists."
        )
    if not any(map(len, found.values())):
        warnings.warn(
            "No pairs were found: in the shared features, the data sets lie apart and have "
            "different shapes, or no shape to go by. If you know that they hold the same kinds of "
            "rows, subtract each one's mean first.",
            stacklevel=3,
        )
    return found


def _as_numbers(
    views: list[Matrix], kinds: list[list[list[str] | None]], labels: list[Any]
) -> tuple[list[Matrix], int]:
    """Two data sets' shared columns with no blanks, and how many indicators come last.

    `kinds` has each column's levels, or None for numbers.
    """
    n_levels = np.full(len(labels), -1)
    for j, both in enumerate(zip(*kinds, strict=True)):
        if both.count(None) == 1:
            raise InputError(
                f"The shared column {labels[j]!r} holds numbers in one data set and categories in "
                "another. Make them agree, or leave it out of `features`."
            )
        if None not in both:
            common = sorted(set(both[0]) & set(both[1]))
            n_levels[j], views = len(common), list(map(dense, views))
            for X, own in zip(views, both, strict=True):
                codes = [common.index(level) if level in common else np.nan for level in own]
                X[:, j] = np.array([*codes, np.nan])[np.nan_to_num(X[:, j], nan=-1).astype(int)]
    if not n_levels.any():
        raise InputError(f"The shared columns {labels[:10]} have no category in common.")
    views = list(map(OneHot(n_levels), views)) if (n_levels >= 0).any() else views
    return [Fill(typical_values(X))(X) for X in views], int(n_levels.clip(0).sum())


def _shared_columns(
    first: dict[Any, int], second: dict[Any, int], features: Any, by_name: bool
) -> list[tuple[int, int]]:
    """Each shared feature's column in both data sets."""
    if not by_name:
        return [(i, i) for i in range(len(first))] if len(first) == len(second) else []
    wanted = first if features is None else features
    return [(first[label], second[label]) for label in wanted if label in first and label in second]
