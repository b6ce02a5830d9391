"""The bounded samples that domains are learnt from, which do not depend on the rows' order."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from maniport._arrays import to_host
from maniport._types import Array, Matrix
from maniport.adapt._domains import Domains
from maniport.model.steps import Fill
from maniport.numerics.rows import fetch, map_rows, row_width

#: The source rows, and each target's rows, that the explanations are fitted on.
SAMPLE_ROWS = 4000
#: Beyond this many source rows, more do not improve learners of so small a size. Very wide rows
#: stop sooner, at about the second number of values.
_MOST_SOURCE_ROWS, _MOST_SOURCE_VALUES = 100_000, 1 << 26
#: A class keeps this many rows, however rare it is.
_FEWEST_OF_A_CLASS = 20
_GOLDEN = (5**0.5 - 1) / 2


def draw_rows(domains: Domains, phase: float) -> Domains:
    """All that fitting can use of `domains`, in memory and in an order that their values set.

    Any number of a domain's first rows is a fair sample of it, so later steps take just those.
    Each `phase`, from 0 to 1, gives other samples.
    """
    rows, labels = {}, {}
    for d, X in domains.rows.items():
        if d >= 0:
            limit = min(_MOST_SOURCE_ROWS, _MOST_SOURCE_VALUES // min(row_width(X), 4096))
            chosen = even_order(fingerprints(X), domains.labels[d], limit, phase)
            labels[d] = domains.labels[d][chosen]
        else:
            chosen = even_order(fingerprints(X), np.zeros(X.shape[0], np.intp), SAMPLE_ROWS, phase)
        rows[d] = fetch("the source" if d >= 0 else "the target", X, chosen)
    return replace(domains.with_rows(rows), labels=labels)


def fingerprints(X: Matrix) -> Array:
    """Each row's product with one generic vector, which is equal for equal rows."""
    direction = np.random.default_rng(0).standard_normal(X.shape[1])
    without_blanks = Fill(np.full(X.shape[1], _GOLDEN))

    def project(rows: Matrix) -> Array:
        if sp.issparse(rows):
            return without_blanks(rows) @ direction[:, None]
        # Unlike BLAS, einsum rounds a row the same way wherever it stands.
        return np.einsum("ij,j->i", np.ascontiguousarray(without_blanks(rows)), direction)[:, None]

    return to_host(map_rows(project, X, 0))[:, 0]


def even_order(keys: Array, y: Array, limit: int, phase: float) -> Array:
    """At most `limit` rows, such that the first few spread evenly over the classes and `keys`.

    The sorted rows are visited by the golden ratio's sequence, after one row of each class.
    """
    ranked = np.lexsort((keys, y))
    y, turn = y[ranked], (np.arange(len(y)) * _GOLDEN + phase) % 1
    if len(y) > limit:
        kept = turn < np.maximum(limit / len(y), _FEWEST_OF_A_CLASS / np.bincount(y)[y])
        ranked, y, turn = ranked[kept], y[kept], turn[kept]
    order = np.argsort(turn)
    firsts = np.zeros(len(y), bool)
    firsts[np.unique(y[order], return_index=True)[1]] = True
    return ranked[np.r_[order[firsts], order[~firsts]]]
