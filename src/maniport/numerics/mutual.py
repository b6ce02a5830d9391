"""Mutual nearest neighbours of two sets of rows, whose columns may differ in offset and units.

Any two clouds can be moved onto each other, so a move has to be borne out by their shapes.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from maniport._errors import InputError
from maniport._types import Array, Matrix
from maniport.numerics.matching import one_each
from maniport.numerics.moments import moments, tame_rows
from maniport.numerics.neighbors import nearest
from maniport.numerics.rows import reciprocal, sample_indices, stack_rows
from maniport.numerics.scaling import softened, standardise
from maniport.numerics.spaces import in_mixed_units
from maniport.numerics.subspaces import principal_axes

#: Neighbours are sought in this many principal components, as is usual for single cells.
_N_AXES = 30
#: The scales are settled on this many rows of each set, in this many rounds from each start.
_PROBE_ROWS, _ROUNDS = 1000, 4
#: The columns are taken as they are, unless rescaling makes the sets this many times less strange.
_LENIENCE = 1.15
#: A link is dropped if, for its rows' spacing, its squared length is this many times the lower
#: quartile of the links', and more than that spacing.
_LONG_LINK = 1.6
#: What a move by one squared deviation has to gain, in the log of the strangeness. No move costs
#: more than the second number, and the third allows for chance.
_MOVE_COST, _MOST_COST, _CHANCE = 0.15, 0.16, 0.04
#: This share of the log strangeness that a move leaves counts against it too.
_LEFT_OVER = 0.3
#: A column whose deviations differ by this factor is in other units, so its offset means nothing.
_OTHER_UNITS = 1.5
_N_MIRRORS = 3

#: A mean and a gain for each column.
Scale = tuple[Array, Array]


@dataclass(frozen=True)
class Overlay:
    """Two sets of rows, each under its own scale, in their common principal components."""

    sets: list[Matrix]
    scales: list[Scale]
    weights: Array

    @cached_property
    def points(self) -> list[Array]:
        parts = zip(self.sets, self.scales, strict=True)
        scaled = [softened(standardise(X, mean, gain * self.weights)) for X, (mean, gain) in parts]
        axes = principal_axes(stack_rows(scaled), _N_AXES, n_passes=3)[0]
        if not axes.size:
            raise InputError("The shared features are constant, so they cannot pair any rows.")
        return [X @ axes for X in scaled]

    @cached_property
    def spacings(self) -> list[Array]:
        """Each row's mean squared distance to three neighbours in its own set."""
        return [nearest(X, X, 3, skip_self=True)[0].mean(axis=1) + 1e-12 for X in self.points]

    def across(self, k: int) -> list[tuple[Array, Array]]:
        """Each set's `nearest` in the other."""
        A, B = self.points
        return [nearest(A, B, k), nearest(B, A, k)]

    def strangeness(self, across: list[tuple[Array, Array]]) -> float:
        """How much farther rows lie from the other set than from their own.

        Only the better half of the set that fits better counts, as the rest may have no
        counterparts.
        """
        ratios = []
        sides = zip(across, self.spacings, self.spacings[::-1], strict=True)
        for (squares, found), own, others in sides:
            gaps, theirs = squares[:, :3].mean(axis=1), others[found[:, :3]].mean(axis=1)
            half = np.argsort(gaps / (own + theirs))[: (len(gaps) + 1) // 2]
            # Spreading a set out, or shrinking it to a point, must not pay.
            ratios.append((gaps[half].mean() + 1e-12) / min(own[half].mean(), theirs[half].mean()))
        return float(min(ratios))

    def links(self, across: list[tuple[Array, Array]]) -> tuple[Array, Array]:
        """Rows of the first set, in order, and their partners in the second."""
        (squares, forth), (_, back) = across
        first, rank = np.nonzero((back[forth] == np.arange(len(forth))[:, None, None]).any(axis=2))
        second, squares = forth[first, rank], squares[first, rank]
        kept = one_each(np.argsort(squares, kind="stable"), first, second)
        lengths = 2 * squares[kept] / (self.spacings[0][first] + self.spacings[1][second])[kept]
        kept = np.sort(kept[lengths <= max(1, _LONG_LINK * np.quantile(lengths, 0.25))])
        return first[kept], second[kept]


def mutual_pairs(
    A: Matrix, B: Matrix, k: int, rng: np.random.Generator, n_indicators: int = 0
) -> tuple[Array, Array]:
    """Rows of `A`, in order, and their partners in `B`. Each is among the other's `k` nearest.

    Sets that seem to have nothing in common get none. The last `n_indicators` columns stand for
    categories, and are neither moved nor rescaled.
    """
    sets = [X.astype(np.float64) for X in (A, B)]
    probes = [X[sample_indices(X.shape[0], _PROBE_ROWS, rng)] for X in sets]
    probes = [X[tame_rows(X)] for X in probes]
    numbers = np.arange(A.shape[1]) < A.shape[1] - n_indicators
    if (found := common_scales(probes, numbers, k, rng)) is None:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    whole = replace(found, sets=sets)
    return whole.links(whole.across(k))


def common_scales(
    sets: list[Matrix], numbers: Array, k: int, rng: np.random.Generator
) -> Overlay | None:
    """The scales under which the sets overlap best, or None if they do so no better than by chance.

    Standardising each set alone removes a difference of units, but also one of composition. So
    start both from that and from one scale for both, and rescale on just the rows that pair up.
    """

    def scale(X: Matrix, earlier: Scale | None = None) -> Scale:
        mean, variance, _ = moments(X)
        if earlier:  # a few rows say little about a variance, so the earlier one counts as ten more
            variance = (X.shape[0] * variance + 10 * reciprocal(earlier[1] ** 2)) / (
                X.shape[0] + 10
            )
        return mean * numbers, np.where(numbers, np.sqrt(reciprocal(variance)), 1)

    own, pooled = [scale(X) for X in sets], [scale(stack_rows(sets))] * 2
    weights, tried = _column_weights(sets, numbers), []
    for scales, rescale in (pooled, False), (pooled, True), (own, True):
        for _ in range(_ROUNDS):
            overlay = Overlay(sets, scales, weights)
            links = overlay.links(across := overlay.across(max(k, 3)))
            tried.append((np.log(overlay.strangeness(across)), overlay, links[1]))
            paired = zip(sets, links, scales, strict=True)
            new = [scale(X[rows], earlier) for X, rows, earlier in paired]
            scales = new if rescale else [(mean, pooled[0][1]) for mean, _ in new]
    costs = [_cost(overlay, own) for _, overlay, _ in tried]
    best = int(np.argmin([strangeness for strangeness, _, _ in tried] + np.array(costs) / 2))
    if tried[0][0] <= tried[best][0] + np.log(_LENIENCE):
        return tried[0][1]
    strangeness, overlay, partners = tried[best]
    evidence = _by_chance(overlay, partners, numbers, rng) - strangeness
    needed = costs[best] + _LEFT_OVER * max(strangeness, 0) - _CHANCE
    return overlay if evidence >= needed else None


def _column_weights(sets: list[Matrix], numbers: Array) -> Array:
    """What standardised columns are multiplied by: their own deviations, if those are comparable.

    A column counts only as much as it does in both sets, and an indicator as a typical column. A
    typical row gets about length 1, so that softening shortens only outliers.
    """
    variances = [moments(X)[1] * numbers for X in sets]
    variances = [1.0 * numbers if in_mixed_units(own) else own for own in variances]
    shares = np.min([own / max(own.sum(), 1e-300) for own in variances], axis=0)
    shares /= max(shares.sum(), 1e-300)
    return np.sqrt(np.where(numbers, shares, 1 / max(1, int(np.count_nonzero(shares)))))


def _cost(overlay: Overlay, own: list[Scale]) -> float:
    """It grows with the squared offset between the sets, in their `own` deviations."""
    (first, gain), (second, other) = overlay.scales
    alike = (gain < _OTHER_UNITS * other) & (other < _OTHER_UNITS * gain)
    variances = reciprocal(own[0][1] ** 2) + reciprocal(own[1][1] ** 2)
    move = (alike * overlay.weights**2) @ ((first - second) ** 2 * reciprocal(variances))
    return min(_MOVE_COST * float(move), _MOST_COST)


def _by_chance(
    overlay: Overlay, partners: Array, numbers: Array, rng: np.random.Generator
) -> float:
    """The log strangeness with random columns of the second set mirrored about the `partners`.

    That keeps the overlap's place and size, and spoils only the likeness of shape.
    """
    X, (mean, gain) = overlay.sets[1], overlay.scales[1]
    pivot, found = moments(X[partners])[0], []
    for _ in range(_N_MIRRORS):
        mirrored = numbers & (rng.permutation(len(numbers)) % 2 == 0)
        scale = np.where(mirrored, 2 * pivot - mean, mean), np.where(mirrored, -gain, gain)
        other = replace(overlay, scales=[overlay.scales[0], scale])
        found.append(np.log(other.strangeness(other.across(3))))
    return float(np.mean(found))
