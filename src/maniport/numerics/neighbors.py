"""Exact nearest neighbours, a chunk of queries at a time."""

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from maniport._arrays import is_on_device, namespace
from maniport._chunks import map_chunks, serial_blas
from maniport._types import Array, Matrix
from maniport.numerics.rows import dense, scale_rows, squared_norms

#: Up to this many columns, a tree beats comparing every pair; among many points, up to thrice.
_TREE_WIDTH = 10


def nearest(
    queries: Matrix, points: Matrix, k: int, *, skip_self: bool = False
) -> tuple[Array, Array]:
    """Squared distances to each query's `k` nearest points, and their indices, nearest first.

    Fewer come back if there are not that many. With `skip_self`, the queries are the points, and
    none is its own neighbour.
    """
    k = min(k, points.shape[0] - skip_self)
    if _suits_a_tree(points):
        return _nearest_by_tree(queries, points, k, skip_self)
    halves = squared_norms(points) / 2

    def run(rows: slice) -> tuple[Array, Array]:
        signs = np.full(rows.stop - rows.start, -1, queries.dtype)
        products = dense(scale_rows(queries[rows], signs) @ points.T)
        if skip_self:
            np.fill_diagonal(products[:, rows], np.inf)
        values, indices = _best(products, halves, k)
        return np.maximum(2 * values + squared_norms(queries[rows])[:, None], 0), indices

    distances, indices = zip(*map_chunks(run, queries.shape[0], points.shape[0]), strict=True)
    return np.concatenate(distances), np.concatenate(indices)


def smallest(values: Array, k: int) -> tuple[Array, Array]:
    """The `k` smallest values of each row, in order, and their columns."""
    k = min(k, values.shape[1])
    if is_on_device(values):  # the array API has no partial sort
        xp = namespace(values)
        indices = xp.argsort(values, axis=1, stable=False)[:, :k]
        return xp.take_along_axis(values, indices, axis=1), indices
    return _best(values, np.zeros(values.shape[1]), k)


def _best(products: Array, halves: Array, k: int) -> tuple[Array, Array]:
    values = np.empty((len(products), k), products.dtype)
    indices = np.zeros(values.shape, np.intp)
    if k:
        _keep_smallest(np.ascontiguousarray(products), halves.astype(values.dtype), values, indices)
    return values, indices


def _suits_a_tree(points: Matrix) -> bool:
    n_points, width = points.shape
    limit = 3 * _TREE_WIDTH if n_points > 20_000 else _TREE_WIDTH
    return isinstance(points, np.ndarray) and n_points > 2000 and width <= limit


def _nearest_by_tree(queries: Array, points: Array, k: int, skip_self: bool) -> tuple[Array, Array]:
    with serial_blas() as n_threads:
        ranks = np.arange(1, k + skip_self + 1)
        distances, indices = KDTree(points).query(queries, ranks, workers=n_threads)
    if skip_self:
        others = indices != np.arange(len(indices))[:, None]
        others[others.all(axis=1), -1] = False  # among duplicates a row may not find itself
        distances, indices = distances[others].reshape(-1, k), indices[others].reshape(-1, k)
    return distances**2, indices


@njit(cache=True, nogil=True)
def _keep_smallest(products: Array, halves: Array, values: Array, indices: Array) -> None:
    """The smallest of ``halves + products`` in each row, in order; the first of equals wins."""
    k, n_points = values.shape[1], len(halves)
    for row in range(len(products)):
        values[row] = np.inf
        for start in range(0, n_points, 32):
            # Most blocks hold nothing better, and counting vectorises where branching would not.
            block, offsets = products[row, start : start + 32], halves[start : start + 32]
            worst, n_better = values[row, k - 1], 0
            for j in range(len(block)):
                n_better += offsets[j] + block[j] < worst
            for j in range(len(block) if n_better else 0):
                value, place = offsets[j] + block[j], k - 1
                if value < values[row, place]:
                    while place and value < values[row, place - 1]:
                        values[row, place] = values[row, place - 1]
                        indices[row, place] = indices[row, place - 1]
                        place -= 1
                    values[row, place], indices[row, place] = value, start + j
