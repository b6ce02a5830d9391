"""The cross-validated scores that `ManifoldAligner` reports."""

import warnings

import numpy as np

from maniport.align._comparisons import Comparisons
from maniport.align._exam import Grades

#: Triplets draw no warning unless some are spot checks: suggested ones are hard on purpose.
_NEAR_CHANCE = 0.6


def scores_by_kind(comparisons: Comparisons, grades: Grades) -> dict[str, float]:
    """A score for each kind of supervision that was given; NaN if none of it could be held out."""
    scores = {}
    for kind, (mask, _) in comparisons.judges.items():
        if kind == "pairs":
            ranks, rivals = grades.ranks, grades.rivals
            scores["pairs"] = 1 - _share(ranks.sum(), rivals.sum())
            scores["partners_found"] = _share(int(np.sum(ranks < 1)), ranks.size)
        else:
            own = mask[grades.tested]
            votes = comparisons.votes[grades.tested[own]].sum(dtype=float)
            scores[kind] = _share(grades.right[own].sum(), votes)
    return scores


def weakest(comparisons: Comparisons, scores: dict[str, float]) -> float:
    """The score of the kind with the most facts, unless another is surely lower.

    Surely is by ``1 / sqrt(n)``, which is at least two standard errors of a share.
    """
    counts = {kind: n for kind, (_, n) in comparisons.judges.items() if not np.isnan(scores[kind])}
    lowest = np.nan
    for kind in sorted(counts, key=counts.__getitem__, reverse=True):
        if np.isnan(lowest) or scores[kind] + counts[kind] ** -0.5 < lowest:
            lowest = scores[kind]
    return lowest


def warn_near_chance(scores: dict[str, float], *, spot_checked: bool) -> None:
    kinds = {"pairs": "pairs", "labels": "labels"} | (
        {"triplets": "spot checks"} if spot_checked else {}
    )
    for kind, name in kinds.items():
        if scores.get(kind, np.nan) < _NEAR_CHANCE:
            warnings.warn(
                f"The alignment scores only {scores[kind]:.0%} on held-out {name}, where chance "
                "is 50%. Check them and the metric before you rely on it.",
                stacklevel=3,
            )


def _share(part: float, whole: float) -> float:
    return min(1.0, float(part / whole)) if whole else np.nan
