"""The shape of a set of rows, as a factor ``F`` of its centred similarities ``F F'``."""

from dataclasses import dataclass

import numpy as np

from maniport._types import Array
from maniport.numerics.canonical import half_whitening, softening
from maniport.numerics.graphs import (
    geodesic_distances,
    hop_counts,
    kernel_components,
    own_neighbors,
)
from maniport.numerics.neighbors import nearest

#: Graphs link each row to these shares of the rows. Small ones follow a cluster's inner shape, and
#: large ones say how clusters lie.
_NEIGHBORHOODS = (0.03, 0.09, 0.27)
#: So few neighbours follow a curve, and a surface that is rolled up, without shortcuts.
_FEW_NEIGHBORS, _N_GEODESIC_SOURCES = (2, 5), 100
#: Distances are taken to this many rows, and reduced to this rank; directions keep twice as many.
_N_SOURCES, _RANK = 300, 24
#: The share of a detailed shape that comes from the rows' directions, and not from the graphs.
_DIRECTIONS = 0.6
_N_CENTRES = 100


@dataclass(frozen=True)
class Shape:
    """Two factors, each with ``mean((F F')^2) = 1``, and clusters of the rows.

    Attributes
    ----------
    outline, detail : ndarray of shape (n_rows, rank)
        The first has few false matches, and the second tells near rows apart.
    clusters : ndarray of shape (n_rows,)
    """

    outline: Array
    detail: Array
    clusters: Array

    @classmethod
    def of(cls, outline: Array, detail: Array) -> "Shape":
        """With the clusters that a few steps of Lloyd's method find."""
        centres = outline[:_N_CENTRES]
        for _ in range(4):
            clusters = np.unique(nearest(outline, centres, 1)[1][:, 0], return_inverse=True)[1]
            centres = (shape := cls(outline, detail, clusters)).centres(outline)
        return shape

    @property
    def masses(self) -> Array:
        return (np.bincount(self.clusters) / len(self.clusters)).astype(np.float32)

    def centres(self, values: Array) -> Array:
        """Each cluster's mean of its rows' `values`."""
        members = (self.clusters == np.arange(self.clusters.max() + 1)[:, None]).astype(np.float32)
        return members @ values / members.sum(axis=1, keepdims=True)


def as_cloud(squares: Array) -> Shape:
    """From steps over neighbour graphs, which noise hardly moves, as in SCOT (Demetci et al.).

    `squares` are the squared distances among rows in random order.
    """
    n_rows = len(squares)
    counts = [min(max(2, round(share * n_rows)), n_rows - 1) for share in _NEIGHBORHOODS]
    hops = [_centred(hop_counts(squares, k, _N_SOURCES)) for k in counts]
    outline = _unit(_factor(np.sum(hops, axis=0), _RANK))
    Z = _factor(squares[:, :_N_SOURCES], 2 * _RANK)
    Z *= half_whitening(Z.var(axis=0))
    Z /= np.sqrt(np.vecdot(Z, Z) + softening(Z.var(axis=0)))[:, None]
    parts = outline * (1 - _DIRECTIONS) ** 0.5, _unit(Z - Z.mean(axis=0)) * _DIRECTIONS**0.5
    return Shape.of(outline, _unit(np.hstack(parts)))


def as_manifolds(squares: Array) -> list[Shape]:
    """From geodesic distances, which do not depend on how a curve or a surface is bent."""
    near = own_neighbors(lambda rows: squares[rows].copy(), len(squares), max(_FEW_NEIGHBORS))
    sources = np.arange(len(squares))[:_N_GEODESIC_SOURCES]
    paths = [geodesic_distances(near.first(k), sources) for k in _FEW_NEIGHBORS]
    return [Shape.of(factor := _unit(_factor(own, _RANK)), factor) for own in paths]


def _centred(distances: Array) -> Array:
    """With rows and columns of mean 0, and a deviation of 1."""
    distances = distances - distances.mean(axis=0)
    distances -= distances.mean(axis=1, keepdims=True)
    return distances / (distances.std() + 1e-30)


def _factor(distances: Array, rank: int) -> Array:
    similarities = -_centred(distances.astype(np.float64))
    mixing, energies = kernel_components(similarities, rank)
    return similarities @ mixing * np.sqrt(energies)


def _unit(F: Array) -> Array:
    return (F / np.sqrt(np.linalg.norm(F.T @ F / len(F)))).astype(np.float32)
