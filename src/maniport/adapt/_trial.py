"""Small unadapted models, on which the survey tries its scalings."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from maniport._types import Array, Matrix
from maniport.numerics.kernels import gaussian_from_products, whitener
from maniport.numerics.moments import moments
from maniport.numerics.rows import dense, stack_rows
from maniport.numerics.scaling import feature_gains, softening, standardise, warped

_RIDGE = 0.2


@dataclass(frozen=True)
class Task:
    """Shuffled rows of the source and of one target, and the whole source's class shares."""

    source: Matrix
    y: Array
    target: Matrix
    prior: Array

    def first(self, n_rows: int) -> "Task":
        return Task(self.source[:n_rows], self.y[:n_rows], self.target[:n_rows], self.prior)


@dataclass(frozen=True)
class Trial:
    """Kernel ridge on one scaling. Matrices cover the source rows, then the target rows.

    Attributes
    ----------
    products, kernel : ndarray of shape (n_rows, n_rows)
        Of the standardised rows, and their Gaussian kernel.
    held_out, errors : ndarray of shape (n_source, n_classes) and (n_source,)
        Each source row's scores without its own label, and their squared error.
    target_scores : ndarray of shape (n_target, n_classes)
    """

    task: Task
    warp: str
    sharpness: float
    products: Array
    kernel: Array
    held_out: Array
    errors: Array
    target_scores: Array


def try_scaling(
    task: Task, warp: str, sharpnesses: Iterable[float], emphasis: Array | float = 1.0
) -> list[Trial]:
    """Score the source by leave-one-out, and the target as if it had not shifted."""
    source, target = warped(task.source, warp), warped(task.target, warp)
    own = moments(source)
    gains = emphasis * feature_gains(own, moments(target))
    Z = standardise(stack_rows([source, target]), own[0], gains)
    products = dense(Z @ Z.T).astype(np.float32)
    factors = softening(np.maximum(products.diagonal(), 0))
    softened = products * factors * factors[:, None]
    n, squares = len(task.y), softened.diagonal()
    width = max(float(squares[:n].mean()), 1e-6)
    wanted = np.eye(len(task.prior), dtype=np.float32)[task.y]
    prior = wanted.mean(axis=0)
    trials = []
    for sharpness in sharpnesses:
        kernel = gaussian_from_products(softened.copy(), squares, squares, sharpness / width)
        W = whitener(kernel[:n, :n], _RIDGE)
        dual = W @ (W.T @ (wanted - prior))
        misses = dual / np.vecdot(W, W)[:, None]
        outcome = wanted - misses, np.vecdot(misses, misses), kernel[n:, :n] @ dual + prior
        trials.append(Trial(task, warp, sharpness, products, kernel, *outcome))
    return trials


def is_near(errors: Array, best: Array, n_errors: float) -> bool:
    """Whether the rows' `errors` are within `n_errors` standard errors of the `best`."""
    excess = errors - best
    return bool(excess.mean() <= n_errors * excess.std() / np.sqrt(len(excess)))
