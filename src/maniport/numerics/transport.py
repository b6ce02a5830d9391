"""The dictionaries of Shrivastava, Shekhar and Patel (2014), section 4, in factored form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maniport import grassmann
from maniport._storable import storable
from maniport._types import Array, Matrix
from maniport.numerics.pursuit import sparse_codes

#: Class subspaces lie far apart, where the iteration creeps; later steps change no prediction.
_KARCHER_STEPS = 20


@storable
@dataclass(frozen=True)
class TransportPath:
    """K transported and K1 closing dictionaries, all made from a few hundred directions.

    Attributes
    ----------
    directions : ndarray of shape (n_features, 2 d + 2 n_atoms)
        The plane of the rotation, the source atoms, and the tangents of the closing geodesics.
    corrections : ndarray of shape (2 d, K, n_atoms)
        What each rotation adds to the source atoms, in terms of its plane.
    closing : ndarray of shape (n_subspaces, 2 d, K1, d)
        The closing subspaces, in terms of the last transported ones and the tangents.
    """

    directions: Array
    corrections: Array
    closing: Array

    @property
    def n_columns(self) -> int:
        return (self.corrections.shape[1] + self.closing.shape[2]) * self.corrections.shape[2]

    def correlate(self, X: Matrix) -> Array:
        """The products of rows with every atom, (n_rows, K + K1, n_atoms)."""
        return self._expand(X @ self.directions)

    def encode(self, X: Matrix, n_nonzero: int) -> Matrix:
        """The solutions of equation (7) on every dictionary, side by side."""
        K, K1 = self.corrections.shape[1], self.closing.shape[2]
        which = np.maximum(np.arange(K + K1) - (K - 1), 0)
        return sparse_codes(X, self.correlate, self._grams, which, n_nonzero)

    def dictionaries(self) -> Array:
        """All atoms, (K + K1, n_atoms, n_features)."""
        return np.ascontiguousarray(np.moveaxis(self._expand(self.directions), 0, -1))

    @cached_property
    def _grams(self) -> Array:
        """One Gram matrix for the transported dictionaries, then one for each closing one."""
        K = self.corrections.shape[1]
        mixtures = self._expand(np.eye(self.directions.shape[1])).swapaxes(0, 1)[K - 1 :]
        return mixtures.mT @ (self.directions.T @ self.directions) @ mixtures

    def _expand(self, products: Array) -> Array:
        n_rows = len(products)
        plane, K, n_atoms = self.corrections.shape
        n_subspaces, _, K1, d = self.closing.shape
        out = np.empty((n_rows, K + K1, n_atoms))
        turned = products[:, :plane] @ self.corrections.reshape(plane, -1)
        source = products[:, None, plane : plane + n_atoms]
        np.add(turned.reshape(n_rows, K, n_atoms), source, out=out[:, :K])
        ends = [out[:, K - 1], products[:, plane + n_atoms :]]
        pairs = np.concatenate([end.reshape(n_rows, n_subspaces, d) for end in ends], axis=2)
        closed = pairs.swapaxes(0, 1) @ self.closing.reshape(n_subspaces, 2 * d, K1 * d)
        closed = closed.reshape(n_subspaces, n_rows, K1, d).transpose(1, 2, 0, 3)
        out[:, K:] = closed.reshape(n_rows, K1, n_atoms)
        return out


def union_mean(subspaces: Array) -> Array:
    """The Karcher mean of a union of subspaces (section 4.3)."""
    return grassmann.karcher_mean(subspaces, max_iter=_KARCHER_STEPS, tol=None)


def transport_path(
    sources: Array,
    targets: Array,
    source_mean: Array,
    target_mean: Array,
    n_transported: int,
    step_size: float,
    n_closing: int,
) -> tuple[TransportPath, Array]:
    """Algorithm 3, then the closing geodesics of section 4.6. Also returns ``S_c(K)``.

    Steps 2 to 4 turn every subspace, and so their mean, by one rotation. After k steps of size t
    it has covered ``1 - (1 - t)^k`` of the first geodesic, so no step needs the one before.
    """
    start = grassmann.exp(source_mean, grassmann.log(source_mean, sources))  # equation (6)'s basis
    times = 1 - (1 - step_size) ** np.arange(1, n_transported + 1)
    plane, turns = grassmann.rotation(source_mean, grassmann.log(source_mean, target_mean), times)
    atoms = np.hstack(list(start))
    corrections = turns @ (plane.T @ atoms)
    moved = start + plane @ (turns[-1] @ (plane.T @ start))

    d = sources.shape[-1]
    fractions = np.arange(1, n_closing + 1) / (n_closing + 1)
    frames, arcs = grassmann.rotation(moved, grassmann.log(moved, targets), fractions[:, None])
    closing = arcs[..., :d] + np.eye(2 * d, d)  # the rotation of each subspace's own basis
    directions = np.hstack([plane, atoms, *frames[..., d:]])
    path = TransportPath(
        directions, corrections.swapaxes(0, 1).copy(), closing.transpose(1, 2, 0, 3).copy()
    )
    return path, moved
