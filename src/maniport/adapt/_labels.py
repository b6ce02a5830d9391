"""The source's labels, validated and turned into class indices."""

from typing import Any, Literal

import numpy as np
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from maniport._arrays import to_host
from maniport._checks import is_missing
from maniport._errors import InputError
from maniport._types import Array, Matrix

#: Labels must be "classes", are "optional" (used if they are classes), or are "unused".
LabelUse = Literal["classes", "optional", "unused"]


def label_column(name: str, y: Any, n_rows: int) -> Array:
    """One label for each row, of any type. Some may be missing."""
    if y is None:
        raise InputError(f"This estimator requires y to be passed, but the target {name} is None.")
    y = to_host(y)
    # NumPy would turn the NaN in ["cat", nan] into the label "nan".
    mixed = isinstance(y, list | tuple) and len(set(map(type, y))) > 1
    column = y if hasattr(y, "toarray") else np.asarray(y, dtype=object if mixed else None)
    refuse_table_as_labels(name, column)
    column = column_or_1d(column, warn=True)
    if len(column) != n_rows:
        raise InputError(f"{name} has {len(column)} labels for {n_rows} rows.")
    return column


def refuse_table_as_labels(name: str, y: Any) -> None:
    """Catch ``fit(X_source, X_target)``."""
    shape: Any = getattr(y, "shape", ())
    if isinstance(y, list) and y and isinstance(y[0], list):
        shape = len(y), len(y[0])
    if len(shape) == 2 and shape[1] > 1:
        raise InputError(
            f"{name} should be a 1d array of labels, but has shape {shape}. If these are the "
            "target's rows, call fit_domains(X_source, y_source, X_target)."
        )


def known_labels(name: str, column: Array, row_numbers: Array) -> Array:
    """The labels of source rows, none of which may be missing."""
    if (missing := is_missing(column)).any():
        raise InputError(
            f"{name} has no label (it is None or NaN) at row {row_numbers[missing.argmax()]}, "
            "which is a source row. Label it, drop it, or give it as a target row."
        )
    # Masking a target's labels with None makes an object array of what were plain numbers.
    plain = column.dtype == object and not any(isinstance(label, str) for label in column)
    return np.array(column.tolist()) if plain else column


def encode_labels(
    named: dict[int, Array], sources: dict[int, Matrix], labels: LabelUse
) -> tuple[dict[int, Array], Array]:
    """Class indices for each source. Without classes, as in regression, all rows share one."""
    if named:
        joined = np.concatenate(list(named.values()), dtype=_common_type(named))
        if joined.dtype.kind == "f" and np.isinf(joined).any():
            raise InputError("y holds infinity, which is no label.")
        if joined.dtype == object and len({isinstance(label, str) for label in joined}) > 1:
            raise InputError("The labels mix text and numbers; make them all one or the other.")
        if joined.dtype.kind in "OS" and not isinstance(joined[0], str):
            raise InputError(
                f"Labels must be text or numbers, unlike {joined[0]!r}; try astype(str)."
            )
        if labels == "classes":
            check_classification_targets(joined)
        if type_of_target(joined) != "continuous":
            classes, codes = np.unique(joined, return_inverse=True)
            if len(classes) < 2 and labels == "classes":
                raise InputError(f"The source has one class, {classes[0]}; it needs at least two.")
            ends = np.cumsum([len(column) for column in named.values()])
            return dict(zip(named, np.split(codes, ends[:-1]), strict=True)), classes
    return {d: np.zeros(rows.shape[0], np.intp) for d, rows in sources.items()}, np.zeros(1)


def _common_type(named: dict[int, Array]) -> Any:
    """Object where text meets numbers, which NumPy would silently turn into text."""
    return object if len({column.dtype.kind in "US" for column in named.values()}) > 1 else None
