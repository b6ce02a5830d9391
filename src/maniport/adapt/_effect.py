"""What adapting did, measured without any target label."""

from dataclasses import dataclass

import numpy as np

from maniport._types import Array
from maniport.adapt._domains import Domains
from maniport.adapt._features import Shared
from maniport.adapt._kernel_ridge import KernelModel, SourceFit
from maniport.adapt._survey import Survey, survey_size
from maniport.numerics.discrepancy import domain_gap, shares
from maniport.numerics.kernels import gaussian
from maniport.numerics.rows import map_rows, sample_indices


@dataclass(frozen=True)
class Effect:
    """The target's predicted class shares, the share of rows that changed, and the gap left."""

    proportions: Array
    changed: float
    gap: float


def measure_effect(
    sample: Domains,
    found: Survey,
    shared: Shared,
    source: SourceFit,
    model: KernelModel,
    rng: np.random.Generator,
) -> Effect:
    """Compare `model` with the source's own, on the raw `sample`."""
    if not sample.targets:
        return Effect(source.prior.astype(np.float64), 0.0, found.gap)
    y, target, width = sample.source_labels(), shared.sample.target_rows(), len(model.centres)
    after = map_rows(model, target, width).argmax(axis=1)
    proportions = shares(after, len(sample.classes))
    if not found.strength:
        return Effect(proportions, 0.0, found.gap)

    # Not to adapt is to take the target's rows for the main source's.
    main = max(sample.sources, key=lambda d: sample.sources[d].shape[0])
    plain = source.unadapted()
    before = map_rows(lambda X: plain(shared.map(X, main)), sample.target_rows(), width)
    kept, others = (sample_indices(len(own), survey_size(sample), rng) for own in (y, target))
    rows = np.concatenate([shared.sample.source_rows()[kept], target[others]])
    gap = domain_gap(gaussian(rows, rows), y[kept], found.mean_proportions)
    return Effect(proportions, float(np.mean(before.argmax(axis=1) != after)), gap)
