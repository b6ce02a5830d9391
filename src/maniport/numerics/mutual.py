"""Mutual nearest neighbours of two sets of rows, whose columns may differ in offset and units."""

import numpy as np

from maniport._errors import InputError
from maniport._types import Array, Matrix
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

#: A mean and a gain for each column.
Scale = tuple[Array, Array]


def mutual_pairs(A: Matrix, B: Matrix, k: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows of `A`, in order, and their partners in `B`. Each is among the other's `k` nearest."""
    sets = [X.astype(np.float64) for X in (A, B)]
    probes = [X[sample_indices(X.shape[0], _PROBE_ROWS, rng)] for X in sets]
    probes = [X[tame_rows(X)] for X in probes]
    weights = _column_weights(probes)
    return _closest_links(*_project(sets, _common_scales(probes, weights, k), weights), k)


def _column_weights(sets: list[Matrix]) -> Array:
    """What standardised columns are multiplied by: their own deviations, if those are comparable.

    A column counts only as much as it does in both sets. A typical row gets length 1, so that
    softening shortens only outliers.
    """
    variances = [moments(X)[1] for X in sets]
    variances = [np.ones_like(own) if in_mixed_units(own) else own for own in variances]
    shares = np.min([own / max(own.sum(), 1e-300) for own in variances], axis=0)
    return np.sqrt(shares / max(shares.sum(), 1e-300))


def _common_scales(sets: list[Matrix], weights: Array, k: int) -> list[Scale]:
    """The scales under which one set lies most nearly among the other.

    Standardising each set alone removes a difference of units, but also one of composition. So
    start both from that and from one scale for both, and rescale on just the rows that pair up.
    """
    tried = []
    for scales in [_scale(stack_rows(sets))] * 2, [_scale(X) for X in sets]:
        for _ in range(_ROUNDS):
            A, B = _project(sets, scales, weights)
            tried.append((_strangeness(A, B), scales))
            paired = zip(sets, _closest_links(A, B, k), strict=True)
            scales = [_rescale(X[rows], own) for (X, rows), own in zip(paired, scales, strict=True)]
    best = min(strangeness for strangeness, _ in tried)
    return tried[0][1] if tried[0][0] <= _LENIENCE * best else min(tried, key=lambda t: t[0])[1]


def _scale(X: Matrix) -> Scale:
    mean, variance, _ = moments(X)
    return mean, np.sqrt(reciprocal(variance))


def _rescale(X: Matrix, earlier: Scale) -> Scale:
    """A few rows say little about a variance, so the `earlier` one counts as ten more."""
    (mean, variance, _), n_rows = moments(X), X.shape[0]
    variance = (n_rows * variance + 10 * reciprocal(earlier[1] ** 2)) / (n_rows + 10)
    return mean, np.sqrt(reciprocal(variance))


def _project(sets: list[Matrix], scales: list[Scale], weights: Array) -> tuple[Array, Array]:
    parts = zip(sets, scales, strict=True)
    scaled = [softened(standardise(X, mean, gain * weights)) for X, (mean, gain) in parts]
    axes = principal_axes(stack_rows(scaled), _N_AXES, n_passes=3)[0]
    if not axes.size:
        raise InputError("The shared features are constant, so they cannot pair any rows.")
    return scaled[0] @ axes, scaled[1] @ axes


def _strangeness(A: Array, B: Array) -> float:
    """How much farther rows lie from the other set than from their own, for the set that fits."""
    own = [nearest(X, X, 3, skip_self=True)[0] for X in (A, B)]
    ratios = []
    for rows, others, spacing, theirs in (A, B, *own), (B, A, *own[::-1]):
        across, found = nearest(rows, others, 3)
        # Spreading a set out, or shrinking it to a point, must not pay.
        ratios.append(across.mean() / (min(spacing.mean(), theirs[found].mean()) + 1e-12))
    return float(min(ratios))


def _closest_links(A: Array, B: Array, k: int) -> tuple[Array, Array]:
    (squares, forth), (_, back) = nearest(A, B, k), nearest(B, A, k)
    first, rank = np.nonzero((back[forth] == np.arange(len(A))[:, None, None]).any(axis=2))
    order = np.argsort(squares[first, rank], kind="stable")
    links = np.column_stack([first, forth[first, rank]])[order]
    for side in (0, 1):  # each row keeps only its closest link
        links = links[np.sort(np.unique(links[:, side], return_index=True)[1])]
    links = links[np.argsort(links[:, 0])]
    return links[:, 0], links[:, 1]
