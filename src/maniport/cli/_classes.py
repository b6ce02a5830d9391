"""Labels across a command's inputs, which different programs may have written."""

import re
import warnings
from collections import defaultdict
from dataclasses import replace

import numpy as np

from maniport._errors import InputError
from maniport.columns.cells import BLANKS, is_number
from maniport.columns.names import listing, plain
from maniport.io._table import Table

_FEWEST_MEASUREMENTS = 8


def agree_on_labels(tables: list[Table]) -> list[Table]:
    """Take 1.0 for the 1 of another input: pandas writes it so in a column that has gaps."""
    classes = [set() if table.labels is None else set(table.labels) - {None} for table in tables]
    everywhere, agreed = set().union(*classes), []
    for table, own in zip(tables, classes, strict=True):
        bare = {label: re.sub(r"^(-?\d+)\.0$", r"\1", label) for label in own}
        changes = {old: new for old, new in bare.items() if new in everywhere and new not in own}
        if changes and table.labels is not None:
            labels = np.array([changes.get(label, label) for label in table.labels], object)
            table = replace(table, labels=labels)
        agreed.append(table)
    return agreed


def question_classes(tables: list[Table]) -> None:
    """Labels stay as typed, so point out those that may not be meant as classes of their own."""
    spellings = defaultdict(set)
    for table in tables:
        for label in set(() if table.labels is None else table.labels) - {None}:
            spellings[plain(label)].add(label)
    for key, labels in spellings.items():
        if key in BLANKS:
            advice = "If it means that the label is unknown, leave those cells empty."
            warnings.warn(f"The label {min(labels)!r} counts as a class. {advice}", stacklevel=1)
        elif len(labels) > 1 and len(key) > 1:
            warnings.warn(f"{listing(sorted(labels))} count as different classes.", stacklevel=1)


def classes_of(tables: list[Table]) -> list[str]:
    """The labels that any of the tables has, sorted."""
    return sorted({label for t in tables if t.labels is not None for label in t.labels} - {None})


def refuse_measurements(sources: list[Table]) -> None:
    """Numbers that seldom repeat are a quantity, unless they count up as classes' codes do."""
    classes, n_rows = classes_of(sources), sum(table.X.shape[0] for table in sources)
    texts = [label for label in classes if plain(label) not in BLANKS]
    if len(texts) < _FEWEST_MEASUREMENTS or sources[0].schema.image:
        return
    if not all(map(is_number, texts)):
        return
    values = np.array([float(text.replace(",", ".")) for text in texts])
    are_whole = (values == values.round()).all()
    if are_whole and np.ptp(values) < len(values):
        return
    if n_rows < (2 if are_whole else 4) * len(values):
        name = sources[0].schema.label
        raise InputError(
            f"{sources[0].path}: the label{f' {name!r}' if name else ''} has {len(values):,} "
            f"different numbers in {n_rows:,} rows, so it looks like a measurement, and maniport "
            "predicts only classes. Group the values into a few ranges or, if each is a class, "
            "put a letter before it."
        )
