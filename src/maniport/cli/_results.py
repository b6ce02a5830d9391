"""A fitted model's results, as the columns of the commands' outputs."""

from itertools import product
from typing import Any

import numpy as np
from scipy.special import softmax

from maniport._arrays import to_host
from maniport._types import Array, Matrix
from maniport.align._base import Matches
from maniport.io._comparisons import TRIPLET_COLUMNS, Answers, RowIndex
from maniport.io._table import Table

Columns = dict[str, Any]


def classify(model: Any, X: Matrix) -> Columns:
    """Each row's class and confidence and, if the model has them, novelty and unadapted class.

    An SVM's confidence ranks rows, but is no probability.
    """
    if hasattr(model, "predict_proba"):
        chances = to_host(model.predict_proba(X))
    else:
        scores = model.decision_function(X)
        scores = scores if scores.ndim == 2 else np.outer(scores, [-0.5, 0.5])
        chances = softmax(4 * scores, axis=1)
    columns = {
        "prediction": model.classes_[chances.argmax(axis=1)],
        "confidence": _rounded(chances.max(axis=1)),
    }
    if hasattr(model, "novelty"):
        columns["novelty"] = _rounded(model.novelty(X))
        columns["unadapted"] = to_host(model.predict_unadapted(X))
    return columns


def _rounded(chances: Array) -> Array:
    return to_host(chances).astype(np.float64).round(4)


def coordinates(embedding: Array) -> Columns:
    """An embedding's columns by name, to the seven digits that mean something."""
    columns = to_host(embedding).astype(np.float32).T
    return {f"dim{i}": column for i, column in enumerate(columns, 1)}


def matched(tables: dict[str, Table], name: str, other: str, found: Matches) -> Columns:
    """Each row of one data set, and its nearest in another."""
    n_rows = len(found.indices)
    return {
        "dataset": [name] * n_rows,
        "id": tables[name].ids,
        "match_dataset": [other] * n_rows,
        "match_id": tables[other].ids[found.indices[:, 0]],
        "distance": found.distances[:, 0].astype(np.float32),
        "has_counterpart": ~found.unmatched,
    }


def transferred(model: Any, tables: dict[str, Table]) -> list[Columns]:
    """From each labelled data set, a label for every row of the others, and for its own gaps."""
    batches = []
    for (source, giver), (name, table) in product(tables.items(), repeat=2):
        given, n_rows = giver.labels, table.X.shape[0]
        if given is None or not any(given) or (name == source and all(given)):
            continue
        labels = model.transfer(given, source, name)
        if name == source:
            labels = [own or new for own, new in zip(given, labels, strict=True)]
        rows = {"dataset": [name] * n_rows, "id": table.ids}
        batches.append(rows | {"label": labels, "from": [source] * n_rows})
    return batches


def suspects(model: Any, answers: Answers | None, index: RowIndex) -> list[Columns]:
    """The answers that were overruled, if the model judges answers."""
    if answers is None or not hasattr(model, "suspect_triplets_"):
        return []
    rows = model.suspect_triplets_
    columns = zip(TRIPLET_COLUMNS, answers.triplets[rows].T, strict=True)
    named = {name: list(map(index.full_name, column)) for name, column in columns}
    chances = model.error_probabilities_[rows].round(3)
    return [{"line": answers.lines[rows], **named, "chance_wrong": chances}]
