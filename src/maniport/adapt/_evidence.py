"""The one function that weighs the explanations, from what unlabelled rows show."""

from collections.abc import Mapping

import numpy as np
from scipy.special import softmax

from maniport._types import Array
from maniport.adapt._explanations import EXPLANATIONS, Explanation, Target
from maniport.adapt._learners import Ensemble
from maniport.adapt._source import Source
from maniport.numerics.discrepancy import class_weights, mean_discrepancy, shares
from maniport.numerics.kernels import gaussian
from maniport.numerics.neighbors import nearest

#: The predictions that are averaged: each explanation's, and the last two's once refined.
CANDIDATES = (*((name, False) for name in EXPLANATIONS), ("features", True), ("both", True))
FEATURES = CANDIDATES.index(("features", False))
IS_REFINED = np.array([is_refined for _, is_refined in CANDIDATES])
#: For each candidate, its explanation's own place among them.
UNREFINED = [EXPLANATIONS.index(name) for name, _ in CANDIDATES]
#: What each sign adds to a candidate's log odds. ``python -m benchmarks.coefficients`` fits them.
COEFFICIENTS = {
    "discrepancy": -0.29,
    "other dimension": -1.29,
    "inconsistent proportions": -3.22,
    "new proportions": -1.0,
    "new proportions, other counts": 1.99,
    "matched, other counts": -4.2,
    "matched, follows clusters": 2.17,
    "matched, learners agree as given": -3.45,
    "matched, outside as given": 1.85,
    "matched, few rows": -3.47,
    "matched only, mean moved": 15.0,
    "refined, many classes": 0.25,
    "refined, weak learners": 2.64,
    "refined, familiar": -2.18,
    "refined, new rows": 9.22,
    "refined, doubtful proportions": -1.65,
    "refined, other spread as given": -0.62,
}
#: Rows of each domain that are compared.
COMPARED_ROWS = 600
#: A squared discrepancy that so many rows cannot tell from 0.
_NOISE = 0.002
#: The squared distance of one half of a normal population from the whole, in its deviations.
_HALF_MOVE = 2 / np.pi


def weigh(
    signs: Mapping[str, Array], shift: str, coefficients: Mapping[str, float] = COEFFICIENTS
) -> Array:
    """The weight of each of `CANDIDATES`: a softmax of its signs, if `shift` allows it."""
    log_odds = sum(value * signs[name] for name, value in coefficients.items())
    return softmax(np.where(allowed_by(shift), log_odds, -np.inf))


def allowed_by(shift: str) -> Array:
    return np.array([shift in ("auto", name) for name, _ in CANDIDATES])


def read_signs(
    source: Source, ensemble: Ensemble, target: Target, new_share: float, outside: float
) -> dict[str, Array]:
    """Each sign's value for each of `CANDIDATES`. None is read after self-training.

    Self-training makes any explanation look certain. `new_share` is that of the novel rows.
    """
    each = {name: _signs(source, ensemble, target, e) for name, e in target.explanations.items()}
    own = {sign: np.array([each[name][sign] for name, _ in CANDIDATES]) for sign in each["none"]}
    matched = np.array([name in ("features", "both") for name, _ in CANDIDATES], float)
    refined = IS_REFINED.astype(float)
    changed = np.array([name in ("proportions", "both") for name, _ in CANDIDATES], float)

    given, as_given = target.explanations["proportions"], each["proportions"]
    doubt = 1 - target.explanations["none"].proba.max(axis=1).mean()
    Z = source.standardising(given.match)(target.X[:COMPARED_ROWS])
    predicted = given.proba[:COMPARED_ROWS].argmax(axis=1)
    votes = [one.step(Z).argmax(axis=1) == predicted for one in ensemble.learners.values()]
    # Drift can leave every row among the source's, and yet move their mean as no part of it would.
    # That counts as far as matching explains it, and changes the classes' counts.
    moved = (1 - outside) * np.tanh(max(_mahalanobis(source, ensemble, given) - _HALF_MOVE, 0))
    before, after = (target.explanations[name].proba.mean(axis=0) for name in ("none", "features"))
    moved *= np.abs(after - before).sum() / 2
    left = np.exp(own["discrepancy"])
    explained = _NOISE / left * np.maximum(1 - left / np.exp(as_given["discrepancy"]), 0)
    n_classes = len(source.class_prior)
    return {
        "discrepancy": own["discrepancy"],
        "other dimension": own["other dimension"],
        "inconsistent proportions": own["inconsistency"],
        "new proportions": changed,
        "new proportions, other counts": changed * own["other counts"],
        "matched, other counts": matched * own["other counts"],
        "matched, follows clusters": matched * own["kappa"] * ensemble.homophily,
        "matched, learners agree as given": matched * np.mean(votes),
        "matched, outside as given": matched * outside,
        "matched, few rows": matched * min(1, n_classes / len(given.proba)),
        "matched only, mean moved": (matched - refined) * moved * explained,
        "refined, many classes": refined * np.log(n_classes),
        "refined, weak learners": refined * measure_weakness(source, ensemble),
        "refined, familiar": refined * own["familiarity"],
        "refined, new rows": refined * new_share,
        "refined, doubtful proportions": refined * doubt * np.log(own["change"] + 0.05),
        "refined, other spread as given": refined * as_given["other spread"],
    }


def _signs(
    source: Source, ensemble: Ensemble, target: Target, explanation: Explanation
) -> dict[str, float]:
    """How well the source, weighted to an explanation's proportions, fits the matched target."""
    class_prior, proba = explanation.class_prior, explanation.proba
    rows, y = compared_rows(source, ensemble)
    others, weights = explanation.reduced[:COMPARED_ROWS], class_weights(y, class_prior)
    stacked = np.r_[rows, others]
    discrepancy = mean_discrepancy(gaussian(stacked, stacked), weights)[0]
    spread, dimension = np.subtract(_shape(others, np.ones(len(others))), _shape(rows, weights))

    predicted, neighbors = proba.argmax(axis=1), target.neighbors
    counts = shares(predicted, len(class_prior))
    by_chance = 1 - counts @ counts
    split = (
        np.mean(predicted[neighbors] != predicted[: len(neighbors), None])
        if neighbors.size
        else 0.0
    )
    return {
        "discrepancy": np.log(max(discrepancy, 0) + _NOISE),
        "other spread": abs(spread),
        "other dimension": abs(dimension) * len(others) / (len(others) + 20),
        "change": np.abs(class_prior - source.class_prior).sum() / 2,
        "inconsistency": np.abs(class_prior - proba.mean(axis=0)).sum() / 2,
        "other counts": np.linalg.norm(np.sqrt(counts) - np.sqrt(class_prior)) / 2**0.5,
        "kappa": 1 - split / max(by_chance, 0.05),
        "familiarity": float(ensemble.familiarity(others).mean()),
    }


def measure_weakness(source: Source, ensemble: Ensemble) -> float:
    """The learners' error on the source: 0 if none, and 1 if that of the commonest class alone."""
    predicted = ensemble.held_out.argmax(axis=1)
    error = np.mean(predicted != source.training.y[: len(predicted)])
    return min(1.0, float(error / (1 - source.class_prior.max())))


def compared_rows(source: Source, ensemble: Ensemble) -> tuple[Array, Array]:
    """The reduced source rows that a target is compared with, and their classes."""
    rows = ensemble.rows[: max(COMPARED_ROWS, 4 * source.training.n_classes)]
    return rows, source.training.y[: len(rows)]


def _shape(X: Array, weights: Array) -> tuple[float, float]:
    """The logarithms of the rows' total variance and participation ratio, ``tr(C)^2 / tr(C^2)``."""
    weights = weights / weights.sum()
    centred = X - weights @ X
    covariance = (centred.T * weights) @ centred
    total = covariance.trace() + 1e-6
    return np.log(total), np.log(total**2 / (np.sum(covariance**2) + 1e-12))


def _mahalanobis(source: Source, ensemble: Ensemble, given: Explanation) -> float:
    """The squared distance between the means, in the source's deviations and less its noise."""
    rows, y = compared_rows(source, ensemble)
    weights = class_weights(y, given.class_prior)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(rows.T, bias=True)))
    precisions = 1 / (np.abs(variances) + variances.mean() / 2 + 1e-12)
    move = (given.reduced.mean(axis=0) - weights @ rows) @ axes
    noise = variances * (weights @ weights + 1 / len(given.reduced))
    return max(0.0, float((move**2 - noise) @ precisions))


def measure_outside(source: Source, ensemble: Ensemble, given: Explanation) -> float:
    """From 0 to 1: how much further target rows lie from source rows than these lie apart.

    A target that is only a part of the source, such as one age group, is not outside it.
    """
    rows, _ = compared_rows(source, ensemble)
    own = np.log(nearest(rows, rows, 3, skip_self=True)[0].mean(axis=1) + 1e-3)
    squares, indices = nearest(given.reduced[:COMPARED_ROWS], rows, 3)
    excess = np.log(squares.mean(axis=1) + 1e-3) - own[indices].mean(axis=1)
    spread = max(excess.std(), own.std() / len(excess) ** 0.5) + 1e-6
    return float(np.tanh(max(excess.mean() / spread - 1 / len(excess) ** 0.5, 0)))
