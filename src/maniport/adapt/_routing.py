"""Send a row that comes without a domain to the target that it resembles."""

import numpy as np

from maniport._types import Matrix
from maniport.model.routes import Route
from maniport.model.steps import Chain, Fill, Standardise, Step
from maniport.numerics.moments import blank_means, moments


def fit_gates(targets: list[Matrix]) -> Route:
    """Gaussian naive Bayes on the targets' rows, as a route that has no steps yet."""
    fills = [Fill(blank_means(X, np.zeros(X.shape[1]))) for X in targets]
    means, variances, _ = np.stack([moments(f(X)) for f, X in zip(fills, targets, strict=True)], 1)
    # A column that is constant in one target must not rule it out, unless it is so in all.
    least = np.where(variances > 0, variances, np.inf).min(axis=0)
    variances += np.where(least < np.inf, least, means.var(axis=0)) / 10
    gains = np.divide(1, np.sqrt(variances), np.zeros_like(variances), where=variances > 0)
    parts = zip(fills, means, gains, strict=True)
    gates: list[Step] = [Chain([fill, Standardise(mean, gain)]) for fill, mean, gain in parts]
    return Route(gates, (-np.log(np.where(gains > 0, gains, 1)).sum(axis=1)).tolist(), [])
