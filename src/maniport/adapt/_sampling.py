"""The bounded samples that large domains are learnt from."""

import numpy as np

from maniport._types import Array
from maniport.adapt._domains import Domains
from maniport.numerics.moments import tame_rows
from maniport.numerics.rows import row_width, sample_indices

_SAMPLE_ROWS = 4000
#: Beyond this many source rows, more do not improve a model with so few kernel centres.
#: Very wide rows stop sooner, at about the second number of values.
_MOST_SOURCE_ROWS, _MOST_SOURCE_VALUES = 100_000, 1 << 26


def bounded(domains: Domains, rng: np.random.Generator) -> Domains:
    """All that training can use of `domains`, in memory. Rare classes are kept whole."""
    chosen = {
        d: sample_indices(X.shape[0], _SAMPLE_ROWS, rng)
        for d, X in domains.targets.items()
        if X.shape[0] > _SAMPLE_ROWS
    }
    for d, y in domains.labels.items():
        width = min(row_width(domains.sources[d]), 4096)
        limit = min(_MOST_SOURCE_ROWS, _MOST_SOURCE_VALUES // width)
        if len(y) > limit:
            chance = np.maximum(limit / len(y), 20 / np.bincount(y)[y])
            chosen[d] = np.flatnonzero(rng.random(len(y)) < chance)
    return domains.fetched(chosen)


def draw_sample(domains: Domains, rng: np.random.Generator) -> Domains:
    """A few thousand source rows and as many target rows, without outliers.

    Domains share those equally, and every class of a source keeps at least one row.
    """
    chosen: dict[int, Array] = {}
    for d, X in domains.rows.items():
        share = _SAMPLE_ROWS // min(len(domains.sources if d >= 0 else domains.targets), 20)
        rows = sample_indices(X.shape[0], share, rng)
        chosen[d] = rows = rows[tame_rows(X[rows])]
        if d >= 0:
            classes, firsts = np.unique(domains.labels[d], return_index=True)
            chosen[d] = np.union1d(rows, firsts[~np.isin(classes, domains.labels[d][rows])])
    return domains.fetched(chosen)
