"""The report of ``maniport align``."""

from typing import Any

import numpy as np

from maniport import plot
from maniport.io._comparisons import Answers, RowIndex
from maniport.io._table import Table
from maniport.report._page import inline, item, render


def align_page(
    model: Any,
    tables: dict[str, Table],
    matches: dict[tuple[str, str], Any],
    answers: Answers | None,
    index: RowIndex,
) -> str:
    sets = list(tables.values())
    labels = [table.labels for table in sets]
    first, *others = tables
    order = np.argsort(model.embeddings_[0][:, 0])
    shown = order[np.linspace(0, len(order) - 1, min(12, len(order))).astype(int)] if others else []

    def partner(row: int, other: str) -> dict[str, Any]:
        found = matches[first, other]
        return item(tables[other], found.indices[row, 0]) | {"unmatched": found.unmatched[row]}

    def stacked(row: int) -> dict[str, Any]:
        owner = index.owners[row]
        return item(sets[owner], row - np.searchsorted(index.owners, owner), index.full_name(row))

    judged = answers is not None and hasattr(model, "suspect_triplets_")
    suspects = [
        (answers.lines[t], list(map(stacked, answers.triplets[t])), model.error_probabilities_[t])
        for t in (model.suspect_triplets_[:15] if judged else ())
        if answers
    ]
    score = getattr(model, "cv_score_", np.nan)
    return render(
        "align.html",
        tables=tables,
        model=model,
        score=score if np.isfinite(score) else None,
        by_dataset=inline(plot.embeddings(model)),
        by_label=inline(plot.embeddings(model, labels))
        if any(own is not None for own in labels)
        else None,
        samples=[(item(sets[0], row), [partner(row, other) for other in others]) for row in shown],
        unmatched={
            key: int(found.unmatched.sum())
            for key, found in matches.items()
            if found.unmatched.any()
        },
        n_answers=len(answers.triplets) if answers and judged else 0,
        suspects=suspects,
    )
