"""The report of ``maniport adapt``."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from maniport import plot
from maniport._checks import is_missing
from maniport._types import Array, Matrix
from maniport.columns.matching import plain_numbers
from maniport.io._table import Table
from maniport.numerics.rows import fetch, sample_indices, stack_rows
from maniport.numerics.subspaces import overview
from maniport.report._page import inline, item, render

_MOST_CLASSES, _MOST_ROWS = 25, 12


def adapt_page(
    model: Any,
    sources: list[Table],
    target: Table,
    result: dict[str, Array],
    trust: Any,
    warnings: list[str],
) -> str:
    """`trust` has the default method's sentences and facts, and is None for the others."""
    prediction, confidence = result["prediction"], result["confidence"]

    def listed(rows: Array) -> list[dict[str, Any]]:
        return [
            {"item": item(target, row)} | {name: column[row] for name, column in result.items()}
            for row in rows[:_MOST_ROWS]
        ]

    taught = Counter(np.concatenate([t.labels for t in sources if t.labels is not None]))
    found = Counter(prediction)
    classes = sorted(model.classes_, key=lambda c: -found[c])[: 2 * _MOST_CLASSES]
    order = np.argsort(confidence, kind="stable")
    new = trust.new_rows if trust else order[:0]
    return render(
        "adapt.html",
        sources=sources,
        target=target,
        model=model,
        domains=inline(_domains(model, sources, target)),
        classes=[(c, taught[c] / taught.total(), found[c] / found.total()) for c in classes],
        trust=trust,
        warnings=warnings,
        new=listed(new),
        doubtful=listed(order[~np.isin(order, new)]),
        checked=_checked(prediction, target.labels),
    )


def _domains(model: Any, sources: list[Table], target: Table) -> Figure:
    rng = np.random.default_rng(0)
    rows = [
        fetch("the rows", table.X, sample_indices(table.X.shape[0], 800, rng))
        for table in (*sources, target)
    ]
    ids = [*range(len(sources)), -1]
    names = [f"source {i + 1}" for i in ids[:-1]] if len(sources) > 1 else ["source"]
    view = getattr(model, "transform", model.decision_function)
    seen = [view(X, d).reshape(X.shape[0], -1) for X, d in zip(rows, ids, strict=True)]
    figure = Figure((10, 4), layout="constrained")

    def draw(ax: Any, parts: list[Matrix], title: str) -> None:
        points = np.split(overview(stack_rows(parts)), np.cumsum([X.shape[0] for X in parts])[:-1])
        plot.embeddings(dict(zip([*names, "target"], points, strict=True)), title=title, ax=ax)

    left, right = figure.subplots(1, 2)
    draw(left, list(map(plain_numbers, rows)), "Before")
    draw(right, seen, "After")
    left.get_legend().remove()
    return figure


def _checked(prediction: Array, truth: Array | None) -> dict[str, Any] | None:
    """Accuracy and confusions, where the target has labels."""
    if truth is None or not (known := ~is_missing(truth)).any():
        return None
    pairs = Counter(zip(truth[known], prediction[known], strict=True))
    classes = sorted({name for pair in pairs for name in pair})
    return {
        "accuracy": sum(n for (true, guess), n in pairs.items() if true == guess) / pairs.total(),
        "n_rows": pairs.total(),
        "classes": classes if len(classes) <= _MOST_CLASSES else None,
        "pairs": pairs,
        "totals": Counter(truth[known]),
        "commonest": [(*pair, n) for pair, n in pairs.most_common() if pair[0] != pair[1]][:15],
    }
