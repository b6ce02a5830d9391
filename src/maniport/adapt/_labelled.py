"""What labels for some target rows teach: which explanation holds, and where all of them err."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from maniport._types import Array
from maniport.model.steps import Chain, Kernel, Linear, Log, Mix, Softmax, Step
from maniport.numerics.kernels import gaussian, whitener

#: Every candidate gets this much more weight before the labels speak, so that they can revive it.
_REVIVAL = 0.05
#: The share of labels that may be wrong, whatever a candidate says.
_WRONG = 0.05
#: Rows err together, so a label's likelihood counts to this power.
_POWER = 0.5
#: The prior deviations, in logits, of a correction near a labelled row and of one for a class.
_LOCAL, _GLOBAL = 2.5, 0.5
#: How fast the probabilities are flattened as the labels surprise them.
_YIELDING = 3.0
#: The most labelled rows that centre the correction.
_MOST_CENTRES = 500


def revived(weights: Array, allowed: Array) -> Array:
    """The candidates' `weights`, with none ruled out that is `allowed`."""
    return (weights + _REVIVAL * allowed) / (1 + _REVIVAL * allowed.sum())


def reweigh(weights: Array, proba: Array, y: Array) -> Array:
    """The posterior of candidates that gave `proba`, (n_candidates, n_rows, n_classes), to `y`.

    A class that the source lacks, whose index is beyond `proba`, says nothing of them.
    """
    n_classes = proba.shape[2]
    rows = np.flatnonzero(y < n_classes)
    likelihoods = (1 - _WRONG) * proba[:, rows, y[rows]] + _WRONG / n_classes
    with np.errstate(divide="ignore"):
        return softmax(np.log(weights) + _POWER * np.log(likelihoods).sum(axis=1))


def fit_correction(proba: Step, places: Step, rows: Array, y: Array, weakness: float = 0) -> Step:
    """`proba`, with the most probable Gaussian process over `places` added to its logits.

    The further the labels `y` of these `rows` fall short of what `proba` expects of itself, the
    less it can resist them. A label counts as far as it is likely to be right. Where classes
    overlap, as the source's `weakness` shows, a label is mostly luck unless such surprises abound.
    """
    before, at, each = proba(rows), places(rows).astype(np.float64), np.arange(len(y))
    n_classes, centres = before.shape[1], at[:_MOST_CENTRES]
    surprise = max(0.0, float(np.mean(np.vecdot(before, before) - before[each, y])))
    floor = (_WRONG / 2 + _YIELDING * surprise**2) / n_classes
    logits, wanted = np.log(before + floor), np.eye(n_classes)[y]
    credit = 1 / (1 + _WRONG / n_classes / (before[each, y] + floor))
    scale = 1 - weakness * max(0.0, 1 - 2 * surprise)
    whitening = scale * _LOCAL * whitener(gaussian(centres, centres), 1e-3)
    features = np.c_[gaussian(at, centres) @ whitening, np.full(len(y), scale * _GLOBAL)]

    def loss(x: Array) -> tuple[float, Array]:
        logs = log_softmax(logits + features @ x.reshape(-1, n_classes), axis=1)
        gradient = (features.T * credit) @ (np.exp(logs) - wanted)
        return x @ x / 2 - credit @ logs[each, y], x + gradient.ravel()

    start, options = np.zeros(features.shape[1] * n_classes), {"maxiter": 50}
    x = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x.reshape(-1, n_classes)
    change = Chain([places, Kernel(centres), Linear(whitening @ x[:-1], scale * _GLOBAL * x[-1])])
    floored = Chain([proba, Log(floor, np.zeros(1))])
    return Chain([Mix([floored, change], [1.0, 1.0]), Softmax()])
