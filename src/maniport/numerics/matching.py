"""Soft matches between two sets of rows, by entropic optimal transport (Cuturi, 2013)."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from maniport._chunks import map_chunks
from maniport._types import Array
from maniport.numerics.neighbors import smallest

#: Smaller weights would be subnormal in float32, where arithmetic is many times slower.
_LEAST_EXPONENT, _LEAST_SCALE = -40.0, 1e-9
#: Scaling stops once this share of the mass is misplaced, or after so many steps: on clusters, and
#: on rows whose clusters are settled.
_TOLERANCE, _COARSE_STEPS, _FINE_STEPS = 2e-3, 200, 3
#: A row's partner is one of this many columns, to which it sends most.
_N_CANDIDATES = 30


@dataclass(frozen=True)
class Plan:
    """The transport plan ``diag(left) kernel diag(right)``, never formed."""

    left: Array
    kernel: Array
    right: Array

    def __matmul__(self, values: Array) -> Array:
        """For each row, the sum of the columns' `values`, weighted by the mass that it sends."""
        weighted = values * self.right[:, None]
        parts = map_chunks(lambda rows: self.kernel[rows] @ weighted, len(self.left), len(values))
        return np.concatenate(parts) * self.left[:, None]

    @property
    def column_mass(self) -> Array:
        return (self.left @ self.kernel) * self.right

    def pairs(self) -> tuple[Array, Array]:
        """Rows, in order, and one partner for each, with the weightiest links taken first."""
        values, columns = smallest(self.kernel * -self.right, _N_CANDIDATES)
        first, second = np.arange(len(columns)).repeat(columns.shape[1]), columns.ravel()
        waiting = np.argsort((values * self.left[:, None]).ravel())
        kept = waiting[:0]
        while len(waiting):
            kept = np.union1d(kept, one_each(waiting, first, second))
            for side in first, second:
                waiting = waiting[~np.isin(side[waiting], side[kept])]
        return first[kept], second[kept]


def soft_matches(A: Array, B: Array, n_steps: int, balance: float) -> Plan:
    """A few steps of Sinkhorn's scaling of the kernel ``exp(A B')``. Each row sends a mass of 1.

    The columns are steered towards equal shares: fully if `balance` is 1, and less if it is lower
    (Chizat et al., 2018).
    """
    kernel, right = _kernel(A, B), np.ones(len(B), A.dtype)
    for _ in range(n_steps):
        right = ((1 / (kernel @ right)) @ kernel) ** -balance
        right = np.maximum(right / right.max(), _LEAST_SCALE)
    return Plan(1 / (kernel @ right), kernel, right)


def transport(
    A: Array, B: Array, masses: tuple[Array, Array], potential: Array, groups: Array | None = None
) -> tuple[Plan, Array]:
    """The plan with these marginals and the kernel ``exp(A B')``, and its columns' potential.

    It starts from an earlier `potential`, which is put into the kernel so that float32 suffices.
    Sinkhorn's steps move mass between far clusters slowly, so if `groups` gives each column's
    cluster, that is first settled on the clusters' sums.
    """
    sent, taken = masses
    kernel = _kernel(np.column_stack([A, np.ones_like(sent)]), np.column_stack([B, potential]))
    right = np.ones_like(taken)
    if groups is not None:
        members = (groups[:, None] == np.arange(groups.max() + 1)).astype(A.dtype)
        _scale(kernel, sent, taken, right, _FINE_STEPS)
        sums, scales = Plan(np.ones_like(sent), kernel, right) @ members, np.ones_like(members[0])
        _scale(sums, sent, taken @ members, scales, _COARSE_STEPS)
        right *= scales[groups]
    _scale(kernel, sent, taken, right, _COARSE_STEPS if groups is None else _FINE_STEPS)
    return Plan(sent / (kernel @ right), kernel, right), potential + np.log(right)


def _kernel(A: Array, B: Array) -> Array:
    """``exp(A B')``, with each row divided by its largest entry."""
    kernel = np.empty((len(A), len(B)), A.dtype)

    def fill(rows: slice) -> None:
        block = np.matmul(A[rows], B.T, out=kernel[rows])
        block -= block.max(axis=1, keepdims=True)
        np.exp(np.maximum(block, _LEAST_EXPONENT, out=block), out=block)

    map_chunks(fill, len(A), len(B))
    return kernel


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _scale(kernel: Array, sent: Array, taken: Array, right: Array, n_steps: int) -> None:
    """Sinkhorn's steps on `right`, in place, each in one pass over the kernel."""
    received = np.empty_like(right)
    for _ in range(n_steps):
        received[:] = 0
        for i in range(len(sent)):
            row, total = kernel[i], right.dtype.type(0)
            for j in range(len(row)):
                total += row[j] * right[j]
            left = sent[i] / total
            for j in range(len(row)):
                received[j] += left * row[j]
        misplaced = 0.0
        for j in range(len(right)):
            misplaced += abs(received[j] * right[j] - taken[j])
            right[j] = min(max(taken[j] / received[j], _LEAST_SCALE), 1 / _LEAST_SCALE)
        if misplaced < _TOLERANCE:
            break


def one_each(order: Array, first: Array, second: Array) -> Array:
    """The links in `order`, keeping the first for each row of `first`, and then of `second`."""
    for side in first, second:
        order = order[np.sort(np.unique(side[order], return_index=True)[1])]
    return order
