"""Carry labels and numbers from rows to their neighbours in the embedding."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import scipy.sparse as sp

from maniport._checks import is_missing
from maniport._errors import InputError
from maniport._types import Array, Matrix
from maniport.model.steps import Linear
from maniport.numerics.graphs import neighbor_matrix
from maniport.numerics.kernels import whitener
from maniport.numerics.neighbors import nearest
from maniport.numerics.rows import spaced_rows

#: Class shares and linear functions are fitted on so many rows, and compared on fewer.
_MOST_FITTED, _MOST_COMPARED = 20_000, 500
#: The ridge of a linear function, as a share of the mean eigenvalue.
_RIDGE = 1e-3
#: Averaging blurs which row is which, so neighbours must bring the error below this share.
_CLEARLY = 0.85
_EM_STEPS = 20


def carry(
    given: Any,
    givers: Array,
    takers: Array,
    n_neighbors: int,
    population: Array | None = None,
    correlations: Array | None = None,
) -> Matrix:
    """For each taker, the weighted mean or vote of what its nearest givers were `given`.

    With a `population` that the takers stand for, votes allow for its mix of classes. With the
    `correlations` of partners in each dimension, numbers may be translated linearly.
    """
    if not sp.issparse(given) and np.shape(given)[1:] == (1,):
        column = np.asarray(given)[:, 0]
        return carry(column, givers, takers, n_neighbors, population, correlations)[:, None]
    known, values, are_labels = _read_values(given, len(givers))
    givers = givers if len(known) == len(givers) else givers[known]
    if not are_labels and correlations is not None and not sp.issparse(values):
        table = values.reshape(len(values), -1)
        if (translate := _translation(givers, table, n_neighbors, correlations)) is not None:
            translated = translate.run(takers)  # counts and shares must stay in their range
            np.clip(translated, table.min(axis=0), table.max(axis=0), out=translated)
            return translated.reshape(-1, *values.shape[1:])
    indices, weights = _neighbors(takers, givers, n_neighbors)
    if not are_labels:
        return neighbor_matrix(indices, weights, len(known)) @ values
    numbers: dict[Hashable, int] = {}
    classes = np.array([numbers.setdefault(label, len(numbers)) for label in values])
    codes = classes[indices]
    if population is not None:
        near = indices, weights
        if population is not takers or len(takers) > _MOST_FITTED:
            near = _neighbors(spaced_rows(population, _MOST_FITTED), givers, n_neighbors)
        weights = weights * _prior_ratios(classes, *near)[codes]
    support = [(weights * (codes == column[:, None])).sum(axis=1) for column in codes.T]
    return values[indices[np.arange(len(indices)), np.argmax(support, axis=0)]]


def _neighbors(takers: Array, givers: Array, k: int) -> tuple[Array, Array]:
    squares, indices = nearest(takers, givers, k)
    return indices, _kernel_weights(squares)


def _kernel_weights(squares: Array) -> Array:
    weights = np.exp(-squares / (squares.mean(axis=1, keepdims=True) + 1e-30))
    return weights / weights.sum(axis=1, keepdims=True)


def _prior_ratios(classes: Array, indices: Array, weights: Array) -> Array:
    """Each class's share among the takers over its share among the givers (Saerens et al., 2002).

    The ratios have a gamma prior with mean 1. Its variance is what the votes' chi-squared statistic
    shows beyond chance, so where the mixes agree, or every row is a class, they stay at 1.
    """
    codes, n_takers = classes[indices], len(indices)
    expected = np.bincount(classes) * (n_takers / len(classes))
    counts = np.bincount(codes.ravel(), weights.ravel(), len(expected))
    by_chance = (len(expected) - 1) * (1 + n_takers / len(classes))
    variance = max(0, (np.square(counts - expected) / expected).sum() - by_chance) / n_takers
    ratios = np.ones(len(expected))
    for _ in range(_EM_STEPS):
        ratios = (1 + variance * counts) / (1 + variance * expected)
        votes = weights * ratios[codes]
        votes /= votes.sum(axis=1, keepdims=True)
        counts = np.bincount(codes.ravel(), votes.ravel(), len(expected))
    return ratios


def _translation(givers: Array, values: Array, k: int, correlations: Array) -> Linear | None:
    """Ridge regression on the embedding, unless neighbours predict left-out givers clearly better.

    Both are tried from simulated partners, which stray from the givers as the takers do.
    """
    H, Y = (spaced_rows(own, _MOST_FITTED).astype(np.float64) for own in (givers, values))
    centre, mean = H.mean(axis=0), Y.mean(axis=0)
    H, Y = H - centre, Y - mean
    gram = H.T @ H
    if len(H) <= k or not gram.any():
        return None
    root = whitener(gram, _RIDGE * gram.trace() / len(gram))
    weights = root @ (root.T @ (H.T @ Y))
    probe, truth = (spaced_rows(own, _MOST_COMPARED) for own in (H, Y))
    variances = gram.diagonal() / len(H)
    noise = np.random.default_rng(0).standard_normal(probe.shape)
    partners = probe * correlations + noise * np.sqrt((1 - correlations**2) * variances)
    leverage = np.minimum(np.square(probe @ root).sum(axis=1, keepdims=True) + 1 / len(H), 0.999)
    left_out = (probe @ weights - truth) * leverage / (1 - leverage)
    by_ridge = (partners * correlations) @ weights - truth + left_out
    squares, indices = nearest(partners, H, k + 1)
    own = spaced_rows(np.arange(len(H)), _MOST_COMPARED)[:, None]
    others = np.argsort(indices == own, axis=1, kind="stable")[:, :k]
    squares, indices = (np.take_along_axis(part, others, axis=1) for part in (squares, indices))
    by_neighbors = neighbor_matrix(indices, _kernel_weights(squares), len(H)) @ Y - truth
    if np.square(by_neighbors).sum() <= _CLEARLY * np.square(by_ridge).sum():
        return None
    # Least squares would shrink rows towards their mean, and an index would then find only hubs.
    # So this favours the dimensions that agree, but keeps the spread.
    gains = np.sqrt(correlations * variances.sum() / (correlations @ variances + 1e-30))
    weights *= gains[:, None]
    return Linear(weights, mean - centre @ weights)


def _read_values(given: Any, n_rows: int) -> tuple[Array, Matrix, bool]:
    """The rows whose values are known, those values, and whether they are labels."""
    as_objects = isinstance(given, list | tuple) or _has_label_dtype(given)
    values = (
        sp.csr_array(given)
        if sp.issparse(given)
        else np.asarray(given, object if as_objects else None)
    )
    if values.ndim not in (1, 2) or values.shape[0] != n_rows:
        raise InputError(f"values must have {n_rows} rows, as the source has, not {values.shape}.")
    if values.ndim == 2:
        values = values if values.dtype.kind == "f" else values.astype(np.float64)
        known = np.flatnonzero(~np.isnan(values.sum(axis=1)))
    else:
        known = np.flatnonzero(~is_missing(values))
    if not len(known):
        raise InputError("values holds nothing but None or NaN.")
    values = values if len(known) == n_rows else values[known]
    if values.dtype == object and len(set(map(type, values))) == 1:
        values = np.array(values.tolist())
    elif values.dtype == object and not any(isinstance(value, str) for value in values):
        values = values.astype(np.float64)
    return known, values, values.dtype.kind != "f" or _has_label_dtype(given)


def _has_label_dtype(column: Any) -> bool:
    """Whether a data frame's column is categorical, or of integers that may be missing."""
    return str(getattr(column, "dtype", "")).startswith(("category", "Categorical", "Int", "UInt"))
