"""Notice domains that measure in other units, or with another gain or zero, than the main source.

The later steps match variances only part of the way, and must first tell drift from a change of
class proportions. A factor of ten or a far offset defeats both, so it is taken out before them.
"""

import numpy as np

from maniport._types import Array, Matrix
from maniport.adapt._domains import Domains
from maniport.numerics.moments import moments
from maniport.numerics.rows import centre, dense, reciprocal, spaced_rows, unit_rows
from maniport.numerics.scaling import STRAYS, rescaled

#: A smaller factor is left to the later steps.
_GROSS = np.log(1.8)
#: The size of the values sets a factor, unless that is further than this from their spread's.
_SLACK = np.log(1.5)
#: A typical value among the source's this-many smallest or largest is foreign to it.
_TAIL = 0.02
#: A factor is common to all features if this share of them call for one, in the same direction.
_MOST = 0.6
#: If this share of the features have another zero, all have. To move only some would pass for a
#: change of classes.
_MANY = 0.3
#: A small copy is this many times narrower than the source, and has correlations this alike.
_SQUEEZED, _ALIKE = 3.0, 0.7
_PROBE_ROWS = 400
#: A feature needs this many values other than 0, and this share of the rows, to show its unit.
_FEWEST_VALUES, _FEWEST_SHARE = 8, 0.1


def find_units(sample: Domains) -> dict[int, Array]:
    """For the domains that need it, each feature's factor and offset, as (2, n_features)."""
    main, units = sample.main_source, {}
    X, y = sample.sources[main], sample.labels[main]
    for d, own in sample.labels.items():
        if d != main and (known := np.isin(own, y)).any():
            units[d] = _conversion(X, y, sample.sources[d][known])
    X, y = converted(sample, units).source_rows(), sample.source_labels()
    units |= {d: _conversion(X, y, own) for d, own in sample.targets.items()}
    return {d: found for d, found in units.items() if (found != [[1], [0]]).any()}


def converted(domains: Domains, units: dict[int, Array]) -> Domains:
    """`domains` in the main source's units."""
    rows = {d: rescaled(domains.rows[d], *found) for d, found in units.items()}
    return domains.with_rows(domains.rows | rows)


def _conversion(source: Matrix, y: Array, other: Matrix) -> Array:
    """A factor for all features, one for each that still needs it, and then offsets.

    For a factor, values must differ in both size and spread, which rules out an offset, and must
    be foreign to the source, which rules out one class or one part of it.
    """
    parts = [spaced_rows(X, _PROBE_ROWS) for X in (source, other)]
    used = _are_filled(parts[0]) & _are_filled(parts[1])
    factors, offsets = found = np.stack([np.ones(len(used)), np.zeros(len(used))])
    if not used.any():
        return found
    parts.append(source[_even_rows(y)])
    source, other, even = (dense(X[:, used]).astype(np.float64) for X in parts)
    source, other = _without_strays(source), _without_strays(other)

    ratios, gain = _log_ratios(source, other), reciprocal(np.abs(even).mean(axis=0))
    sizes = (np.abs(X) @ gain[:, None] for X in (even, other))
    if max(np.mean(ratios > 0), np.mean(ratios < 0)) > _MOST and _are_foreign(*sizes)[0]:
        factors[:] = np.exp(np.median(ratios))
        other *= factors[0]
        if not _applies(factors[0], parts[0][:, ~used], parts[1][:, ~used]):
            factors[~used] = 1
        ratios = _log_ratios(source, other)
    suspects = np.flatnonzero(ratios)
    ratios[suspects] *= _are_foreign(even[:, suspects], other[:, suspects])
    if _narrowing(source[:, ratios == 0], other[:, ratios == 0]) > _SQUEEZED:
        ratios = np.minimum(ratios, 0)  # a tight cluster, which is near 0 in those columns
    other *= np.exp(ratios)
    stretches, offsets[used] = _brought_near(source, even, other)
    factors[used] *= np.exp(ratios) * stretches
    return found


def _are_filled(X: Matrix) -> Array:
    return (X != 0).sum(axis=0) >= max(_FEWEST_VALUES, _FEWEST_SHARE * X.shape[0])


def _without_strays(X: Array) -> Array:
    """`X` with each column's few extreme values pulled in, so that blank rows do not count."""
    ordered, n = np.sort(X, axis=0), round(STRAYS * len(X))
    return np.clip(X, ordered[n], ordered[-1 - n])


def _applies(factor: float, source: Matrix, other: Matrix) -> bool:
    """Whether the factor suits seldom filled columns too. One-hot ones have no unit."""
    if not (source != 0).sum() or not (other != 0).sum():
        return True
    own, theirs = (abs(X).sum(dtype=float) / (X != 0).sum() for X in (source, other))
    return bool(abs(np.log(factor * theirs / own)) < abs(np.log(theirs / own)))


def _even_rows(y: Array) -> Array:
    """Equally many rows of each class, so that a rare class's values are not foreign."""
    counts = np.bincount(y)
    starts, present = np.cumsum(counts) - counts, np.flatnonzero(counts)
    places = np.linspace(0, 1, max(2, _PROBE_ROWS // len(present)), endpoint=False)[:, None]
    chosen = starts[present] + (places * counts[present]).astype(np.intp)
    return np.argsort(y, kind="stable")[chosen.ravel()]


def _log_ratios(source: Array, other: Array) -> Array:
    """The logarithm of each column's factor, or 0 where that is not gross."""
    means, variances, _ = np.stack([moments(source), moments(other)], axis=1)
    varies = variances.all(axis=0)
    squares = np.where(varies, [variances + means**2, variances], 1)
    size, spread = np.log(squares[:, 0] / squares[:, 1]) / 2
    ratios = np.clip(size, spread - _SLACK, spread + _SLACK)
    return ratios * (np.minimum(size * np.sign(ratios), np.abs(ratios)) > _GROSS)


def _brought_near(source: Array, even: Array, other: Array) -> tuple[Array, Array]:
    """Factors and offsets for columns with another zero, whose ranges do not even meet."""
    apart = (other.min(axis=0) > even.max(axis=0)) | (other.max(axis=0) < even.min(axis=0))
    apart |= apart.sum() > max(1, _MANY * len(apart)) or _is_squeezed(source, other)
    means, variances, _ = np.stack([moments(source), moments(other)], axis=1)
    own, theirs = np.where(apart & variances.all(axis=0), variances, 1)
    factors = np.sqrt(own / theirs)
    return factors, apart * (means[0] - factors * means[1])


def _narrowing(source: Array, other: Array) -> float:
    """How many times narrower `other` is than the `source`, in a typical column."""
    spreads = np.stack([source.std(axis=0), other.std(axis=0)])
    varies = spreads.all(axis=0)
    return float(np.median(np.divide(*spreads[:, varies]))) if varies.any() else 1.0


def _is_squeezed(source: Array, other: Array) -> bool:
    """Whether `other` is a small copy of the `source`. One of its clusters has another shape."""
    varies = (np.ptp(source, axis=0) > 0) & (np.ptp(other, axis=0) > 0)
    if (width := varies.sum()) < 3 or _narrowing(source, other) < _SQUEEZED:
        return False
    A, B = (unit_rows(centre(X[:, varies]).T).T for X in (source, other))
    # Inner products of the correlation matrices, without their diagonals.
    own, theirs, shared = (np.sum((P @ Q.T) ** 2) - width for P, Q in ((A, A), (B, B), (A, B)))
    return bool(2 * shared > _ALIKE * (own + theirs))


def _are_foreign(source: Array, other: Array) -> Array:
    """For each column, whether the typical magnitude in `other` is in a tail of the `source`'s."""
    ordered, counts = np.sort(np.abs(other), axis=0), np.count_nonzero(other, axis=0)
    typical = ordered[len(other) - 1 - counts // 2, np.arange(other.shape[1])]
    below, above = (np.abs(source) <= typical) & (source != 0), np.abs(source) >= typical
    rarer = np.minimum(below.sum(axis=0), above.sum(axis=0))
    return rarer < _TAIL * np.count_nonzero(source, axis=0)
