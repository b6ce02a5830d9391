"""Which target rows' labels would teach most."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import entr

from maniport._storable import storable
from maniport._types import Array, Matrix
from maniport.adapt._sampling import even_order, fingerprints
from maniport.model.steps import Step
from maniport.numerics.kernels import gaussian
from maniport.numerics.rows import fetch

#: What a row's own uncertainty is worth, beside the information that it gives on the candidates.
_UNCERTAINTY = 0.3
#: Distances count this much when rows are compared, or a small, tight cluster would get them all.
_NEARNESS = 0.6
#: Each target's rows that are chosen from, or twice the number that is wanted.
_POOL_ROWS = 800
MOST_SUGGESTIONS = 2000


@storable
@dataclass(frozen=True)
class Doubt:
    """What is still open about one target.

    Attributes
    ----------
    candidates, final, places : Step
        To the open candidates' probabilities side by side, to the model's, and to features.
    weights : ndarray of shape (n_candidates,)
    n_rows : int
    labelled : ndarray
        The positions of the rows that have a label.
    """

    candidates: Step
    final: Step
    places: Step
    weights: Array
    n_rows: int
    labelled: Array


def suggest_rows(doubts: list[Doubt], targets: list[Matrix], n: int) -> Array:
    """The `n` most useful of the stacked targets' unlabelled rows."""
    starts = np.cumsum([0] + [doubt.n_rows for doubt in doubts])
    rows, gains = zip(*map(partial(_suggest, n=n), doubts, targets), strict=True)
    stacked = np.concatenate([start + own for start, own in zip(starts[:-1], rows, strict=True)])
    return stacked[np.argsort(-np.concatenate(gains), kind="stable")[:n]]


def _suggest(doubt: Doubt, X: Matrix, n: int) -> tuple[Array, Array]:
    """One target's best rows, and what each adds."""
    free = np.setdiff1d(np.arange(doubt.n_rows), doubt.labelled)
    if not len(free):
        return free, np.empty(0)
    keys = fingerprints(X)[free]
    pool = free[even_order(keys, np.zeros_like(free), max(_POOL_ROWS, 2 * n), 0)]
    rows = fetch("the target", X, np.r_[pool, doubt.labelled[-_POOL_ROWS:]])
    final, places = doubt.final.run(rows), doubt.places.run(rows)
    proba = np.stack(np.split(doubt.candidates.run(rows), len(doubt.weights), axis=1))
    # Rows are alike if they lie close together, and every candidate treats them alike.
    places = np.hstack([_NEARNESS * places, *(2 * doubt.weights[:, None, None]) ** 0.5 * proba])
    worth, size = informative(proba, doubt.weights, final), len(pool)
    chosen, gains = representative(places[:size], worth[:size], places[size:], n)
    return pool[chosen], gains * len(free) / size


def informative(proba: Array, weights: Array, final: Array) -> Array:
    """Each row's worth: how much the candidates' `proba` disagree, and how unsure `final` is.

    The first is the mutual information of label and candidate (Houlsby et al. 2011).
    """
    mixed = np.tensordot(weights, proba, 1)
    information = entr(mixed).sum(axis=1) - weights @ entr(proba).sum(axis=2)
    return np.maximum(information, 0) + _UNCERTAINTY * (1 - final.max(axis=1))


def representative(places: Array, worth: Array, labelled: Array, n: int) -> tuple[Array, Array]:
    """`n` rows that together lie near most `worth` that no `labelled` place lies near already.

    This is greedy facility location, under a Gaussian kernel of width 1. Each row's gain comes too.
    """
    similarity = gaussian(places, places)
    covered = gaussian(places, labelled).max(axis=1, initial=0)
    chosen: dict[int, float] = {}
    gains = np.maximum(similarity - covered, 0) @ worth
    for _ in range(min(n, len(places))):
        # Gains only fall, so an old one bounds the new.
        while (gain := np.maximum(similarity[row := int(gains.argmax())] - covered, 0) @ worth) < (
            gains[row] - 1e-6
        ):
            gains[row] = gain
        chosen[row] = gain
        gains[row], covered = -np.inf, np.maximum(covered, similarity[row])
    return np.array(list(chosen), np.intp), np.minimum.accumulate(list(chosen.values()))
