"""Neighbour graphs, and what is computed on them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components, dijkstra, minimum_spanning_tree
from scipy.sparse.linalg import eigsh

from maniport._chunks import map_chunks
from maniport._types import Array, Matrix
from maniport.numerics.neighbors import smallest
from maniport.numerics.rows import reciprocal
from maniport.numerics.subspaces import fix_signs

#: The weight of an edge that joins two pieces of a graph, and the least of any edge.
_BRIDGE = 0.01
#: Up to this many rows, a dense eigensolver beats Lanczos.
_DENSE_ROWS = 400

#: Squared distances from some of the rows to all of them.
Distances = Callable[[slice], Array]


@dataclass(frozen=True)
class Neighbors:
    """Each row's nearest other rows, in order: their squared distances and their indices."""

    distances: Distances
    squares: Array
    indices: Array

    def first(self, k: int) -> "Neighbors":
        return Neighbors(self.distances, self.squares[:, :k], self.indices[:, :k])


def neighbor_matrix(indices: Array, weights: Array, n_columns: int | None = None) -> Matrix:
    """The sparse matrix that holds ``weights[i, j]`` at ``(i, indices[i, j])``."""
    n_rows, k = indices.shape
    parts = (weights.flatten(), indices.flatten(), np.arange(n_rows + 1) * k)
    return sp.csr_array(parts, shape=(n_rows, n_columns or n_rows))


def normalise(graph: Matrix) -> Matrix:
    """``D^-1/2 W D^-1/2``, where ``D`` holds the degrees."""
    scaling = sp.diags_array(np.sqrt(reciprocal(graph.sum(axis=1))))
    return scaling @ graph @ scaling


def diffuse(graph: Matrix, scores: Array, reach: float) -> Array:
    """Label spreading (Zhou et al., 2004): iterate ``F = reach graph F + (1 - reach) scores``."""
    spread, kept = scores, (1 - reach) * scores
    step = graph * reach
    for _ in range(int(np.log(0.05) / np.log(reach)) + 1 if reach > 0 else 0):
        spread = step @ spread
        spread += kept
    return spread


def laplacian(graph: Matrix) -> Matrix:
    """``D - W``, for a symmetric graph."""
    return sp.csr_array(sp.diags_array(graph.sum(axis=1)) - graph)


def own_neighbors(distances: Distances, n_rows: int, k: int) -> Neighbors:
    """Each row's `k` nearest other rows."""

    def run(rows: slice) -> tuple[Array, Array]:
        block = distances(rows)
        np.fill_diagonal(block[:, rows], np.inf)
        return smallest(block, min(k, n_rows - 1))

    squares, indices = zip(*map_chunks(run, n_rows, n_rows), strict=True)
    return Neighbors(distances, np.concatenate(squares), np.concatenate(indices))


def affinity_graph(near: Neighbors) -> Matrix:
    """A connected, symmetric neighbour graph with mean degree 1.

    Weights are ``exp(-d^2 / (s_i s_j))``, where ``s`` is a row's typical distance to its
    neighbours (Zelnik-Manor and Perona, 2004), so they do not depend on the units.
    """
    squares = near.squares.astype(np.float64)
    reach = np.sqrt(squares.mean(axis=1) + 1e-9 * squares.mean() + 1e-300)
    weights = np.maximum(np.exp(-squares / reach[:, None] / reach[near.indices]), _BRIDGE)
    links = neighbor_matrix(near.indices, weights)
    graph = _connected(links, near.distances, lambda gaps: np.full_like(gaps, _BRIDGE))
    return graph / graph.sum(axis=1).mean()


def geodesic_distances(near: Neighbors, sources: Array) -> Array:
    """The lengths of the shortest paths over the neighbour graph, (n_rows, n_sources)."""
    links = neighbor_matrix(near.indices, np.sqrt(near.squares) + 1e-9)
    graph = _connected(links, near.distances, np.sqrt)
    graph.indices, graph.indptr = graph.indices.astype(np.int32), graph.indptr.astype(np.int32)
    return dijkstra(graph, indices=sources).T


def smoothest(roughness: Matrix, degrees: Array, n_functions: int) -> tuple[Array, Array]:
    """The lowest solutions of ``roughness f = value degrees f``, past the constant one.

    Returns their values, and the functions as columns with mean square 1.
    """
    n, scaling = len(degrees), sp.diags_array(degrees**-0.5)
    n_functions = min(n_functions, n - 1)
    matrix = scaling @ roughness @ scaling
    if n <= max(_DENSE_ROWS, 3 * n_functions):
        values, vectors = eigh(matrix.toarray(), subset_by_index=(0, n_functions))
    else:
        # ARPACK's tolerance is relative, so move the eigenvalues away from 0.
        start, shifted = np.random.default_rng(0).random(n), matrix - sp.eye_array(n)
        size = min(n, 2 * n_functions + 30)
        values, vectors = eigsh(shifted, n_functions + 1, which="SA", v0=start, ncv=size, tol=1e-6)
        values += 1
    functions = fix_signs(scaling @ vectors[:, 1:])
    return np.maximum(values[1:], 0), functions / np.sqrt(np.mean(functions**2, axis=0))


def kernel_components(similarities: Array, n_components: int) -> tuple[Array, Array]:
    """Nystrom's kernel PCA, from the rows' similarities to the first few of them.

    Returns what the similarities are multiplied by, and the variance that each component had.
    """
    n = similarities.shape[1]
    core = similarities[:n] - similarities[:n].mean(axis=0)
    core -= core.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(core)
    kept = np.flatnonzero(values > max(1e-4 * values[-1], 1e-12))[-3 * n_components :]
    whitening = vectors[:, kept] / np.sqrt(values[kept])
    scores = (similarities - similarities.mean(axis=0)) @ whitening
    energies, axes = np.linalg.eigh(scores.T @ scores / len(scores))
    energies, axes = energies[::-1][:n_components], axes[:, ::-1][:, :n_components]
    return fix_signs(whitening @ axes) / np.sqrt(energies), energies


def hop_counts(squares: Array, k: int, n_sources: int) -> Array:
    """The fewest steps from each row to the first few, over the graph of `k` nearest neighbours.

    Rows that no path reaches are as far as the farthest that one does.
    """
    near = squares <= np.partition(squares, k, axis=1)[:, k, None]
    links = (near | near.T).astype(np.float32)
    reached = links[:, :n_sources].copy()
    np.fill_diagonal(reached, 1)
    hops = 1 - np.eye(*reached.shape, dtype=np.float32)
    while ((further := np.minimum(links @ reached + reached, 1)) != reached).any():
        hops += 1 - reached
        reached = further
    return hops + (1 - reached) * (hops.max() == 1)


def strongest_tree(strengths: Array) -> list[tuple[int, int]]:
    """The edges ``(a, b)``, with a < b, of a maximum spanning forest of an upper triangle."""
    tree = minimum_spanning_tree(np.triu(reciprocal(strengths), 1))
    return sorted(map(tuple, np.sort(np.transpose(tree.nonzero())).tolist()))


def lle_matrix(near: Neighbors) -> Matrix:
    """``(I - W)'(I - W)``, where ``W`` rebuilds each row from its neighbours (Roweis and Saul).

    The local Gram matrices come from distances alone, so any metric will do.
    """
    squares, indices, n_rows = near.squares, near.indices, len(near.indices)
    between = np.empty((n_rows, indices.shape[1], indices.shape[1]))

    def fill(rows: slice) -> None:
        owner, place = np.nonzero((indices >= rows.start) & (indices < rows.stop))
        local = indices[owner, place, None] - rows.start
        between[owner, place] = near.distances(rows)[local, indices[owner]]

    map_chunks(fill, n_rows, n_rows)
    values, vectors = np.linalg.eigh((squares[:, None] + squares[..., None] - between) / 2)
    values = np.maximum(values, 0)
    values += 1e-3 * values.sum(axis=1, keepdims=True) + 1e-9 * values.mean() + 1e-300
    weights = (vectors @ (vectors.sum(axis=1) * values[:, :1] / values)[..., None])[..., 0]
    weights /= weights.sum(axis=1, keepdims=True)
    residual = sp.eye_array(n_rows) - neighbor_matrix(indices, weights)
    return sp.csr_array(residual.T @ residual)


def _connected(graph: Matrix, distances: Distances, weigh: Callable[[Array], Array]) -> Matrix:
    """Make `graph` symmetric, and join each piece to its nearest until one is left (Boruvka)."""
    graph = graph.maximum(graph.T)
    n_pieces, pieces = connected_components(graph, directed=False)
    if n_pieces == 1:
        return graph

    def outside(rows: slice) -> Array:
        return np.where(pieces[rows, None] == pieces, np.inf, distances(rows))

    across = own_neighbors(outside, len(pieces), 1)
    gaps, others = across.squares[:, 0], across.indices[:, 0]
    order = np.lexsort((gaps, pieces))
    closest = order[np.searchsorted(pieces[order], np.arange(n_pieces))]
    links = sp.csr_array((weigh(gaps[closest]) + 1e-9, (closest, others[closest])), graph.shape)
    return _connected(graph + links, distances, weigh)
