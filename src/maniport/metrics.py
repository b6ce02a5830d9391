"""Scores for an alignment. None of them holds a rows-by-rows matrix."""

from typing import Any

import numpy as np
from numba import njit

from maniport._checks import check_triplets, is_missing, stack_sets
from maniport._chunks import map_chunks
from maniport._errors import InputError
from maniport._settings import check_number
from maniport._types import Array

__all__ = ["foscttm", "label_transfer_accuracy", "triplet_accuracy"]


def triplet_accuracy(embeddings: Any, triplets: Any, weights: Any = None) -> float:
    """The share of triplets whose anchor is nearer to the second row than to the third.

    A tie counts half, so a collapsed embedding scores 0.5, as chance does.

    Parameters
    ----------
    embeddings : array-like of shape (n_rows, n_components), or a list of them
    triplets : array-like of shape (n_triplets, 3)
        Indices into the stacked rows.
    weights : array-like of shape (n_triplets,), optional

    Examples
    --------
    >>> triplet_accuracy(np.array([[0.0], [1.0], [3.0]]), [[0, 1, 2], [2, 0, 1]])
    0.5
    """
    points = stack_sets("embeddings", embeddings)[1]
    checked = check_triplets("triplets", triplets, [len(points)] * 3)
    if not len(checked):
        raise InputError("triplets is empty, so there is nothing to score.")
    return float(np.average(np.sign(triplet_margins(points, checked)), weights=weights) + 1) / 2


def triplet_margins(points: Array, triplets: Array) -> Array:
    """``|anchor - farther|^2 - |anchor - closer|^2``: positive where a triplet holds."""
    anchor, closer, farther = (points[column] for column in triplets.T)
    return np.vecdot(closer - farther, (anchor - closer) + (anchor - farther))


def foscttm(first: Any, second: Any) -> float:
    """The fraction of samples closer than the true match, averaged both ways (Liu et al., 2019).

    Lower is better, and chance is 0.5. A tie counts half, so a collapsed embedding scores 0.5.

    Parameters
    ----------
    first, second : array-like of shape (n_rows, n_components)
        Row i of one is the true match of row i of the other.

    Examples
    --------
    >>> foscttm([[0], [1], [2]], [[0.1], [1.1], [2.1]])
    0.0
    """
    (A, B), _ = stack_sets("the embeddings", [first, second])
    if len(A) != len(B) or len(A) < 2:
        raise InputError(f"Matched rows, at least 2, are needed; got {len(A)} and {len(B)}.")

    n, columns = len(A), np.ascontiguousarray(B.T)
    true = np.zeros(n)
    for gaps in (A - B).T:  # summed in the kernel's order, so that equal distances are equal
        true += gaps * gaps
    halves = map_chunks(lambda rows: _count_closer(A[rows], columns, true[rows], true), n, n // 20)
    return float(sum(halves) - 2 * n) / (4 * n * (n - 1))


@njit(cache=True, nogil=True)
def _count_closer(rows: Array, columns: Array, own: Array, others: Array) -> int:
    """Over all pairs and both ways: 2 for each that is closer than the match, and 1 for a tie."""
    total, squares = 0, np.empty(1024)
    for start in range(0, len(others), 1024):
        theirs = others[start : start + 1024]
        for i in range(len(rows)):
            squares[:] = 0.0
            for r in range(len(columns)):
                x, column = rows[i, r], columns[r, start : start + 1024]
                for j in range(len(theirs)):
                    squares[j] += (x - column[j]) * (x - column[j])
            mine = own[i]
            for j in range(len(theirs)):
                total += (squares[j] < mine) + (squares[j] <= mine)
                total += (squares[j] < theirs[j]) + (squares[j] <= theirs[j])
    return total


def label_transfer_accuracy(
    source: Any, source_labels: Any, target: Any, target_labels: Any, n_neighbors: int = 5
) -> float:
    """The share of target rows whose nearest source rows vote for the right label.

    Rows whose label is None or NaN are left out, on both sides.

    Parameters
    ----------
    source, target : array-like of shape (n_rows, n_components)
    source_labels, target_labels : array-like of shape (n_rows,)
    n_neighbors : int, default=5
    """
    from sklearn.neighbors import KNeighborsClassifier

    check_number("n_neighbors", n_neighbors, 1)
    (A, B), _ = stack_sets("the embeddings", [source, target])
    known = []
    for name, rows, given in ("source", A, source_labels), ("target", B, target_labels):
        labels = np.asarray(given, dtype=object)
        if labels.shape != (len(rows),) or (missing := is_missing(labels)).all():
            raise InputError(f"{name}_labels must hold a label for each of {len(rows)} rows.")
        known.append((rows[~missing], np.array(labels[~missing].tolist())))
    voter = KNeighborsClassifier(min(n_neighbors, len(known[0][0]))).fit(*known[0])
    return float(voter.score(*known[1]))
