"""Weights for the features, where a few tell the classes apart and the rest are noise."""

from dataclasses import replace

import numpy as np

from maniport._types import Array, Matrix
from maniport.adapt._trial import Task, Trial, is_near, try_scaling
from maniport.numerics.moments import moments
from maniport.numerics.rows import reciprocal
from maniport.numerics.scaling import standardise, warped

#: Few features are more easily shifted than many, so weights must cut the error to this share.
_WORTHWHILE = 0.85
#: If more than this share of the features count, weights cannot gain that much.
_MOST_TELLING = 0.5
#: The share of the energy that is spread evenly, for features that count only in combination.
_EVEN_SHARE = 0.15
#: A telling feature's variance. Well below 1, it keeps rows short, where lengths are not softened.
_VARIANCE = 0.3


def telling_features(task: Task, plain: Trial) -> Array | float:
    """Weights from all of `task` if they beat the `plain` trial on unseen rows, or else 1."""
    X, y = warped(task.source, plain.warp), task.y
    judged = len(plain.errors) // 2
    if (weights := _weights(X[judged:], y[judged:])) is None:
        return 1.0
    if weights @ weights > _VARIANCE * _MOST_TELLING * len(weights):
        return 1.0
    small = replace(plain.task, target=plain.task.target[:100])  # only the source is judged
    (weighted,) = try_scaling(small, plain.warp, [plain.sharpness], weights)
    before, after = plain.errors[:judged], weighted.errors[:judged]
    if after.mean() > _WORTHWHILE * before.mean() or is_near(before, after, 1):
        return 1.0
    final = _weights(X, y)
    return weights if final is None else final


def _weights(X: Matrix, y: Array) -> Array | None:
    """From how far each feature's class means differ, beyond what chance gives."""
    mean, variance, _ = moments(X)
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    members = (np.eye(len(counts)) / np.sqrt(counts)).astype(X.dtype)[codes]
    sums = standardise(X, mean, np.sqrt(reciprocal(variance))).T @ members
    freedom = len(counts) - 1  # under chance, the sum of squares is a chi-square with this mean
    signal = np.sqrt(np.maximum(np.vecdot(sums, sums) - freedom - 3 * np.sqrt(2 * freedom), 0))
    if not signal.any():
        return None
    energy = _EVEN_SHARE + (1 - _EVEN_SHARE) * signal / signal[variance > 0].mean()
    return np.sqrt(_VARIANCE * energy * energy.sum() / (energy @ energy))
