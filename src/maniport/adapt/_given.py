"""Labels that were given, on purpose, for some target rows."""

from typing import Any

import numpy as np

from maniport._checks import is_missing
from maniport._errors import InputError
from maniport._types import Array
from maniport.adapt._domains import Domains, Given
from maniport.adapt._labels import label_column


def read_given(y_target: Any, domains: Domains, several: bool) -> dict[int, Given]:
    """Each target's labelled rows, if it has any."""
    if y_target is None:
        return {}
    columns = y_target if several else [y_target]
    if not isinstance(columns, list | tuple) or len(columns) != len(domains.targets):
        raise InputError(
            f"y_target must have labels, or None, for each of the {len(domains.targets)} targets."
        )
    given = {}
    for i, (y, (d, X)) in enumerate(zip(columns, domains.targets.items(), strict=True)):
        if y is not None:
            name = f"y_target[{i}]" if several else "y_target"
            column = label_column(name, y, X.shape[0])
            rows = np.flatnonzero(~is_missing(column) & (column.astype(str) != ""))
            if len(rows):
                given[d] = Given(rows, _like(name, column[rows].tolist(), domains.classes))
    return given


def _like(name: str, labels: list[Any], classes: Array) -> Array:
    """`labels` in the type of the source's `classes`. NaN for the unknown makes 1.0 of 1."""
    is_text = isinstance(classes[0], str)
    if odd := [label for label in labels if isinstance(label, str) != is_text]:
        raise InputError(
            f"{name} has the label {odd[0]!r}, but the source's are "
            f"{'text' if is_text else 'numbers'}. Mark an unknown label with None or NaN."
        )
    if is_text:
        return np.array(labels, object if classes.dtype == object else str)
    numbers = np.array(labels)
    if not (np.isfinite(numbers) & (numbers == np.round(numbers))).all():
        raise InputError(f"{name} holds fractions or infinity, which are no classes.")
    if -1 not in classes and np.mean(numbers == -1) > 0.5:
        raise InputError(f"{name} is mostly -1, which is no class. Mark an unknown label with NaN.")
    with np.errstate(invalid="ignore"):
        cast = numbers.astype(classes.dtype)
    return cast if (cast == numbers).all() else numbers.astype(np.int64)
