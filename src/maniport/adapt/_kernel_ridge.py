"""Kernel ridge regression on a fixed number of centres."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from maniport._chunks import map_threads, stack_chunks
from maniport._types import Array
from maniport.model.steps import Chain, Kernel, Linear
from maniport.numerics.kernels import gaussian, leave_one_out, whitener

#: The fewest kernel centres, and the most that a large source gets: one for every ten rows.
_N_CENTRES = (800, 1600)
#: The ridge for 500 rows. It grows with the square root of their number.
_RIDGE = 0.25


@dataclass(frozen=True)
class KernelRidge:
    """The solution of ``(gram + ridge I) weights = moment`` on Nystrom features.

    Attributes
    ----------
    centres, whitening : ndarray
        The features are the kernel to the centres, times the whitening.
    gram, moment, ridge, weights, n_rows
        For the wanted values less their `mean`.
    held_out : ndarray of shape (n_held_out, n_outputs)
        The first rows' values, each fitted without its own.
    """

    centres: Array
    whitening: Array
    mean: Array
    gram: Array
    moment: Array
    ridge: float
    weights: Array
    held_out: Array
    n_rows: int

    def features(self, rows: Array) -> Array:
        return _nystrom(rows, self.centres, self.whitening)

    def step(self, weights: Array) -> Chain:
        """The regression that has these weights."""
        return Chain([Kernel(self.centres), Linear(self.whitening @ weights, self.mean)])


def n_centres(n_rows: int, n_outputs: int) -> int:
    return min(max(int(np.clip(n_rows // 10, *_N_CENTRES)), 4 * n_outputs), 2048)


def fit_kernel_ridge(
    rows: Array,
    wanted: Callable[[slice], Array],
    mean: Array,
    sample_weight: Array,
    centres: Array,
    n_held_out: int,
) -> KernelRidge:
    """Fit the values that are `wanted` of each slice of `rows`, whose kernel has width 1."""
    whitening = whitener(gaussian(centres, centres), 1e-3 + 1e-6 * len(centres))
    roots, mean = np.sqrt(sample_weight, dtype=np.float32)[:, None], mean.astype(np.float32)

    def add_up(half: tuple[int, int]) -> Array:
        total = np.zeros((len(centres), len(centres) + len(mean)), np.float32)
        for start in range(*half, 2048):
            chunk = slice(start, min(start + 2048, half[1]))
            kernel = gaussian(rows[chunk], centres) @ whitening
            kernel *= roots[chunk]
            total[:, : len(total)] += kernel.T @ kernel
            total[:, len(total) :] += kernel.T @ ((wanted(chunk) - mean) * roots[chunk])
        return total

    total = np.add(*map_threads(add_up, [(0, len(rows) // 2), (len(rows) // 2, len(rows))]))
    gram, moment = total[:, : len(total)], total[:, len(total) :]
    ridge = _RIDGE * (len(rows) / 500) ** 0.5
    solver = whitener(gram, ridge)
    weights = solver @ (solver.T @ moment)
    first = slice(n_held_out)
    hat = _nystrom(rows[first], centres, whitening @ solver)
    held_out = leave_one_out(hat * roots[first])(hat @ (solver.T @ moment), wanted(first) - mean)
    return KernelRidge(
        centres, whitening, mean, gram, moment, ridge, weights, held_out + mean, len(rows)
    )


def _nystrom(rows: Array, centres: Array, whitening: Array) -> Array:
    return stack_chunks(lambda at: gaussian(rows[at], centres) @ whitening, len(rows), len(centres))
