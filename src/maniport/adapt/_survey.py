"""A first look with an unadapted model: which scaling, which classes, and how much shift."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from maniport._chunks import map_threads
from maniport._types import Array, Matrix
from maniport.adapt._domains import Domains
from maniport.adapt._scaling import feature_gains, shares, softening, standardise, warped
from maniport.numerics.discrepancy import class_weights, domain_gap, mean_discrepancy
from maniport.numerics.kernels import fit_temperature, gaussian_from_products, whitener
from maniport.numerics.moments import moments
from maniport.numerics.rows import dense, sample_indices, stack_rows

#: Rows of each domain on which the scaling is chosen, and on which the domains are compared.
_CHOICE_ROWS, _COMPARED_ROWS = 350, 800
_SURVEY_RIDGE = 0.2
#: Warps, each with the kernel sharpnesses to try; those that survive a shift best come first.
_CANDIDATES = {"shares": (1.0,), "root": (1.0,), "none": (1.0, 4.0)}
#: Under a full shift, an earlier candidate is kept unless it is this many standard errors worse.
_PATIENCE = 3.0
#: Adaptation is at full strength once the domain gap is this large.
_FULL_GAP = 0.25
#: The gain in resemblance at which predicted proportions begin to count, and count in full.
_EVIDENCE = (0.1, 0.28)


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


@dataclass(frozen=True)
class _Trial:
    """Kernel ridge on one candidate. Matrices cover the source rows, then the target rows."""

    warp: str
    sharpness: float
    products: Array
    kernel: Array
    held_out: Array
    errors: Array
    target_scores: Array


def survey(sample: Domains, rng: np.random.Generator) -> Survey:
    """Compare the source with each target. The target that has moved most sets the scaling."""
    labels = sample.source_labels()
    rows = rng.permutation(survey_rows(len(labels), sample, rng))
    source, prior = sample.source_rows()[rows], shares(labels, len(sample.classes))
    found = [
        _compare(
            source, labels[rows], prior, X[rng.permutation(survey_rows(X.shape[0], sample, rng))], d
        )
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
    attempt = partial(_try, source[few], y[few], len(prior), target[few])
    groups = map_threads(lambda warp: attempt(warp, _CANDIDATES[warp]), warps)
    trials = [trial for group in groups for trial in group]
    best = min(trials, key=lambda trial: trial.errors.mean())
    chosen = best
    if best is not trials[0]:
        patience = _PATIENCE * _strength(best, y[few], _proportions(best, y[few], prior)[0])
        chosen = next(trial for trial in trials if _is_near(trial, best, patience))
    if max(len(y), target.shape[0]) > few.stop:
        (chosen,) = _try(source, y, len(prior), target, chosen.warp, [chosen.sharpness])
    proportions, moved = _proportions(chosen, y, prior)
    strength, gap = _strength(chosen, y, proportions), domain_gap(chosen.kernel, y, proportions)
    return Survey(chosen.warp, chosen.sharpness, {domain: proportions}, moved, strength, gap)


def _strength(trial: _Trial, y: Array, proportions: Array) -> float:
    return min(1.0, (domain_gap(trial.kernel, y, proportions, n_errors=3) / _FULL_GAP) ** 2)


def _are_magnitudes(*parts: Matrix) -> bool:
    """Whether features keep their sign, as counts do. Only then has 0 a meaning for roots."""
    X = stack_rows(parts)
    signs = X.sign() if sp.issparse(X) else np.sign(X)
    return bool(np.abs(signs.sum(axis=0)).sum() >= 0.95 * abs(signs).sum())


def _try(
    source: Matrix,
    y: Array,
    n_classes: int,
    target: Matrix,
    warp: str,
    sharpnesses: Iterable[float],
) -> list[_Trial]:
    """Score the source by leave-one-out, and the target as if it had not shifted."""
    source, target = warped(source, warp), warped(target, warp)
    own = moments(source)
    Z = standardise(stack_rows([source, target]), own[0], feature_gains(own, moments(target)))
    products = dense(Z @ Z.T).astype(np.float32)
    factors = softening(np.maximum(products.diagonal(), 0))
    softened = products * factors * factors[:, None]
    n, squares = len(y), softened.diagonal()
    width = max(float(squares[:n].mean()), 1e-6)
    wanted = np.eye(n_classes, dtype=np.float32)[y]
    prior = wanted.mean(axis=0)
    trials = []
    for sharpness in sharpnesses:
        kernel = gaussian_from_products(softened.copy(), squares, squares, sharpness / width)
        W = whitener(kernel[:n, :n], _SURVEY_RIDGE)
        dual = W @ (W.T @ (wanted - prior))
        misses = dual / np.vecdot(W, W)[:, None]
        scores = kernel[n:, :n] @ dual + prior
        errors = np.vecdot(misses, misses)
        trials.append(_Trial(warp, sharpness, products, kernel, wanted - misses, errors, scores))
    return trials


def _is_near(trial: _Trial, best: _Trial, n_errors: float) -> bool:
    excess = trial.errors - best.errors
    return bool(excess.mean() <= n_errors * excess.std() / np.sqrt(len(excess)))


def _proportions(trial: _Trial, y: Array, prior: Array) -> tuple[Array, float]:
    """Move from the source's class proportions to the predicted ones, as far as is credible.

    A shift of the features can fake any class counts, so one of three witnesses must speak.
    """
    n_classes = len(prior)
    predicted = shares(trial.target_scores.argmax(axis=1), n_classes)
    weightings = [class_weights(y, proportions) for proportions in (prior, predicted)]
    temperature = fit_temperature(trial.held_out, y)
    error = 1 - float(softmax(trial.target_scores / temperature, axis=1).max(axis=1).mean())

    # 1. The predicted proportions explain all the difference between the domains.
    (before, _), (after, noise) = (mean_discrepancy(trial.kernel, w) for w in weightings)
    explained = float(after <= min(3 * noise, 0.3 * before))
    # 2. The counts changed by more than errors, or the shift that remains, could change them.
    change = max(float(np.abs(predicted - prior).sum()) / 2, 1e-9)
    remainder = mean_discrepancy(trial.products, weightings[1])[0]
    remainder /= max(float(trial.products.diagonal()[: len(y)].mean()), 1e-9)
    excessive = 1 - ((1.3 * error) ** 2 + (1.5 * remainder) ** 2) / change**2
    # 3. They make the source's covariance more like the target's than errors alone would.
    before, after = _resemblances(trial.products, weightings)
    evidence = (after - before) / ((n_classes - 1) * (error + 0.03) ** 2)
    moved = max(explained, excessive, float(np.interp(evidence, _EVIDENCE, (0, 1))))

    # Errors blur the counts towards the prior, so the real change is larger than the one seen.
    sharpening = 1 / max(1 - error * n_classes / (n_classes - 1), 0.5)
    proportions = np.maximum(prior + moved * sharpening * (predicted - prior), 0)
    return proportions / proportions.sum(), moved


def _resemblances(products: Array, weightings: list[Array]) -> list[float]:
    """The cosine between the covariances of the target and of each weighting of the source."""
    n = len(weightings[0])
    even = np.full(len(products) - n, 1 / (len(products) - n), np.float32)
    source, target = slice(n), slice(n, None)

    def softened(rows: slice, weights: Array) -> Array:
        means = products[rows, rows] @ weights
        squares = np.maximum(products.diagonal()[rows] - 2 * means + means @ weights, 0)
        return weights * softening(squares) ** 2

    def inner(rows: slice, u: Array, columns: slice, v: Array) -> float:
        block = (products[rows, columns] - u @ products[rows, columns]).astype(np.float64)
        block -= (block @ v)[:, None]
        block *= block
        if rows == columns:  # a row's product with itself is no evidence of shape
            np.fill_diagonal(block, 0)
        total = softened(rows, u) @ block @ softened(columns, v)
        return float(total) / max(1 - (rows == columns) * float(u @ u), 1e-9)

    own = inner(target, even, target, even)
    return [
        inner(source, w, target, even) / max(np.sqrt(own * inner(source, w, source, w)), 1e-12)
        for w in weightings
    ]
