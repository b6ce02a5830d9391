"""A small unadapted model, on which the survey tries a scaling."""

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
class Trial:
    """Kernel ridge on one candidate. Matrices cover the source rows, then the target rows.

    Attributes
    ----------
    products, kernel : ndarray of shape (n_rows, n_rows)
        Of the standardised rows, and their Gaussian kernel.
    held_out, errors : ndarray of shape (n_source, n_classes) and (n_source,)
        Each source row's scores without its own label, and their squared error.
    target_scores : ndarray of shape (n_target, n_classes)
    """

    warp: str
    sharpness: float
    products: Array
    kernel: Array
    held_out: Array
    errors: Array
    target_scores: Array


def try_scaling(
    source: Matrix,
    y: Array,
    n_classes: int,
    target: Matrix,
    warp: str,
    sharpnesses: Iterable[float],
) -> list[Trial]:
    """Score the source by leave-one-out, and the target as if it had not shifted."""
    source, target = warped(source, warp), warped(target, warp)
    own = moments(source)
    Z = standardise(stack_rows([source, target]), own[0], feature_gains(own, moments(target)))
    products = dense(Z @ Z.T).astype(np.float32)
    factors = softening(np.maximum(products.diagonal(), 0))
    softened = products * factors * factors[:, None]
    n, squares = len(y), softened.diagonal()
    width = max(float(squares[:n].mean()), 1e-6)
    wanted = np.eye(n_classes, dtype=np.float32)[y]
    prior = wanted.mean(axis=0)
    trials = []
    for sharpness in sharpnesses:
        kernel = gaussian_from_products(softened.copy(), squares, squares, sharpness / width)
        W = whitener(kernel[:n, :n], _RIDGE)
        dual = W @ (W.T @ (wanted - prior))
        misses = dual / np.vecdot(W, W)[:, None]
        scores = kernel[n:, :n] @ dual + prior
        errors = np.vecdot(misses, misses)
        trials.append(Trial(warp, sharpness, products, kernel, wanted - misses, errors, scores))
    return trials
