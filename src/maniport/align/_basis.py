"""Smooth functions on one data set, from which its coordinates are mixed.

No one notion of smoothness suits all data, so there are several families, and the supervision
decides how much each counts. All are computed from a row's distances to some landmarks.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from maniport._chunks import stack_chunks
from maniport._types import Array
from maniport.align._dataset import Dataset
from maniport.align._row_map import RowMap, kernel_exponents
from maniport.numerics.graphs import (
    Neighbors,
    affinity_graph,
    geodesic_distances,
    kernel_components,
    laplacian,
    own_neighbors,
    smoothest,
)

#: Every row is compared with every landmark, so this sets the cost of placing rows.
_N_LANDMARKS = 1500
#: The first landmarks also centre the kernels, and fewer still are the sources of geodesics.
_N_PIVOTS, _N_SOURCES = 200, 72
#: In each family but the geodesic ones. The prior switches off those that are not needed.
_N_FUNCTIONS = 30
#: The first variance of a data set's offset. Each other family starts with a total of 0.2.
_OFFSET_VARIANCE = 0.1
#: The prior variance of a graph eigenvector falls with this power of its eigenvalue.
_SMOOTHNESS = 1.8


@dataclass(frozen=True)
class Basis:
    """Functions with mean 0 and variance 1, and lastly the constant.

    Attributes
    ----------
    map : RowMap
    variances : list of ndarray
        For each family, its functions' prior variances.
    moments : ndarray of shape (n_functions, n_functions)
        The mean of ``b b'`` over the landmarks.
    rows, values : ndarray of shape (n_landmarks,) and (n_landmarks, n_functions)
        The landmarks' rows in the data set, and their functions.
    shape : tuple
        The data set's.
    """

    map: RowMap
    variances: list[Array]
    moments: Array
    rows: Array
    values: Array
    shape: tuple[int, int]

    def suits(self, data: Dataset) -> bool:
        """Whether `data` seems to be the data set that this was made for."""
        probe = slice(None, None, 1 + len(self.rows) // 50)
        return data.shape == self.shape and np.allclose(
            self.map(data.take(self.rows[probe])), self.values[probe], atol=0.05
        )


def fit_basis(data: Dataset) -> Basis:
    """Graph eigenvectors, two geodesic families, and linear and kernel principal components."""
    rows, space = data.landmarks(_N_LANDMARKS)
    n = len(space)
    squares = stack_chunks(space.own_distances, n, n)
    n_neighbors = max(4, round(n**0.5 / 2))
    near = own_neighbors(lambda at: squares[at].copy(), n, max(n_neighbors, 7))
    # Three neighbours follow a curve without shortcuts; seven unroll a surface, as Isomap does.
    thin, broad = (geodesic_distances(near.first(k), np.arange(n)[:_N_SOURCES]) for k in (3, 7))
    on_graph = [
        _eigenvectors(near.first(n_neighbors)),
        _coordinates(np.exp(-(thin**2) / _typical(thin**2)), 20),
        _coordinates(-(broad**2), 6),
    ]

    width = _typical(squares[:, :_N_PIVOTS]) / 2
    exponents = kernel_exponents(squares[:, :_N_PIVOTS].astype(np.float64), width)
    kernels = [exponents, np.exp(exponents)]
    principal = [kernel_components(kernel, _N_FUNCTIONS) for kernel in kernels]

    local, pivots = np.hstack([values for values, _ in on_graph]), np.hstack(kernels)
    mixing = block_diag(*(own for own, _ in principal))
    at_landmarks = np.c_[local, np.tile(-pivots.mean(axis=0) @ mixing, (n, 1)), np.ones(n)]
    of_pivots = np.pad(mixing, ((0, 0), (local.shape[1], 1)))
    values = at_landmarks + pivots @ of_pivots
    families = [variances for _, variances in on_graph + principal]
    variances = [family / family.sum() / len(families) for family in families if len(family)]
    return Basis(
        RowMap(space, at_landmarks, of_pivots, width),
        [*variances, np.array([_OFFSET_VARIANCE])],
        (values.T @ values / n).astype(np.float32),
        rows,
        values.astype(np.float32),
        data.shape,
    )


def _eigenvectors(near: Neighbors) -> tuple[Array, Array]:
    """The smoothest functions on the neighbour graph, and their prior variances."""
    graph = affinity_graph(near)
    values, functions = smoothest(laplacian(graph), graph.sum(axis=1), _N_FUNCTIONS)
    return functions - functions.mean(axis=0), (values + values[:3].max() + 1e-12) ** -_SMOOTHNESS


def _coordinates(similarities: Array, n_components: int) -> tuple[Array, Array]:
    """The rows' kernel principal components, and the variance that each had."""
    mixing, energies = kernel_components(similarities, n_components)
    return (similarities - similarities.mean(axis=0)) @ mixing, energies


def _typical(squares: Array) -> float:
    """The median of those that are not 0."""
    some = squares[:200]
    return float(np.median(some[some > 1e-9 * np.median(some)]))
