"""What adapting did, measured without any target label."""

from dataclasses import dataclass

import numpy as np

from maniport._types import Array
from maniport.adapt._attempt import Attempt
from maniport.adapt._domains import Domains
from maniport.adapt._survey import survey_size
from maniport.numerics.discrepancy import domain_gap, shares
from maniport.numerics.kernels import gaussian
from maniport.numerics.rows import map_rows, sample_indices


@dataclass(frozen=True)
class Effect:
    """The target's predicted class shares, the share of rows that changed, and the gap left."""

    proportions: Array
    changed: float
    gap: float


def measure_effect(outcome: Attempt, sample: Domains, rng: np.random.Generator) -> Effect:
    """Compare the adapted model with the source's own, on the raw `sample`."""
    found, shared, source, after = outcome.found, outcome.shared, outcome.source, outcome.predicted
    if not sample.targets:
        return Effect(source.prior.astype(np.float64), 0.0, found.gap)
    proportions = shares(after, len(sample.classes))
    if not (found.strength or found.units):
        return Effect(proportions, 0.0, found.gap)

    # Not to adapt is to take the target's rows for the main source's.
    main, plain = sample.main_source, source.unadapted()
    width = len(plain.centres)
    before = map_rows(lambda X: plain(shared.map(X, main)), sample.target_rows(), width)
    y, target = sample.source_labels(), shared.sample.target_rows()
    kept, others = (sample_indices(len(own), survey_size(sample), rng) for own in (y, target))
    rows = np.concatenate([shared.sample.source_rows()[kept], target[others]])
    gap = domain_gap(gaussian(rows, rows), y[kept], found.mean_proportions)
    return Effect(proportions, float(np.mean(before.argmax(axis=1) != after)), gap)
