"""From a regression's held-out class scores to probabilities."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from maniport._types import Array

_EM_STEPS = 3


def fit_temperature(scores: Array, labels: Array) -> float:
    """The T at which ``softmax(scores / T)`` best predicts `labels`, from held-out scores.

    By Laplace's rule, a little of each label goes to its strongest rival, or a faultless sample
    would give T = 0.
    """
    n_rows = len(scores)
    scores = (scores - scores.max(axis=1, keepdims=True)).astype(np.float64)
    spread, doubt = float(scores.std()) + 1e-12, min(0.5, 2 / (n_rows + 2))
    own = labels[:, None] == np.arange(scores.shape[1])
    wanted = (1 - doubt) * scores[own].sum() + doubt * np.where(own, -np.inf, scores).max(
        axis=1
    ).sum()

    def loss(log_t: float) -> float:
        beta = np.exp(-log_t) / spread
        return np.log(np.exp(beta * scores).sum(axis=1)).sum() - beta * wanted

    found = minimize_scalar(loss, bounds=(-7, 3), method="bounded", options={"xatol": 1e-3})
    return spread * float(np.exp(found.x))


def fit_calibration(scores: Array, labels: Array) -> tuple[Array, Array]:
    """``W`` and ``b`` such that ``scores @ W + b`` are calibrated logits, from held-out scores.

    Beyond a temperature, this brings out a rare class, and one that lies between two others, both
    of which least squares hides.
    """
    temperature, spread = fit_temperature(scores, labels), scores.std() + 1e-6
    inputs = np.c_[scores / spread, np.ones(len(scores))]
    change = fit_correction(scores / temperature, inputs, labels)
    return np.eye(scores.shape[1]) / temperature + change[:-1] / spread, change[-1]


def brier(proba: Array, labels: Array) -> Array:
    """Each row's squared distance from the indicator of its label."""
    return np.vecdot(proba, proba) - 2 * proba[np.arange(len(labels)), labels] + 1


def first_near_best(errors: Sequence[Array], n_errors: float) -> int:
    """The first candidate whose rows' errors are within `n_errors` standard errors of the best."""
    excess = np.array(errors) - min(errors, key=np.mean)
    noise = excess.std(axis=1) / excess.shape[1] ** 0.5
    return int(np.argmax(excess.mean(axis=1) <= n_errors * noise))


def fit_correction(logits: Array, features: Array, labels: Array) -> Array:
    """``D`` such that ``logits + features @ D`` predicts `labels` better, by logistic regression.

    It is shrunk by the gain in likelihood that chance would give, so it is often all 0.
    """
    shape = features.shape[1], logits.shape[1]
    wanted, by_chance = np.eye(shape[1])[labels], shape[1] * (shape[1] - 1) / 2

    def loss(x: Array) -> tuple[float, Array]:
        logs = log_softmax(logits + features @ x.reshape(shape), axis=1)
        gradient = (features.T @ (np.exp(logs) - wanted)).ravel()
        return x @ x / 2 - np.vdot(wanted, logs), x + gradient

    start = np.zeros(shape).ravel()
    if (before := loss(start)[0]) <= by_chance:
        return start.reshape(shape)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 30})
    return found.x.reshape(shape) * (1 - by_chance / max(before - found.fun, by_chance))


def with_prior(proba: Array, ratios: Array) -> Array:
    """Probabilities after each class's prior is multiplied by its ratio, by Bayes' rule."""
    adjusted = proba * ratios + 1e-30
    return adjusted / adjusted.sum(axis=1, keepdims=True)


def estimate_prior(proba: Array, class_prior: Array) -> Array:
    """The class shares of rows whose `proba` assumed `class_prior` (Saerens et al. 2002).

    More steps of EM would chase the model's errors.
    """
    estimate = class_prior
    for _ in range(_EM_STEPS):
        estimate = with_prior(proba, estimate / class_prior).mean(axis=0)
    return estimate
