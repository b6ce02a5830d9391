"""What adapting did, and whether its result deserves a warning."""

from dataclasses import dataclass, replace

import numpy as np

from maniport._types import Array
from maniport.adapt._candidates import Candidates
from maniport.adapt._evidence import COMPARED_ROWS, UNREFINED, compared_rows
from maniport.adapt._novelty import fit_novelty
from maniport.adapt._verdict import Verdict, even_if_new
from maniport.numerics.discrepancy import domain_gap, shares
from maniport.numerics.kernels import gaussian

#: What counts as nearly all of some rows, and as most of them.
_NEARLY_ALL, _MOST = 0.9, 0.8


class DoubtfulFitWarning(UserWarning):
    """The target may hold none of the source's classes, so its predictions may all be wrong."""


@dataclass(frozen=True)
class Effect:
    """The predicted class shares, the share of rows that changed, and the gap before and after."""

    proportions: Array
    changed: float
    gap_before: float
    gap_after: float


def measure_effect(candidates: Candidates, verdict: Verdict, n_classes: int) -> Effect:
    """Compare the verdict with the predictions of the source alone."""
    rows, y = compared_rows(candidates.teacher.source, candidates.teacher.ensemble)
    best = int(verdict.weights.argmax())
    class_prior, X = candidates.explanation(best).class_prior, candidates.target.X[:COMPARED_ROWS]

    def gap(index: int) -> float:
        stacked = np.r_[rows, candidates.features(index)(X).astype(np.float32)]
        return domain_gap(gaussian(stacked, stacked), y, class_prior)

    changed = float(np.mean(candidates.proba(0).argmax(axis=1) != verdict.predicted))
    return Effect(shares(verdict.predicted, n_classes), changed, gap(0), gap(best))


def doubted(candidates: Candidates, verdict: Verdict, classes: Array) -> tuple[Verdict, str | None]:
    """A verdict that no label supports, allowing that the whole target may be new; and why it may.

    A new class that is moved onto a known one fits as well as a known class that had drifted.
    """
    source, ensemble = candidates.teacher.source, candidates.teacher.ensemble
    least = np.quantile(ensemble.kernel.held_out.max(axis=1), 1 - _NEARLY_ALL)
    shown = [own.reduced[:COMPARED_ROWS] for own in candidates.target.explanations.values()]
    unfamiliar = np.array([np.mean(ensemble.familiarity(rows) < least) for rows in shown])
    if unfamiliar[0] < _MOST:
        return verdict, None
    counts, expected = shares(verdict.predicted, len(source.class_prior)), verdict.estimate.expected
    if counts.max() >= _NEARLY_ALL > source.class_prior[counts.argmax()]:
        novelty, _ = fit_novelty(source, ensemble, candidates.X, shifted=False)
        even_odds = replace(verdict.estimate, expected=expected / 2, low=0.0)
        proba = even_if_new(novelty, verdict.classify, len(classes))
        return replace(verdict, novelty=novelty, proba=proba, estimate=even_odds), (
            f"{counts.max():.0%} of the target's rows are predicted as "
            f"{classes.tolist()[counts.argmax()]!r}, but most are unlike that class in the source. "
            "It may have drifted, or they may be of a new class."
        )
    if verdict.weights @ unfamiliar[UNREFINED] >= _MOST:
        return replace(verdict, estimate=replace(verdict.estimate, low=0.0)), (
            "Even once matched, most of the target's rows are unlike every class of the source. "
            "The shift may be very large, or the classes may be new."
        )
    return verdict, None
