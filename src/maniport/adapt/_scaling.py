"""Bring every domain's features to the target's location and scale."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from maniport._types import Array, Matrix
from maniport.adapt._domains import Domains
from maniport.adapt._sampling import draw_sample
from maniport.adapt._survey import Survey, survey
from maniport.adapt._units import converted
from maniport.numerics.discrepancy import shares
from maniport.numerics.moments import moments
from maniport.numerics.rows import dense
from maniport.numerics.scaling import feature_gains, rescaled, softened, standardise, warped

#: Added to both variances in a ratio, as a share of their mean, to keep the ratio moderate.
_VARIANCE_FLOOR = 0.2


@dataclass(frozen=True)
class Scaling:
    """For each domain, ``(warp(x) - centre) * gain``. Any id it lacks means the targets pooled.

    A domain's array has the rows centre and gain. If it is in other units, two more hold the
    factors and offsets that convert it first.
    """

    warp: str
    pooled: Array
    by_domain: dict[int, Array]

    def __call__(self, X: Matrix, domain: int) -> Matrix:
        """Scaled rows, each shorter than 1."""
        centre, gain, *units = self.by_domain.get(domain, self.pooled)
        X = rescaled(X, *units) if units else X
        return softened(standardise(warped(X, self.warp), centre, gain))

    def of(self, domains: Domains) -> Domains:
        """All the rows of `domains`, scaled."""
        return domains.with_rows({d: self(X, d) for d, X in domains.rows.items()})


def default_scaling(domains: Domains, rng: np.random.Generator) -> Scaling:
    """The scaling that `AdaptiveClassifier` would choose, for the other classifiers."""
    sample = draw_sample(domains, rng)
    return fit_scaling(sample, survey(sample, rng))


def fit_scaling(sample: Domains, found: Survey) -> Scaling:
    """Match each domain's means and variances to those of the pooled targets.

    A difference that the domains' class proportions explain is no shift, and stays. The rest is
    shrunk by its sampling noise, after James and Stein, and by the survey's strength.
    """
    warp, strength = found.warp, found.strength
    rows = {d: warped(X, warp) for d, X in converted(sample, found.units).rows.items()}
    sample = sample.with_rows(rows)
    own = {d: moments(X) for d, X in rows.items()}
    sizes = {d: X.shape[0] for d, X in rows.items()}
    n_classes = len(sample.classes)
    mixes = found.proportions | {d: shares(y, n_classes) for d, y in sample.labels.items()}

    def pool(values: dict[int, Array], ids: dict[int, Matrix]) -> Array:
        return np.average([values[d] for d in ids], axis=0, weights=[sizes[d] for d in ids])

    source = pool(own, sample.sources)
    target, target_mix = (pool(v, sample.targets or sample.sources) for v in (own, mixes))
    n_target = sum(sizes[d] for d in sample.targets or sample.sources)
    trust = n_target / (n_target + 20)  # a handful of target rows says little about variances
    gain = found.emphasis * feature_gains(source, source + trust * (target - source))
    effects = _class_effects(sample)
    origin = target[0] - (target_mix - pool(mixes, sample.sources)) @ effects
    origin += (1 - strength) * (source[0] - origin)
    typical = (source[1] + target[1]) / 2

    centres, stretches = {}, {}
    for d, X in rows.items():
        offset = own[d][0] - (mixes[d] - target_mix) @ effects - target[0]
        variance = own[d][1]
        if d >= 0:
            weights = (target_mix / np.maximum(mixes[d], 1e-12))[sample.labels[d]]
            variance = moments(X, weights + 1e-12)[1]
        noise = 2 * (typical @ gain**2) * (1 / sizes[d] + 1 / n_target)
        shrink = strength * max(0, 1 - noise / max(offset**2 @ gain**2, 1e-300))
        floor = _VARIANCE_FLOOR * typical + 1e-300
        # Variances compare only between domains with the same classes, and enough rows.
        shared = np.minimum(mixes[d] > 0 if d >= 0 else mixes[d], target_mix).sum()
        power = shrink * shared**4 * trust * sizes[d] / (sizes[d] + 5)
        stretches[d] = ((target[1] + floor) / (variance + floor)) ** (power / 2)
        # Stretch about the point that corresponds to the target's mean.
        centres[d] = target[0] + shrink * offset - (target[0] - origin) / stretches[d]
    gain /= np.sqrt(pool(stretches, sample.sources))  # source and target meet half-way
    by_domain = {
        d: np.stack([centres[d], gain * stretches[d], *found.units.get(d, ())]) for d in rows
    }
    largest = max(sample.targets, key=sizes.__getitem__, default=sample.main_source)
    return Scaling(warp, np.stack([origin, gain, *found.units.get(largest, ())]), by_domain)


def _class_effects(sample: Domains) -> Array:
    """Each class's mean up to a common offset, from the model ``row = class + domain``."""
    y = sample.source_labels()
    source = np.repeat(np.arange(len(sample.labels)), [len(v) for v in sample.labels.values()])
    n_classes, rows = len(sample.classes), np.arange(len(y))
    design = sp.csr_array((np.ones(2 * len(y)), (np.r_[rows, rows], np.r_[y, n_classes + source])))
    sums = dense(design.T @ sample.source_rows())
    # Where sources share no class, the tiny ridge credits their difference to the classes.
    normal = (design.T @ design).toarray()
    normal[n_classes:, n_classes:] += 1e-6 * np.eye(len(sample.labels))
    return np.linalg.inv(normal)[:n_classes] @ sums
