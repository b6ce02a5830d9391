"""Triplets, pairs and labels, validated and brought to one form over the stacked rows."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from maniport._checks import check_indices, check_triplets, is_missing
from maniport._errors import InputError
from maniport._layout import Layout
from maniport._types import Array

_LOCAL = (
    "A plain array indexes the stacked rows; for rows local to each data set, give a dict such "
    "as pairs={(0, 1): [[3, 17]]}."
)
UNSUPERVISED = (
    "If you have none, find_pairs pairs rows by the features that data sets share, and guess_pairs "
    "by the data sets' shapes."
)


@dataclass(frozen=True)
class Supervision:
    """What is known, as indices into the stacked rows.

    Attributes
    ----------
    triplets : ndarray of shape (n_triplets, 3)
    votes : ndarray of shape (n_triplets, 2)
        The weight for and against each triplet.
    pairs : ndarray of shape (n_pairs, 2)
    labels : ndarray of shape (n_rows,)
        Class numbers that the data sets share, and -1 for unknown.
    judged : ndarray of bool, of shape (n_triplets,)
        The triplets by which a fit is scored.
    n_odd : int
        The number of odd-one-out answers. Their triplets come last, two for each.
    """

    layout: Layout
    triplets: Array
    votes: Array
    pairs: Array
    labels: Array
    judged: Array
    n_odd: int

    @property
    def n_labelled(self) -> int:
        return int(np.count_nonzero(self.labels >= 0))


def read_supervision(
    layout: Layout,
    triplets: Any,
    pairs: Any,
    labels: Any,
    weights: Any = None,
    odd_one_out: Any = None,
    spot_checks: Any = None,
) -> Supervision:
    """Validate all supervision, and check that it ties every data set to the others."""
    stacked = read_triplets(layout, triplets)
    if isinstance(weights, Mapping):
        if not isinstance(triplets, Mapping) or set(weights) != set(triplets):
            raise InputError("weights is a dict, so it needs the same keys as triplets.")
        weights = np.concatenate([weights[key] for key in triplets])
    odd = read_triplets(layout, odd_one_out, "odd_one_out")
    implied = odd[:, [0, 1, 2, 1, 0, 2]].reshape(-1, 3)
    known = Supervision(
        layout,
        np.concatenate([stacked, implied]),
        np.concatenate([_votes(weights, len(stacked)), _votes(None, len(implied))]),
        read_pairs(layout, pairs),
        _labels(layout, labels),
        np.concatenate([_judged(spot_checks, len(stacked)), np.ones(len(implied), bool)]),
        len(odd),
    )
    _check_tied(known)
    return known


def read_triplets(layout: Layout, triplets: Any, name: str = "triplets") -> Array:
    """Stacked triplets, from stacked ones or from a dict of rows local to each data set."""
    parts = [check_triplets(*group) for group in _groups(layout, name, triplets, 3)]
    return np.concatenate([np.empty((0, 3), np.intp), *parts])


def _judged(spot_checks: Any, n_triplets: int) -> Array:
    """A mask over the triplets, from one or from positions."""
    given = np.ones(n_triplets, bool) if spot_checks is None else np.asarray(spot_checks)
    if given.dtype == bool and given.shape == (n_triplets,):
        return given
    if given.dtype == bool or given.ndim != 1:
        raise InputError(
            f"spot_checks needs True or False for each of {n_triplets} triplets, or a list of "
            f"their positions; it has shape {given.shape}."
        )
    positions = check_indices("spot_checks", given[:, None], [n_triplets])
    return np.isin(np.arange(n_triplets), positions)


def _votes(weights: Any, n_triplets: int) -> Array:
    """Weights for and against, from one weight or two vote counts for each triplet.

    Weights that are all small, such as shares of 1, are scaled up: the largest is one answer.
    """
    votes = np.ones(n_triplets) if weights is None else np.asarray(weights, dtype=np.float64)
    if votes.shape not in ((n_triplets,), (n_triplets, 2)):
        raise InputError(
            f"weights needs one weight, or votes for and against, for each of {n_triplets} "
            f"triplets; it has shape {votes.shape}."
        )
    if len(bad := np.argwhere(~np.isfinite(votes) | (votes < 0))):
        raise InputError(f"weights, row {bad[0, 0]}: a weight must be finite and at least 0.")
    votes = votes if votes.ndim == 2 else np.column_stack([votes, np.zeros(n_triplets)])
    return votes / min(1, votes.sum(axis=1).max()) if votes.any() else votes


def _groups(
    layout: Layout, name: str, value: Any, width: int
) -> list[tuple[str, Any, list[int], Any]]:
    """For each group of indices: its name, the indices, and each column's limit and offset."""
    if not isinstance(value, Mapping):
        return [] if value is None else [(name, value, [layout.n_rows] * width, 0)]
    groups = []
    for key, indices in value.items():
        if not isinstance(key, tuple) or len(key) != width:
            raise InputError(f"Each key of {name} must name {width} data sets, unlike {key!r}.")
        sets = [layout.index(dataset) for dataset in key]
        groups.append(
            (f"{name}[{key!r}]", indices, [layout.sizes[s] for s in sets], layout.bounds[sets])
        )
    return groups


def read_pairs(layout: Layout, pairs: Any) -> Array:
    """Stacked pairs, from either form."""
    parts = [np.empty((0, 2), np.intp)]
    for name, indices, sizes, starts in _groups(layout, "pairs", pairs, 2):
        parts.append(check_indices(name, indices, sizes) + starts)
        if (same := parts[-1][:, 0] == parts[-1][:, 1]).any():
            raise InputError(f"{name}, row {same.argmax()}: it pairs a row with itself. {_LOCAL}")
    stacked = np.concatenate(parts)
    if len(layout.names) > 1 and not isinstance(pairs, Mapping):
        first, second = layout.owners(stacked).T
        if (inside := first == second).any() and (stacked < layout.sizes[:2]).all():
            raise InputError(f"pairs, row {inside.argmax()}: both are of one data set. {_LOCAL}")
    return stacked


def _labels(layout: Layout, labels: Any) -> Array:
    codes = np.full(layout.n_rows, -1)
    if labels is None:
        return codes
    if not isinstance(labels, Mapping):
        if len(layout.names) == 1 and len(labels) > 1:
            labels = [labels]
        if len(labels) != len(layout.names):
            raise InputError(f"labels needs a sequence, or None, for each of {layout.names}.")
        labels = dict(zip(layout.names, labels, strict=True))
    numbers: dict[Hashable, int] = {}
    for dataset in sorted(labels, key=layout.index):
        if labels[dataset] is None:
            continue
        column = np.asarray(labels[dataset], object)
        own = layout.split(codes)[layout.index(dataset)]
        if column.shape != own.shape:
            raise InputError(
                f"labels[{dataset!r}] has shape {column.shape}, but the data set has {len(own)} "
                "rows. Use None or NaN for a row whose label is unknown."
            )
        known = ~is_missing(column)
        own[known] = [numbers.setdefault(label, len(numbers)) for label in column[known]]
    if len(numbers) > 2 and np.sum(codes == numbers.get(-1, -2)) > np.sum(codes >= 0) / 3:
        message = "The label -1 counts as a class. If it means unknown, give None or NaN instead."
        warnings.warn(message, stacklevel=4)
    if len({str(label) for label in numbers}) < len(numbers):
        raise InputError("labels has the same class as text and as a number; make them agree.")
    return codes


def _check_tied(known: Supervision) -> None:
    """Refuse data sets that no chain of supervision joins."""
    layout, n_sets = known.layout, len(known.layout.names)
    triplets = known.triplets[known.votes.any(axis=1)]
    links = layout.owners(np.concatenate([known.pairs, triplets[:, :2], triplets[:, ::2]]))
    labelled = np.flatnonzero(known.labels >= 0)
    # Each class is a node too, after the data sets.
    by_class = np.column_stack([layout.owners(labelled), n_sets + known.labels[labelled]])
    edges = np.concatenate([links, by_class])
    size = n_sets + known.labels.max() + 1
    graph = sp.coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(size, size))
    pieces = connected_components(graph, directed=False)[1][:n_sets]
    if (loose := pieces != np.bincount(pieces).argmax()).any():
        names = [layout.names[s] for s in np.flatnonzero(loose)]
        raise InputError(
            f"No triplet, pair or shared label ties the data set {', '.join(map(repr, names))} to "
            f"the others, so it cannot be aligned. {_LOCAL if len(links) else UNSUPERVISED}"
        )
