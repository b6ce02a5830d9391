"""The report of ``maniport align``."""

from typing import Any

from maniport import plot
from maniport.align._base import Matches
from maniport.io._comparisons import Answers, RowIndex
from maniport.report._page import inline, item, render


def align_page(
    model: Any,
    index: RowIndex,
    matches: dict[tuple[str, str], Matches],
    answers: Answers | None,
    verdict: Any,
    warnings: list[str],
) -> str:
    labels = [table.labels for table in index.tables]
    labelled = any(own is not None for own in labels)
    judged = answers if hasattr(model, "suspect_triplets_") else None
    unmatched = {key: int(found.unmatched.sum()) for key, found in matches.items()}
    return render(
        "align.html",
        tables=dict(zip(index.names, index.tables, strict=True)),
        model=model,
        verdict=verdict,
        warnings=warnings,
        by_dataset=inline(plot.embeddings(model)),
        by_label=inline(plot.embeddings(model, labels)) if labelled else None,
        samples=_samples(model, index, matches) if matches else [],
        unmatched={key: n_rows for key, n_rows in unmatched.items() if n_rows},
        n_answers=len(judged.triplets) if judged else 0,
        suspects=_suspects(model, index, judged) if judged else [],
    )


def _samples(model: Any, index: RowIndex, matches: dict[tuple[str, str], Matches]) -> list[Any]:
    """Rows of the first data set, each with its match in every other."""

    def partner(row: int, s: int) -> dict[str, Any]:
        found = matches[index.names[0], index.names[s]]
        return item(index.tables[s], found.indices[row, 0]) | {"unmatched": found.unmatched[row]}

    return [
        (item(index.tables[0], row), [partner(row, s) for s in range(1, len(index.names))])
        for row in plot.spread_rows(model.embeddings_[0], 12)
    ]


def _suspects(model: Any, index: RowIndex, answers: Answers) -> list[Any]:
    """The most doubtful answers: their lines, their rows, and the chance that they are wrong."""

    def stacked(row: int) -> dict[str, Any]:
        owner, place = index.layout.locate(row)
        return item(index.tables[owner], place, index.full_name(row))

    return [
        (answers.lines[t], list(map(stacked, answers.triplets[t])), model.error_probabilities_[t])
        for t in model.suspect_triplets_[:15]
    ]
