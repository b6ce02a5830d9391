"""Two linear learners: logistic regression, and linear discriminant analysis."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from maniport._types import Array
from maniport.adapt._features import N_AXES
from maniport.adapt._training import Learner, Training, calibrated
from maniport.model.steps import Chain, Linear, Normalise
from maniport.numerics.calibration import brier, first_near_best, fit_temperature
from maniport.numerics.rows import as_dtype
from maniport.numerics.scaling import SOFTENING
from maniport.numerics.subspaces import principal_axes

#: The inverse penalty, for rows of length 1, and the steps of L-BFGS.
_C, _N_STEPS = 5.0, 25
#: What is added to the covariance, as a share of the mean variance; the sturdiest first.
_SHRINKAGES = 10.0 ** np.arange(1, -8, -1)
_N_FOLDS = 4


def fit_logistic(training: Training) -> Learner:
    """Multinomial logistic regression on all features, which suits words and indicators.

    The folds are solved as one problem, and their mean is the model.
    """
    soften, folds = Normalise(SOFTENING), training.folds(_N_FOLDS)
    X, wanted = soften(as_dtype(training.X, np.float32)), training.indicators().T
    mask = (training.sample_weight * (folds != np.arange(_N_FOLDS)[:, None])).astype(np.float32)
    shape, rows = (_N_FOLDS, training.n_classes, X.shape[1] + 1), np.arange(len(folds))

    def logits(x: Array) -> Array:
        W = x.astype(np.float32).reshape(-1, shape[2])
        return ((X @ W[:, :-1].T).T + W[:, -1:]).copy().reshape(*shape[:2], -1)

    def loss(x: Array) -> tuple[float, Array]:
        own = logits(x)
        own -= own.max(axis=1, keepdims=True)
        odds = np.exp(own)
        totals = odds.sum(axis=1)
        misfit = np.sum(mask * (np.log(totals) - own[:, training.y, rows]), dtype=np.float64)
        misses = ((odds / totals[:, None] - wanted) * mask[:, None]).reshape(-1, len(rows))
        gradient = np.c_[(X.T @ misses.T).T, misses.sum(axis=1)]
        return misfit + x @ x / (2 * _C), gradient.ravel() + x / _C

    options = {"maxiter": _N_STEPS, "maxcor": 5}
    x = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options).x
    W = x.reshape(shape).mean(axis=0).T.astype(np.float32)
    return calibrated(Chain([soften, Linear(W[:-1], W[-1])]), logits(x)[folds, :, rows], training)


def fit_discriminant(training: Training) -> Learner:
    """Shrunken LDA in the leading principal axes, which finds a faint signal under a loud one."""
    X, y, members = as_dtype(training.X, np.float64), training.y, training.indicators()
    axes = principal_axes(X, N_AXES, n_passes=2)[0]
    X = X @ axes

    def fit(rows: Array) -> tuple[Array, Array]:
        """Weights and intercepts, for each shrinkage."""
        counts = members[rows].sum(axis=0)
        means = members[rows].T @ X[rows] / np.maximum(counts, 1)[:, None]
        residuals = X[rows] - means[y[rows]]
        variances, vectors = np.linalg.eigh(residuals.T @ residuals / max(len(residuals), 1))
        floors = _SHRINKAGES[:, None] * max(variances.sum() / max(len(variances), 1), 1e-6)
        weights = vectors @ (vectors.T @ means.T / (np.abs(variances) + floors)[:, :, None])
        return weights, np.log(counts + 0.1) - np.vecdot(weights.mT, means) / 2

    folds, n = training.folds(_N_FOLDS), training.n_held_out
    held_out = np.empty((len(_SHRINKAGES), n, training.n_classes))
    for fold in range(_N_FOLDS):
        (weights, intercepts), own = fit(folds != fold), folds[:n] == fold
        held_out[:, own] = X[:n][own] @ weights + intercepts[:, None]
    errors = [brier(softmax(s / fit_temperature(s, y[:n]), axis=1), y[:n]) for s in held_out]
    best, (weights, intercepts) = first_near_best(errors, 1), fit(folds >= 0)
    return calibrated(Linear(axes @ weights[best], intercepts[best]), held_out[best], training)
