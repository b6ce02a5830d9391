"""From a regression's held-out class scores to probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from maniport._types import Array


def fit_temperature(scores: Array, labels: Array) -> float:
    """The T at which ``softmax(scores / T)`` best predicts `labels`, from held-out scores.

    The labels are smoothed by Laplace's rule, or a faultless sample would give T = 0.
    """
    n_rows, n_classes = scores.shape
    doubt = min(0.5, 2 / (n_rows + 2))
    wanted = (1 - doubt) * np.eye(n_classes)[labels] + doubt / n_classes
    candidates = np.geomspace(0.02, 1, 25)
    fits = [np.vdot(wanted, log_softmax(scores / T, axis=1)) for T in candidates]
    return float(candidates[np.argmax(fits)])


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


def estimate_prior(chances: Array, prior: Array) -> Array:
    """The class shares of rows whose `chances` assumed `prior`, by a few EM steps.

    More steps would chase the model's errors.
    """
    estimate = prior
    for _ in range(3):
        adjusted = chances * (estimate / prior)
        estimate = np.mean(adjusted / adjusted.sum(axis=1, keepdims=True), axis=0)
    return estimate
