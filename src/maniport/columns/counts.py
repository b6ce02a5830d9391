"""Whether expression values are counts or logarithms, and counts as those logarithms."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from maniport._storable import storable
from maniport._types import Array, Matrix
from maniport.columns.matching import plain_numbers
from maniport.numerics.rows import dense, scale_rows, spaced_rows

#: log2 of a million, which no logarithm of counts per million exceeds.
_LARGEST_LOG = 20
_BASES = (np.e, 2.0, 10.0)


@storable
@dataclass(frozen=True)
class Scale:
    """What a matrix holds: "counts", "logarithms", "centred values" or "other values".

    Logarithms have a `base` if they prove to be ``log(1 + total * counts / row sum)`` or, where
    `total` is None, ``log(1 + counts)``.
    """

    kind: str
    base: float | None = None
    total: float | None = None


def scale_of(X: Matrix, *, are_genes: bool) -> Scale:
    """Judge by a sample of rows. Of features that may be anything, believe only what is proven."""
    rows = np.nan_to_num(dense(spaced_rows(X, 10 + 200_000 // X.shape[1])).astype(np.float64))
    if rows.min() < 0:
        is_centred = are_genes and np.abs(rows.mean(axis=0)).mean() < rows.std() / 2
        return Scale("centred values" if is_centred else "other values")
    if rows.max() > 1 and (_are_whole(rows) or (_total(rows) and rows.max() > _LARGEST_LOG)):
        return Scale("counts")
    if are_genes and rows.max() > 5 * _LARGEST_LOG:  # corrected or scaled, but no logarithms
        return Scale("counts")
    if not 1 < rows.max() <= _LARGEST_LOG or _are_multiples(rows):
        return Scale("other values")
    for base in _BASES:
        counts = np.expm1(rows * np.log(base))
        if (total := _total(counts)) or _are_whole(counts):
            return Scale("logarithms", float(base), total)
        if _are_multiples(counts):  # the totals included genes that have since been dropped
            return Scale("logarithms")
    return Scale("logarithms" if are_genes else "other values")


def _are_multiples(rows: Array) -> bool:
    """Whether most rows are counts times a factor of their own, their least count being 1."""
    ratios = rows / np.where(rows > 0, rows, np.inf).min(axis=1, keepdims=True)
    return bool(np.mean([_are_whole(row) and row.max() > 1 for row in ratios]) > 0.5)


def _are_whole(values: Array) -> bool:
    return bool(np.abs(values - values.round()).max() < 0.02 and values.max() < 2**40)


def _total(rows: Array) -> float | None:
    """The sum that all rows share, if they do."""
    sums = rows.sum(axis=1)
    sums = sums[sums > 0]
    return float(sums.mean()) if len(sums) > 2 and np.ptp(sums) < 1e-3 * sums.mean() else None


def as_logarithms(X: Matrix, scale: Scale) -> Matrix:
    """Counts on a `scale` that has a base."""
    assert scale.base is not None
    if scale.total:
        sums = plain_numbers(X).sum(axis=1) if sp.issparse(X) else np.nansum(X, axis=1)
        X = scale_rows(X, (scale.total / np.where(sums > 0, sums, 1)).astype(X.dtype))
    return (sp.csr_array(X).log1p() if sp.issparse(X) else np.log1p(X)) / float(np.log(scale.base))
