"""Bring a domain's features to the source's location and scale."""

from dataclasses import dataclass, replace

import numpy as np

from maniport._types import Array, Matrix
from maniport.adapt._scaling import Scaling
from maniport.model.steps import Chain, Fill, Rescale, Standardise, Step
from maniport.numerics.moments import blank_means, count_blanks, moments, tame_rows

#: A feature is stretched apart from the others by half if its squared log ratio of deviations
#: exceeds theirs by this much. Small differences in spread are as often real as drift, unless the
#: feature has also moved far, as it does in other units.
_LIKE_THE_OTHERS = 0.5
#: A row whose worst cell is this many times worse than usual would set a feature's scale alone.
_UNUSUAL = 4


@dataclass(frozen=True)
class Match:
    """``warp(fill(x)) * factors + offsets`` is in the main source's units."""

    fill: Fill
    factors: Array
    offsets: Array

    @classmethod
    def identity(cls, scaling: Scaling) -> "Match":
        return cls(scaling.fill, np.ones_like(scaling.mean), np.zeros_like(scaling.mean))

    def standardising(self, scaling: Scaling) -> Step:
        """From a domain's rows to standardised ones."""
        mean = (scaling.mean - self.offsets) / self.factors
        return Chain([self.fill, scaling.warp, Standardise(mean, scaling.gain * self.factors)])

    def converting(self, X: Matrix) -> Step:
        """From unwarped rows like `X` to the source's units. A column of mostly 0 stays sparse."""
        filled = 2 * (X != 0).sum(axis=0) > X.shape[0]
        return Chain([self.fill, Rescale(self.factors, self.offsets * filled)])


@dataclass(frozen=True)
class Population:
    """The moments of groups of warped rows, each of one class.

    Attributes
    ----------
    labels, counts : ndarray of shape (n_groups,)
    means, variances : ndarray of shape (n_groups, n_features)
    presence : ndarray of shape (n_features,)
        The share of the rows in which each feature is not blank.
    fill : Fill
        The rows' own means, which stand for their blanks.
    """

    labels: Array
    counts: Array
    means: Array
    variances: Array
    presence: Array
    fill: Fill

    @classmethod
    def of(cls, X: Matrix, y: Array | None, scaling: Scaling) -> "Population":
        if not (usual := tame_rows(X, _UNUSUAL)).all():
            usual = usual if y is None else usual | ~np.isin(y, y[usual])
            X, y = X[usual], None if y is None else y[usual]
        fill = Fill(blank_means(X, scaling.fill.values))
        rows, presence = scaling.warp(fill(X)), 1 - count_blanks(X) / X.shape[0]
        if y is None:
            labels, counts, groups = np.zeros(1, np.intp), np.array([X.shape[0]]), [moments(rows)]
        else:
            labels, counts = np.unique(y, return_counts=True)
            groups = [moments(rows[y == label]) for label in labels]
        means, variances, _ = np.stack(groups, axis=1)
        return cls(labels, counts, means, variances, presence, fill)

    def joined(self, other: "Population", match: Match) -> "Population":
        """With the groups of `other`, once they are matched."""
        return replace(
            self,
            labels=np.r_[self.labels, other.labels],
            counts=np.r_[self.counts, other.counts],
            means=np.r_[self.means, other.means * match.factors + match.offsets],
            variances=np.r_[self.variances, other.variances * match.factors**2],
        )

    def mixed(self, class_prior: Array | None) -> tuple[Array, Array, float]:
        """The mean, variance and effective size of the rows, weighted to `class_prior`."""
        weights = self.counts.astype(np.float64)
        if class_prior is not None:
            weights *= class_prior[self.labels] / np.bincount(self.labels, weights)[self.labels]
        weights /= weights.sum()
        mean = weights @ self.means
        variance = weights @ (self.variances + (self.means - mean) ** 2)
        variance *= variance > (1e-13 * mean) ** 2
        return (
            mean,
            variance / np.maximum(self.presence, 1e-9),
            1 / float(weights**2 @ (1 / self.counts)),
        )


def fit_match(
    own: Population,
    source: Population,
    scaling: Scaling,
    class_prior: Array,
    *,
    labelled: bool = False,
) -> Match:
    """Match `own` means and variances to those of the `source`, weighted to `class_prior`.

    Both differences are shrunk by their sampling noise, after James and Stein, so that a domain
    that has not moved stays where it is. With `labelled`, `own` is weighted too.
    """
    mean, variance, n_rows = own.mixed(class_prior if labelled else None)
    wanted_mean, wanted_variance, n_source = source.mixed(class_prior)
    movable = ~scaling.indicators & (own.presence > 0)
    inverse_size = 1 / np.maximum(n_rows * own.presence, 1) + 1 / n_source

    logs = np.zeros_like(mean)
    if (both := movable & (variance > 0) & (wanted_variance > 0)).any():
        ratios = (np.log(wanted_variance[both]) - np.log(variance[both])) / 2
        noise = ((scaling.kurtosis + 1) * inverse_size / 4)[both]
        middle = np.sort(ratios)[(len(ratios) - 1) // 2 : len(ratios) // 2 + 1]
        common = _shrunk(min(middle, key=abs), np.median(noise))
        moves = (mean - wanted_mean)[both] ** 2 / np.minimum(variance, wanted_variance)[both]
        logs[movable] = common
        logs[both] += _shrunk(ratios - common, noise + _LIKE_THE_OTHERS / np.maximum(moves, 1))
    factors = np.exp(logs)

    gain = scaling.gain * movable
    move, noise = np.sum(((mean - wanted_mean) * gain * factors) ** 2), wanted_variance * gain**2
    kept = min(1, (noise @ inverse_size) / max(move, 1e-300))
    centre = mean + kept * (wanted_mean - mean)
    return Match(own.fill, factors, movable * (wanted_mean - centre * factors))


def _shrunk(values: Array, noise: Array) -> Array:
    return values**3 / (values**2 + noise)
