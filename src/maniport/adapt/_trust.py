"""How often the predictions for a target are right, and how far that estimate may be off."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, softmax

from maniport._types import Array
from maniport.adapt._candidates import Candidates
from maniport.adapt._evidence import UNREFINED

#: What each sign adds to the log odds that a row of a known class is predicted rightly, and then to
#: the half-width of the range, as an angle. ``python -m benchmarks.coefficients`` fits both.
ACCURACY = {
    "base": -0.07,
    "support": 0.91,
    "confidence": 0.23,
    "new rows": 8.97,
    "extrapolation": -0.63,
}
HALF_WIDTH = {"base": 0.16, "disagreement": 0.3}
#: The same log odds once labels have corrected the predictions.
_CORRECTED = {"base": -0.17, "support": 0.5, "confidence": 0.66}
#: A labelled row that is held out leaves a gap that other rows do not have. So it is right this
#: share as often as it claims, and counts as this share of a check.
_HELD_OUT, _CHECK = 0.9, 0.4
#: A range holds nine in ten: this many deviations on each side.
_DEVIATIONS = 1.645


@dataclass(frozen=True)
class Estimate:
    """An accuracy, and the ends of its 90% range."""

    expected: float
    low: float
    high: float


def read_trust(candidates: Candidates, weights: Array) -> dict[str, float]:
    """The signs that `ACCURACY` and `HALF_WIDTH` weigh, for the mixture with these `weights`.

    Support is the probability that the learners give the final prediction before any
    self-training, which would vouch for itself.
    """
    proba = candidates.mixed_proba(weights)
    predicted, known = proba.argmax(axis=1), 1 - candidates.new + 1e-6
    unrefined = np.array([candidates.learners_proba(index) for index in UNREFINED])
    support = weights @ unrefined[:, np.arange(len(proba)), predicted]
    agreement = np.mean(unrefined[:4].argmax(axis=2) == predicted, axis=0)
    learners, outside = candidates.teacher.ensemble.weights, candidates.outside
    linear = learners.get("logistic", 0) + learners.get("discriminant", 0)

    def log_odds(values: Array) -> float:
        return float(logit(np.clip(np.average(values, weights=known), 0.01, 0.99)))

    return {
        "base": 1.0,
        "support": log_odds(support),
        "confidence": log_odds(proba.max(axis=1)),
        "new rows": float(np.mean(candidates.new > 0.5)),
        # Kernels and trees are sure of rows that only resemble those they were taught.
        "extrapolation": outside * max(0.0, 1 - 4 * linear),
        "disagreement": 1 - float(np.average(agreement, weights=known)),
    }


def known_accuracy(signs: Mapping[str, float], slopes: Mapping[str, float] = ACCURACY) -> float:
    """The expected accuracy on the rows that seem to be of known classes."""
    return float(expit(sum(slope * signs[name] for name, slope in slopes.items())))


def corrected_accuracy(signs: Mapping[str, float], confidence: Array) -> float:
    """The accuracy to expect of corrected predictions with this `confidence`."""
    own = dict(signs) | {"confidence": float(_log_odds(confidence.mean()))}
    return known_accuracy(own, _CORRECTED)


def half_width(signs: Mapping[str, float], slopes: Mapping[str, float] = HALF_WIDTH) -> float:
    """Of the range, on the scale ``arcsin(sqrt(accuracy))``, where sampling noise is even."""
    return sum(slope * signs[name] for name, slope in slopes.items())


def estimate(expected: float, width: float, n_rows: int) -> Estimate:
    """The range around an `expected` accuracy, widened by the luck of so many rows."""
    centre, reach = _angle(expected), np.hypot(width, _DEVIATIONS / (2 * n_rows**0.5))
    low, high = np.sin(np.clip([centre - reach, centre + reach], 0, np.pi / 2)) ** 2
    return Estimate(
        expected, float(np.floor(low * n_rows) / n_rows), float(np.ceil(high * n_rows) / n_rows)
    )


def checked_estimate(
    confidence: Array, width: float, claimed: Array, right: Array, n_rows: int
) -> Estimate:
    """An estimate for rows of this `confidence`, once some predictions have been checked.

    The unknown is how far all log odds are off. Each checked row speaks of that through its own
    `claimed` confidence, so it does not matter that hard rows were chosen.
    """
    offsets = np.linspace(-6, 6, 241)[:, None]
    accuracies = expit(_log_odds(confidence[:500]) + offsets).mean(axis=1)
    chances = expit(_log_odds(_HELD_OUT * claimed) + offsets)
    angles = _angle(accuracies)
    log_prior = -(((angles - _angle(confidence.mean())) * _DEVIATIONS / width) ** 2) / 2
    log_odds = log_prior + _CHECK * np.log(np.where(right, chances, 1 - chances)).sum(axis=1)
    posterior = softmax(log_odds + np.log(np.gradient(angles) + 1e-12))
    centre = posterior @ angles
    spread = np.sqrt(posterior @ (angles - centre) ** 2)
    return estimate(float(np.sin(centre) ** 2), _DEVIATIONS * spread, n_rows)


def power_for(proba: Array, confidence: float, sample_weight: Array) -> float:
    """The power of `proba` that, normalised, has this mean `confidence`, or is nearest to it."""
    logs = np.log(proba[:1000].astype(np.float64) + 1e-12)

    def excess(log_power: float) -> float:
        best = softmax(np.exp(log_power) * logs, axis=1).max(axis=1)
        return np.average(best, weights=sample_weight[:1000] + 1e-6) - confidence

    ends = -3.0, 1.5
    if excess(ends[0]) * excess(ends[1]) >= 0:
        return float(np.exp(min(ends, key=lambda end: abs(excess(end)))))
    return float(np.exp(brentq(excess, *ends, xtol=1e-9)))


def _angle(accuracy: Array | float) -> Array:
    return np.arcsin(np.sqrt(np.clip(accuracy, 0, 1)))


def _log_odds(proba: Array) -> Array:
    return logit(np.clip(proba.astype(np.float64), 0.005, 0.995))
