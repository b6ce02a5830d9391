"""Smooth functions on one data set, from which its coordinates are mixed.

No one notion of smoothness suits all data, so there are several families, and the supervision
decides how much each counts. All are computed from a row's distances to some landmarks.
"""

from dataclasses import dataclass, replace

import numpy as np

from maniport._arrays import beside, exp_in_place, namespace
from maniport._chunks import stack_chunks
from maniport._types import Array, Matrix
from maniport.align._regularizer import refuse_one_point
from maniport.numerics.graphs import affinity_graph, geodesic_distances, laplacian, smoothest
from maniport.numerics.neighbors import smallest
from maniport.numerics.rows import fetch, map_rows
from maniport.numerics.spaces import Space
from maniport.numerics.subspaces import fix_signs

_N_LANDMARKS = 1500
#: The first landmarks also centre the kernels, and fewer still are the sources of geodesics.
_N_PIVOTS, _N_SOURCES = 200, 72
_N_FUNCTIONS = 30
#: Graph functions reach a new row from this many landmarks.
_N_INTERPOLATED = 6
#: The first variance of a data set's offset. Each other family starts with a total of 0.2.
_OFFSET_VARIANCE = 0.02
#: The prior variance of a graph eigenvector falls with this power of its eigenvalue.
_SMOOTHNESS = 1.8


@dataclass(frozen=True)
class RowMap:
    """A map from raw rows to some columns, in three parts that are added up.

    Attributes
    ----------
    space : Space
        Holds the landmarks.
    at_landmarks : ndarray of shape (n_landmarks, n_columns)
        Interpolated between the nearest landmarks.
    of_pivots : ndarray of shape (2 n_pivots, n_columns)
        Multiplies the squared distances to the first landmarks, and their Gaussian kernel.
    width : float
        Of that kernel: a typical squared distance.
    """

    space: Space
    at_landmarks: Array
    of_pivots: Array
    width: float

    def __call__(self, X: Matrix) -> Array:
        return map_rows(self._place, X, len(self.space))

    def _place(self, X: Matrix) -> Array:
        squares = self.space.distances(X)
        xp = namespace(squares)
        near, indices = smallest(squares, _N_INTERPOLATED + 1)
        # Shepard's weights, fading to 0 at the next landmark: continuous, and exact on landmarks.
        inverse = 1 / xp.clip(near, min=1e-6 * self.width)
        weights = inverse[:, :-1] - 0.999 * inverse[:, -1:]
        weights = weights / xp.sum(weights, axis=1, keepdims=True)
        values = xp.take(
            beside(squares, self.at_landmarks), xp.reshape(indices[:, :-1], (-1,)), axis=0
        )
        local = (weights[:, None, :] @ xp.reshape(values, (*weights.shape, values.shape[1])))[
            :, 0, :
        ]
        n_pivots = len(self.of_pivots) // 2
        scaled, of_pivots = (
            _scaled(squares[:, :n_pivots], self.width),
            beside(squares, self.of_pivots),
        )
        return (
            local
            + scaled @ of_pivots[:n_pivots, :]
            + exp_in_place(scaled) @ of_pivots[n_pivots:, :]
        )

    def mixed(self, weights: Array, shift: Array) -> "RowMap":
        """The map to ``columns @ weights + shift``."""
        local = self.at_landmarks @ weights + shift
        return replace(self, at_landmarks=local, of_pivots=self.of_pivots @ weights)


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

    def suits(self, X: Matrix) -> bool:
        """Whether `X` seems to be the data set that this was made for."""
        probe = slice(None, None, 1 + len(self.rows) // 50)
        return X.shape == self.shape and np.allclose(
            self.map(fetch("the data set", X, self.rows[probe])), self.values[probe], atol=0.05
        )


def fit_basis(name: object, X: Matrix, metric: str, rng: np.random.Generator) -> Basis:
    """Graph eigenvectors, two geodesic families, and linear and kernel principal components."""
    rows, space, squares = _landmarks(name, X, metric, rng)
    n = len(space)

    def distances(at: slice) -> Array:
        return squares[at].copy()

    graph = affinity_graph(distances, n, max(4, round(n**0.5 / 2)))
    values, functions = smoothest(laplacian(graph), graph.sum(axis=1), _N_FUNCTIONS)
    local = [
        (functions - functions.mean(axis=0), (values + values[:3].max() + 1e-12) ** -_SMOOTHNESS)
    ]
    sources = np.arange(min(n, _N_SOURCES))
    # Three neighbours follow a curve without shortcuts; seven unroll a surface, as Isomap does.
    thin, broad = (geodesic_distances(distances, n, k, sources) ** 2 for k in (3, 7))
    for similarities, count in (np.exp(-thin / _typical(thin)), 20), (-broad, 6):
        mixing, energies = _components(similarities, count)
        local.append(((similarities - similarities.mean(axis=0)) @ mixing, energies))

    width = _typical(squares[:, :_N_PIVOTS]) / 2
    scaled = _scaled(squares[:, :_N_PIVOTS].astype(np.float64), width)
    pivots = np.hstack([scaled, np.exp(scaled)])
    (linear, spectrum), (curved, energies) = (
        _components(p, _N_FUNCTIONS) for p in np.hsplit(pivots, 2)
    )
    n_local = sum(len(variances) for _, variances in local)
    of_pivots = np.zeros((pivots.shape[1], n_local + len(spectrum) + len(energies) + 1))
    of_pivots[: len(linear), n_local : n_local + len(spectrum)] = linear
    of_pivots[len(linear) :, n_local + len(spectrum) : -1] = curved
    at_landmarks = np.tile(-pivots.mean(axis=0) @ of_pivots, (n, 1))
    at_landmarks[:, :n_local] = np.hstack([functions for functions, _ in local])
    at_landmarks[:, -1] = 1
    families = [variances for _, variances in local] + [spectrum, energies]
    variances = [family / family.sum() / len(families) for family in families if len(family)]
    everything = at_landmarks + pivots @ of_pivots
    moments = (everything.T @ everything / n).astype(np.float32)
    row_map = RowMap(space, at_landmarks, of_pivots, width)
    variances.append(np.array([_OFFSET_VARIANCE]))
    return Basis(row_map, variances, moments, rows, everything.astype(np.float32), X.shape)


def _landmarks(
    name: object, X: Matrix, metric: str, rng: np.random.Generator
) -> tuple[Array, Space, Array]:
    """Distinct rows in random order, their space, and their squared distances."""
    rows = rng.choice(X.shape[0], min(X.shape[0], 4 * _N_LANDMARKS), replace=False)
    # Equal rows have equal products with one generic vector.
    sample = fetch(f"datasets[{name!r}]", X, rows).astype(np.float64)
    fingerprints = (sample * rng.random(X.shape[1])).sum(axis=1)
    firsts = np.sort(np.unique(fingerprints, return_index=True)[1])[:_N_LANDMARKS]
    space = Space.around(sample[firsts].astype(X.dtype), metric)
    refuse_one_point(name, space)
    return rows[firsts], space, stack_chunks(space.own_distances, len(space), len(space))


def _typical(squares: Array) -> float:
    return float(np.median(squares[:200][squares[:200] > 1e-9 * np.median(squares[:200])]))


def _scaled(squares: Array, width: float) -> Array:
    # Beyond a few widths a row is an outlier, and must not be thrown out of the embedding.
    return namespace(squares).clip(squares * (-1 / width), min=-30.0)


def _components(similarities: Array, n_components: int) -> tuple[Array, Array]:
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
    energies, axes = (
        a[..., ::-1][..., :n_components] for a in np.linalg.eigh(scores.T @ scores / len(scores))
    )
    return fix_signs(whitening @ axes) / np.sqrt(energies), energies
