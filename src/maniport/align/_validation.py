"""Cross-validation of an alignment: its dimension, its quality and the answers it doubts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from maniport._chunks import map_threads
from maniport._types import Array
from maniport.align._comparisons import N_FOLDS, Comparisons
from maniport.numerics import ordinal

#: Folds stop once this much evidence of each kind is held out: a score is then good to 0.01.
_ENOUGH_HELD_OUT = 1200
#: A fold only has to rank dimensions and answers, so it learns its prior roughly.
_FOLD_ROUNDS = 2
#: A dimension is kept if it lowers the held-out loss by this share.
_WORTH_A_DIMENSION = 0.01


@dataclass(frozen=True)
class HeldOut:
    """The comparisons that were tested, and their margins in the first 1, 2, ... dimensions.

    `weights` are those of the model that was fitted without each fold.
    """

    tested: Array
    margins: Array
    votes: Array
    weights: dict[int, Array]

    def best_dimension(self) -> int:
        """The fewest dimensions, but at least 2, that predict about as well as any number."""
        losses = _log_loss(self.margins, self.votes)
        return max(2, 1 + int(np.argmax(losses <= (1 + _WORTH_A_DIMENSION) * losses.min())))


def cross_validate(
    problem: ordinal.Problem,
    comparisons: Comparisons,
    start_rank: int,
    rank: int,
    rng: np.random.Generator,
) -> HeldOut:
    """Fit anew without each fold, prior included, so that nothing learnt from it flatters it."""
    weights = np.minimum(comparisons.votes.sum(axis=1), 1)
    scarcest = min(weights[mask].sum() or np.inf for mask, _ in comparisons.judges.values())
    evidence = min(scarcest, weights.sum())
    n_folds = int(np.clip(np.ceil(N_FOLDS * _ENOUGH_HELD_OUT / evidence), 2, N_FOLDS))
    fitted: dict[int, Array] = {}

    def run(job: tuple[int, np.random.Generator]) -> tuple[Array, Array]:
        fold, own_rng = job
        tested = np.flatnonzero(comparisons.folds[:, 0] == fold)
        training = problem.only((comparisons.folds != fold).all(axis=1))
        if not len(tested) or not training.votes.any():
            return tested[:0], np.empty((rank, 0))
        fit = ordinal.first_fit(training, start_rank, own_rng)
        fitted[fold] = ordinal.refine(training, fit, _FOLD_ROUNDS, rank).weights
        H = problem.embed(fitted[fold])
        triplets = problem.triplets[tested]
        return tested, np.array([ordinal.margins(H[:, : d + 1], triplets) for d in range(rank)])

    results = map_threads(run, list(enumerate(rng.spawn(n_folds))))
    tested, margins = (np.concatenate(part, axis=-1) for part in zip(*results, strict=True))
    return HeldOut(tested, margins, comparisons.votes[tested], dict(sorted(fitted.items())))


def doubts(
    problem: ordinal.Problem,
    fit: ordinal.Posterior,
    comparisons: Comparisons,
    held_out: HeldOut,
    n_components: int,
    n_odd: int,
) -> Array:
    """The chance that each given answer is wrong, judged where possible by a model without it.

    An odd-one-out answer is as doubtful as the worse of its two triplets.
    """
    margins = ordinal.margins(problem.embed(fit.weights), problem.triplets)
    margins[held_out.tested] = held_out.margins[:n_components][-1]
    answered = slice(comparisons.n_answered)
    chances = _chance_wrong(margins[answered], comparisons.votes[answered])
    chances = chances[comparisons.origins, comparisons.turned.astype(int)]
    plain, odd = np.split(chances, [len(chances) - 2 * n_odd])
    return np.concatenate([plain, odd.reshape(-1, 2).max(axis=1)])


def _chance_wrong(margins: Array, votes: Array) -> Array:
    """For each margin, the probability that an answer with that margin is wrong.

    An answer is right with probability ``1 - flip``, and the truth is logistic in ``slope *
    margin``. Both numbers are fitted to `votes`, on a grid. Returns (for, against) columns.
    """
    step = 1 + len(margins) // 5000
    flips, slopes = np.linspace(0, 0.4, 21)[:, None, None], np.geomspace(0.5, 8, 9)[:, None]
    chances = flips + (1 - 2 * flips) * expit(np.clip(slopes * margins[::step], -30, 30))
    fits = np.log(chances) @ votes[::step, 0] + np.log1p(-chances) @ votes[::step, 1]
    best = np.unravel_index(fits.argmax(), fits.shape)
    flip, slope = max(float(flips.ravel()[best[0]]), 1e-3), slopes.ravel()[best[1]]
    return expit(np.log(flip / (1 - flip)) + slope * margins[:, None] * [-1, 1])


def _log_loss(margins: Array, votes: Array) -> Array:
    return -(log_expit(margins) @ votes[:, 0] + log_expit(-margins) @ votes[:, 1])
