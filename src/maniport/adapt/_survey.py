"""A first look with an unadapted model: which scaling, which classes, and how much shift."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp

from maniport._chunks import map_threads
from maniport._types import Array, Matrix
from maniport.adapt._domains import Domains
from maniport.adapt._proportions import expected_proportions
from maniport.adapt._trial import Trial, try_scaling
from maniport.numerics.discrepancy import domain_gap, shares
from maniport.numerics.rows import sample_indices, stack_rows

#: Rows of each domain on which the scaling is chosen, and on which the domains are compared.
_CHOICE_ROWS, _COMPARED_ROWS = 350, 800
#: Warps, each with the kernel sharpnesses to try; those that survive a shift best come first.
_CANDIDATES = {"shares": (1.0,), "root": (1.0,), "none": (1.0, 4.0)}
#: Under a full shift, an earlier candidate is kept unless it is this many standard errors worse.
_PATIENCE = 3.0
#: Adaptation is at full strength once the domain gap is this large.
_FULL_GAP = 0.25


@dataclass(frozen=True)
class Survey:
    """What the unadapted model shows.

    Attributes
    ----------
    warp, sharpness
        The scaling and the kernel width that suit the source.
    proportions : dict
        Each target's expected class proportions.
    label_shift : float
        From 0 to 1: how far those moved from the source's to the predicted ones.
    strength : float
        From 0 to 1: how much adapting the shift calls for, once the proportions are allowed for.
    gap : float
        The distance between the domains, in distances between classes.
    """

    warp: str
    sharpness: float
    proportions: dict[int, Array]
    label_shift: float
    strength: float
    gap: float

    @property
    def mean_proportions(self) -> Array:
        """The class proportions of the targets together."""
        return np.mean(list(self.proportions.values()), axis=0)


def survey(sample: Domains, rng: np.random.Generator) -> Survey:
    """Compare the source with each target. The target that has moved most sets the scaling."""
    labels = sample.source_labels()

    def shuffled(n_rows: int) -> Array:
        return rng.permutation(survey_rows(n_rows, sample, rng))

    rows = shuffled(len(labels))
    source, prior = sample.source_rows()[rows], shares(labels, len(sample.classes))
    found = [
        _compare(source, labels[rows], prior, X[shuffled(X.shape[0])], d)
        for d, X in (sample.targets or {0: source}).items()
    ]
    worst = max(found, key=lambda one: one.strength)
    if not sample.targets:
        return Survey(worst.warp, worst.sharpness, {}, 0.0, 0.0, 0.0)
    proportions = {d: p for one in found for d, p in one.proportions.items()}
    label_shift, gap = np.mean([(one.label_shift, one.gap) for one in found], axis=0).tolist()
    return Survey(worst.warp, worst.sharpness, proportions, label_shift, worst.strength, gap)


def survey_rows(n_rows: int, sample: Domains, rng: np.random.Generator) -> Array:
    """Enough rows to compare domains on: several hundred, or a few for each class."""
    return sample_indices(n_rows, min(max(_COMPARED_ROWS, 4 * len(sample.classes)), 2000), rng)


def _compare(source: Matrix, y: Array, prior: Array, target: Matrix, domain: int) -> Survey:
    """Choose the scaling on the first few of these shuffled rows, and then measure on all."""
    few = slice(max(_CHOICE_ROWS, 4 * len(prior)))
    warps = list(_CANDIDATES) if _are_magnitudes(source[few], target[few]) else ["none"]
    attempt = partial(try_scaling, source[few], y[few], len(prior), target[few])
    groups = map_threads(lambda warp: attempt(warp, _CANDIDATES[warp]), warps)
    trials = [trial for group in groups for trial in group]
    best = min(trials, key=lambda trial: trial.errors.mean())
    chosen = best
    if best is not trials[0]:
        patience = _PATIENCE * _strength(best, y[few], expected_proportions(best, y[few], prior)[0])
        chosen = next(trial for trial in trials if _is_near(trial, best, patience))
    if max(len(y), target.shape[0]) > few.stop:
        (chosen,) = try_scaling(source, y, len(prior), target, chosen.warp, [chosen.sharpness])
    proportions, moved = expected_proportions(chosen, y, prior)
    strength, gap = _strength(chosen, y, proportions), domain_gap(chosen.kernel, y, proportions)
    return Survey(chosen.warp, chosen.sharpness, {domain: proportions}, moved, strength, gap)


def _strength(trial: Trial, y: Array, proportions: Array) -> float:
    return min(1.0, (domain_gap(trial.kernel, y, proportions, n_errors=3) / _FULL_GAP) ** 2)


def _are_magnitudes(*parts: Matrix) -> bool:
    """Whether features keep their sign, as counts do. Only then has 0 a meaning for roots."""
    X = stack_rows(parts)
    signs = X.sign() if sp.issparse(X) else np.sign(X)
    return bool(np.abs(signs.sum(axis=0)).sum() >= 0.95 * abs(signs).sum())


def _is_near(trial: Trial, best: Trial, n_errors: float) -> bool:
    excess = trial.errors - best.errors
    return bool(excess.mean() <= n_errors * excess.std() / np.sqrt(len(excess)))
