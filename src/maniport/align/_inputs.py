"""Data sets and their metrics, validated."""

from collections.abc import Hashable, Mapping
from typing import Any

from maniport._checks import check_rows, column_names
from maniport._errors import InputError
from maniport._layout import Layout
from maniport._types import Matrix
from maniport.numerics.spaces import METRICS, Space


def read_datasets(
    datasets: Any, *, lazy: bool = False
) -> tuple[list[Matrix], Layout, list[list[str] | None]]:
    """The rows, layout and column names of a list or dict of data sets, or of a single one."""
    if not isinstance(datasets, Mapping):
        datasets = dict(enumerate(datasets if isinstance(datasets, list | tuple) else [datasets]))
    if not datasets:
        raise InputError("datasets is empty; give a list or dict of arrays.")
    sets = [check_rows(f"datasets[{name!r}]", X, lazy=lazy) for name, X in datasets.items()]
    for name, X in zip(datasets, sets, strict=True):
        if X.shape[0] < 2:
            raise InputError(f"datasets[{name!r}] has one row; a data set needs at least 2.")
    layout = Layout.of(dict(zip(datasets, sets, strict=True)))
    return sets, layout, [column_names(X) for X in datasets.values()]


def read_metrics(layout: Layout, metric: Any) -> list[str]:
    """One metric for each data set."""
    if isinstance(metric, dict):
        by_index = {layout.index(name): own for name, own in metric.items()}
        metrics = [by_index.get(s, "auto") for s in range(len(layout.names))]
    else:
        metrics = list(metric) if isinstance(metric, list | tuple) else [metric] * len(layout.names)
    if len(metrics) != len(layout.names) or any(own not in METRICS for own in metrics):
        raise InputError(
            f"metric must be one of {METRICS}, or a list or dict with one for each data set; "
            f"got {metric!r}."
        )
    return metrics


def space_of(name: Hashable, X: Matrix, metric: str) -> Space:
    """The space around a data set's rows, which the metric must be able to tell apart."""
    space = Space.around(X, metric)
    if space.own_distances(slice(1)).max() <= 1e-12:
        raise InputError(
            f"All rows of datasets[{name!r}] are the same under the {space.metric} metric, so "
            "there is nothing to align."
        )
    return space
