"""Data sets and their metrics, validated."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from maniport._checks import check_rows
from maniport._errors import InputError
from maniport._layout import Layout
from maniport._types import Array, Matrix
from maniport.columns.frames import Columns
from maniport.numerics.spaces import METRICS, PRECOMPUTED, Space

#: Precomputed distances may miss symmetry and a zero diagonal by this share of their mean.
_SLACK = 0.01


def name_datasets(datasets: Any) -> Mapping[Hashable, Any]:
    """A list or dict of data sets, or a single one, by name."""
    if not isinstance(datasets, Mapping):
        datasets = dict(enumerate(datasets if isinstance(datasets, list | tuple) else [datasets]))
    if not datasets:
        raise InputError("datasets is empty; give a list or dict of arrays.")
    return datasets


def read_datasets(datasets: Any) -> tuple[list[Matrix], Layout]:
    """The rows and layout of data sets that must be all numbers, with no blanks."""
    named = name_datasets(datasets)
    sets = {name: check_rows(f"datasets[{name!r}]", X) for name, X in named.items()}
    return list(sets.values()), _layout(sets)


def read_tables(datasets: Any) -> tuple[list[Matrix], Layout, list[Columns]]:
    """The same, with blanks as NaN and categories as codes. A Dask array stays one."""
    sets, columns = {}, []
    for name, X in name_datasets(datasets).items():
        columns.append(Columns.learn({(label := f"datasets[{name!r}]"): X}))
        sets[name] = columns[-1].encode(label, X, lazy=True)
    return list(sets.values()), _layout(sets), columns


def _layout(sets: dict[Hashable, Matrix]) -> Layout:
    for name, X in sets.items():
        if X.shape[0] < 2:
            raise InputError(f"datasets[{name!r}] has one row; a data set needs at least 2.")
    return Layout.of(sets)


def read_metrics(layout: Layout, metric: Any) -> list[str]:
    """One metric for each data set."""
    if isinstance(metric, dict):
        by_index = {layout.index(name): own for name, own in metric.items()}
        metrics = [by_index.get(s, "auto") for s in range(len(layout.names))]
    else:
        metrics = list(metric) if isinstance(metric, list | tuple) else [metric] * len(layout.names)
    allowed = (*METRICS, PRECOMPUTED)
    if len(metrics) != len(layout.names) or any(own not in allowed for own in metrics):
        raise InputError(
            f"metric must be one of {allowed}, or a list or dict with one for each data set; "
            f"got {metric!r}."
        )
    return metrics


def space_of(name: Hashable, X: Matrix, metric: str, rows: Array, n_rows: int) -> Space:
    """The space around `X`, which are these `rows` of a data set's `n_rows`.

    The metric must be able to tell them apart.
    """
    if metric == PRECOMPUTED:
        _check_distances(name, X, rows, n_rows)
    space = Space.among(X, rows) if metric == PRECOMPUTED else Space.around(X, metric)
    if space.own_distances(slice(1)).max() <= 1e-12:
        raise InputError(
            f"All rows of datasets[{name!r}] are the same under the {space.metric} metric, so "
            "there is nothing to align."
        )
    return space


def _check_distances(name: Hashable, X: Matrix, rows: Array, n_rows: int) -> None:
    start = f'With metric="precomputed", datasets[{name!r}] must'
    if sp.issparse(X):
        raise InputError(f"{start} be dense: a distance that is left out would count as 0.")
    if X.shape[1] != n_rows:
        raise InputError(f"{start} be square, but it has {n_rows} rows and {X.shape[1]} columns.")
    own = X[:, rows]
    slack = _SLACK * np.abs(own).mean()
    for faults, what in [
        (np.diag(own.diagonal() > slack), "be 0 on the diagonal. Turn similarities into distances"),
        (own < -slack, "not be negative. Turn similarities into distances"),
        (np.abs(own - own.T) > slack, "be symmetric. Average it with its transpose"),
    ]:
        if faults.any():
            i, j = np.unravel_index(faults.argmax(), faults.shape)
            raise InputError(f"{start} {what}; row {rows[i]}, column {rows[j]} is {own[i, j]:.3g}.")
