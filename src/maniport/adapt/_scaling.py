"""How raw rows become standardised ones: indicators, blanks, roots and gains."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from maniport._chunks import map_threads
from maniport._types import Array, Matrix
from maniport.adapt._linear import fit_discriminant
from maniport.adapt._training import Training
from maniport.model.steps import Chain, Fill, Normalise, Root, Step
from maniport.numerics.calibration import brier, first_near_best, fit_temperature
from maniport.numerics.kernels import whitener
from maniport.numerics.moments import blank_means, moments, two_valued
from maniport.numerics.rows import dense, reciprocal, stack_rows
from maniport.numerics.scaling import softened, standardise, suits_roots

#: A feature's unit is its deviation times its kurtosis to this power. At 0 a pixel that is seldom
#: lit would shout; at 1/2 a rare, telling word would be lost.
_SPIKINESS = 0.22
#: What an indicator's two values differ by, in deviations of a column of numbers.
_INDICATOR_GAIN = 1.5
#: Roots of row shares, roots, and neither. Those that survive a shift best come first.
_WARPS = Chain([Root(), Normalise(0.0)]), Root(), Chain([])
#: The gamma of a narrower kernel, which is tried last of all, and on unwarped rows only.
_NARROW = 4
#: An earlier warp is kept unless it is this many standard errors worse.
_PATIENCE = 3.0
_TRIAL_ROWS, _TRIAL_RIDGE = 400, 0.2


@dataclass(frozen=True)
class Scaling:
    """``(warp(x) - mean) * gain``, with the main source's means for blanks.

    Attributes
    ----------
    fill : Fill
    warp : Step
    mean, gain, kurtosis : ndarray of shape (n_features,)
        Of the warped source.
    indicators : ndarray of bool
        Columns with two values, which have no unit, and so are never matched across domains.
    gamma : float
        Of a Gaussian kernel on rows whose mean squared length is 1.
    """

    fill: Fill
    warp: Step
    mean: Array
    gain: Array
    kurtosis: Array
    indicators: Array
    gamma: float


def fit_scaling(
    source: Matrix, y: Array, others: list[Matrix], presence: Array | float, *, roots: bool
) -> Scaling:
    """Choose the warp by leave-one-out on the `source`. It must suit the `others` too.

    A feature's energy is multiplied by its `presence`: the share of target rows that have it.
    """
    fill = Fill(blank_means(source, np.zeros(source.shape[1])))
    source, others = fill(source), [fill(X[:_TRIAL_ROWS]) for X in others]
    probe, n_rows = source[:_TRIAL_ROWS], min(max(_TRIAL_ROWS, 4 * (y.max() + 1)), 2000)
    warps: tuple[Step, ...] = _WARPS[-1:]
    if roots and all(suits_roots(probe, X) for X in others or [probe]):
        # A share of a row's indicators is no indicator.
        warps = _WARPS[int(two_valued(probe).mean() >= 0.5) :]
    warp, gamma = _choose_warp(source[:n_rows], y[:n_rows], warps)

    X = warp(source)
    own, indicators = moments(X), two_valued(stack_rows([X, *map(warp, others)]))
    gain = _gains(X, own, indicators) * np.sqrt(presence)
    return Scaling(fill, warp, own[0], gain, _kurtosis(own), indicators, gamma)


def _choose_warp(X: Matrix, y: Array, warps: tuple[Step, ...]) -> tuple[Step, int]:
    """The sturdiest warp that is nearly the best, by kernel ridge or, if that is better, by LDA."""

    def standardised(warp: Step) -> Matrix:
        own = moments(rows := warp(X))
        return standardise(rows, own[0], _gains(rows, own, two_valued(rows)))

    def linear_errors(Z: Matrix) -> Array:
        held_out = fit_discriminant(Training(Z, y, np.ones(len(y)), y.max() + 1)).held_out
        return brier(held_out, y[: len(held_out)])

    tried = list(map(standardised, warps))
    settings = [*((i, 1) for i in range(len(warps))), (len(warps) - 1, _NARROW)]
    scores = map_threads(lambda one: _kernel_scores(softened(tried[one[0]]), y, one[1]), settings)
    best = first_near_best([brier(own, y) for own in scores], _PATIENCE)
    if len(warps) > 1:  # a root bends a faint linear signal, which a kernel cannot see
        linear = linear_errors(tried[-1])
        proba = softmax(scores[best] / fit_temperature(scores[best], y), axis=1)
        if first_near_best([brier(proba, y)[: len(linear)], linear], _PATIENCE):
            return warps[first_near_best([*map(linear_errors, tried[:-1]), linear], 1)], 1
    return warps[settings[best][0]], settings[best][1]


def _kurtosis(own: Array) -> Array:
    precision = reciprocal(own[1])
    return np.maximum(own[2] * precision * precision, 1)  # 1 if the fourth moment underflowed


def _gains(X: Matrix, own: Array, indicators: Array) -> Array:
    """What each feature is multiplied by. Columns of numbers get a mean variance of 1."""
    variance = own[1]
    gain = ~indicators * np.sqrt(reciprocal(variance)) / _kurtosis(own) ** _SPIKINESS
    gain *= np.sqrt(np.count_nonzero(gain) / max(variance @ gain**2, 1e-300))
    spans = dense(X.max(axis=0)).astype(float) - dense(X.min(axis=0))
    return gain + _INDICATOR_GAIN * indicators * (variance > 0) * reciprocal(spans)


def _kernel_scores(Z: Matrix, y: Array, gamma: int) -> Array:
    """Each row's class scores, by kernel ridge without it."""
    products = dense(Z @ Z.T).astype(np.float32)
    squares = products.diagonal()
    exponents = (products - squares / 2 - squares[:, None] / 2) / max(squares.mean(), 1e-6)
    wanted = np.eye(y.max() + 1, dtype=np.float32)[y]
    W = whitener(np.exp(gamma * exponents), _TRIAL_RIDGE)
    return wanted - W @ (W.T @ (wanted - wanted.mean(axis=0))) / np.vecdot(W, W)[:, None]
