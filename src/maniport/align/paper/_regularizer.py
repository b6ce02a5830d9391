"""The matrix ``M`` whose quadratic form measures how rough an embedding is."""

import numpy as np
import scipy.sparse as sp

from maniport._errors import InputError
from maniport._layout import Layout
from maniport._types import Array, Matrix
from maniport.align._inputs import space_of
from maniport.numerics.graphs import affinity_graph, laplacian, lle_matrix, own_neighbors

#: An exact neighbour graph takes time quadratic in the rows.
_MOST_ROWS = 100_000


def check_graph_size(method: str, n_rows: int) -> None:
    """Refuse more rows than a method on the exact graph can handle."""
    if n_rows > _MOST_ROWS:
        raise InputError(
            f"{method} takes at most {_MOST_ROWS:,} rows in all, and these are {n_rows:,}. "
            "ManifoldAligner has no such limit."
        )


def roughness(
    sets: list[Matrix], metrics: list[str], layout: Layout, kind: str, n_neighbors: int
) -> Matrix:
    """Each data set's graph Laplacian or LLE matrix, on the diagonal."""
    blocks = []
    for name, X, metric in zip(layout.names, sets, metrics, strict=True):
        rows = np.arange(X.shape[0])
        space = space_of(name, X.astype(np.float64, copy=False), metric, rows, len(rows))
        near = own_neighbors(space.own_distances, len(space), n_neighbors)
        blocks.append(lle_matrix(near) if kind == "lle" else laplacian(affinity_graph(near)))
    return sp.csr_array(sp.block_diag(blocks))


def pair_penalty(pairs: Array, n_rows: int) -> Matrix:
    """The matrix of ``sum |h_i - h_j|^2`` over `pairs`."""
    links = sp.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(n_rows, n_rows))
    return laplacian(links + links.T)
