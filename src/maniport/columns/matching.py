"""Find one table's features among another's columns, by name or along a spectrum's axis."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from maniport._checks import are_positions
from maniport._errors import InputError
from maniport._types import Array, Matrix
from maniport.columns.names import feature_positions, listing
from maniport.numerics.rows import dense

_AXIS_NAME = re.compile(r"X?(\d+(?:[.,]\d+)?) ?(?:nm|cm-1)?").fullmatch
#: An axis has this many points or more, and each step is within this factor of the last.
_FEWEST_POINTS, _STEP_CHANGE = 5, 1.6
#: Two axes are nearly the same grid while their steps are within this factor.
_STEP_RATIO = 2.5


def match_names(owner: str, names: Sequence[str], wanted: Sequence[str]) -> Array:
    """Each wanted feature's place among `names`, or -1. No column serves twice.

    Repeats of a name are paired in turn, which is sound only if the columns are in one order.
    """
    if list(names) == list(wanted):
        return np.arange(len(names))
    if (axis := axis_of(names)) is not None and (goal := axis_of(wanted)) is not None:
        names, wanted = list(map(str, axis)), list(map(str, goal))  # 900 is 900.0
    free: dict[str, list[int]] = defaultdict(list)
    for i, name in reversed(list(enumerate(names))):
        free[name].append(i)
    repeated = {name for name, own in free.items() if len(own) > 1}
    found = ["" if i is None else names[i] for i in feature_positions(names, wanted)]
    places = np.full(len(wanted), -1)
    for j in sorted(range(len(wanted)), key=lambda j: found[j] != wanted[j]):  # exact names first
        if free[found[j]]:
            places[j] = free[found[j]].pop()
        elif found[j] == wanted[j]:
            repeated.add(found[j])
    if (repeated := repeated & set(found)) and (np.diff(places[places >= 0]) < 0).any():
        raise InputError(
            f"{owner}: several features are named {listing(sorted(repeated))}, and the inputs' "
            "orders differ, so they cannot be paired. Rename them, or give them to --ignore."
        )
    return places


def axis_of(names: Sequence[str]) -> Array | None:
    """The numbers that name the columns, such as wavelengths, if all are numbers."""
    if not all(map(_AXIS_NAME, names)):
        return None
    return np.array([float(m[1].replace(",", ".")) for m in map(_AXIS_NAME, names) if m])


def on_grid(names: Sequence[str], wanted: Sequence[str], places: Array) -> Array:
    """`places`, with each wanted point of a spectrum as a fraction between two columns.

    Both inputs must hold a run of columns named by a smooth axis, with similar steps. Numbers that
    merely identify, such as those of genes, are unevenly spaced.
    """
    mine, theirs = ([j for j, n in enumerate(own) if _AXIS_NAME(n)] for own in (names, wanted))
    points, goals = [names[j] for j in mine], [wanted[j] for j in theirs]
    axis, goal = axis_of(points), axis_of(goals)
    if axis is None or goal is None or are_positions(points) or are_positions(goals):
        return places
    step, other = _step(axis), _step(goal)
    if not (step and other and 1 / _STEP_RATIO < step / other < _STEP_RATIO):
        return places
    order, places = np.argsort(axis), places.astype(float)
    within = (goal >= axis.min() - step / 2) & (goal <= axis.max() + step / 2)
    if mine[-1] - mine[0] < len(mine):
        places[theirs] = np.where(within, mine[0] + np.interp(goal, axis[order], order), -1)
    return places


def _step(axis: Array) -> float | None:
    """The median step of an axis that runs one way, smoothly but for a few gaps."""
    steps = np.diff(axis)
    if len(axis) < _FEWEST_POINTS or not ((steps > 0).all() or (steps < 0).all()):
        return None
    is_smooth = np.abs(np.diff(np.log(np.abs(steps)))) < np.log(_STEP_CHANGE)
    return float(np.median(np.abs(steps))) if is_smooth.mean() > 0.9 else None


def take_columns(X: Matrix, places: Array) -> Matrix:
    """The columns at `places`: interpolated linearly at a fraction, and NaN at -1."""
    if len(places) == X.shape[1] and (places == np.arange(len(places))).all():
        return X
    below, absent = np.maximum(places, 0).astype(np.intp), places < 0
    if (fraction := (np.maximum(places, 0) - below).astype(X.dtype)).any():
        X = dense(X)
        taken = X[:, below] * (1 - fraction) + X[:, below + (fraction > 0)] * fraction
    elif sp.issparse(X) and absent.any():
        blank = sp.csr_array(np.full((X.shape[0], 1), np.nan, X.dtype))
        return sp.hstack([X, blank], format="csr")[:, places.astype(np.intp)].sorted_indices()
    else:
        taken = X[:, below]
    return taken * np.where(absent, np.nan, 1).astype(X.dtype) if absent.any() else taken


def plain_numbers(X: Matrix) -> Matrix:
    """Rows for a rough view: a frame's categories as codes, and each blank as its column's mean."""
    if hasattr(X, "get_columns"):
        columns = (
            c if c.dtype.is_numeric() else c.cast(str).rank("dense") for c in X.get_columns()
        )
        X = np.column_stack([column.cast(float).to_numpy() for column in columns])
    if sp.issparse(X):
        return sp.csr_array((np.nan_to_num(X.data), X.indices, X.indptr), X.shape)
    if not isinstance(X, np.ndarray) or not (blank := np.isnan(X)).any():
        return X
    return np.where(blank, np.nansum(X, axis=0) / np.maximum((~blank).sum(axis=0), 1), X)
