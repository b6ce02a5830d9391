"""What ``maniport align`` learns from: answers, labels, and given, found or guessed pairs."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from maniport._errors import InputError
from maniport._progress import announce
from maniport._types import Array
from maniport.align._guess import guess_pairs
from maniport.align._inputs import read_tables
from maniport.align._manifold import ManifoldAligner
from maniport.align._shared_features import pair_by_columns
from maniport.align._supervision import read_pairs
from maniport.cli._console import Summary
from maniport.columns.names import listing, plain
from maniport.io import _comparisons
from maniport.io._comparisons import Answers, RowIndex
from maniport.io._table import Options
from maniport.numerics.spaces import PRECOMPUTED


@dataclass(frozen=True)
class Evidence:
    """Where the supervision comes from, besides labels."""

    triplets: str | None
    pairs: str | None
    shared_features: bool
    guess_pairs: bool


@dataclass(frozen=True)
class Gathered:
    """The arguments of `fit`, and what lies behind them. Only guessed pairs have an `agreement`."""

    arguments: dict[str, Any]
    answers: Answers | None
    shared_features: bool
    agreement: float | None


def gather(
    evidence: Evidence, index: RowIndex, model: Any, options: Options, summary: Summary
) -> Gathered:
    """Read, find and guess what ties the data sets together."""
    answers, pairs, agreement = None, np.empty((0, 2), np.intp), None
    if evidence.triplets:
        answers = _comparisons.read_triplets(evidence.triplets, index, options)
    if evidence.pairs:
        pairs = _comparisons.read_pairs(evidence.pairs, index, options)
    if evidence.shared_features:
        pairs = np.concatenate([pairs, _found_pairs(index, model, summary)])
    triplets = answers.triplets if answers else None
    if evidence.guess_pairs:
        given = {"pairs": pairs if len(pairs) else None, "triplets": triplets}
        guessed = guess_pairs(
            _sets(index), **given, metric=model.metric, random_state=model.random_state
        )
        pairs, agreement = read_pairs(index.layout, guessed), guessed.agreement
    labels = _labels(index)
    counts = {
        "triplets": 0 if triplets is None else len(triplets),
        "pairs": len(pairs),
        "labels": sum(len(own) - list(own).count(None) for own in labels.values()),
    }
    if not any(counts.values()):
        raise _unsupervised(evidence)
    summary.add(
        f"Aligned from {', '.join(f'{n:,} {kind}' for kind, n in counts.items() if n)}.", **counts
    )
    arguments = {"triplets": triplets, "pairs": pairs if len(pairs) else None, "labels": labels}
    if answers and answers.spot_checks is not None and isinstance(model, ManifoldAligner):
        arguments["spot_checks"] = answers.spot_checks
    return Gathered(arguments, answers, evidence.shared_features, agreement)


def _sets(index: RowIndex) -> dict[str, Any]:
    return {name: table.X for name, table in zip(index.names, index.tables, strict=True)}


def _labels(index: RowIndex) -> dict[str, Array]:
    """Labels in just one of several data sets tie nothing together; they are only transferred."""
    named = zip(index.names, index.tables, strict=True)
    labels = {name: table.labels for name, table in named if table.labels is not None}
    return labels if len(labels) >= min(2, len(index.names)) else {}


def _found_pairs(index: RowIndex, model: Any, summary: Summary) -> Array:
    if model.metric == PRECOMPUTED:
        raise InputError("--shared-features needs features, and --metric precomputed has none.")
    announce("Finding pairs")
    sets, layout, columns = read_tables(_sets(index))
    names = [list(map(plain, table.schema.feature_names or ())) for table in index.tables]
    levels = [{j: list(map(plain, own)) for j, own in each.levels.items()} for each in columns]
    found = pair_by_columns(sets, layout, names, random_state=model.random_state, levels=levels)
    pairs, counts = read_pairs(layout, found), Counter(name for own in names for name in own)
    if len(pairs) and (shared := [name for name, count in counts.items() if count > 1]):
        summary.add(f"Found pairs from the shared columns {listing(shared)}.")
    return pairs


def _unsupervised(evidence: Evidence) -> InputError:
    if evidence.shared_features:
        return InputError(
            "--shared-features found no pairs: in the shared columns the data sets lie apart and "
            "have different shapes, so they may have no kind of row in common. Add a data set "
            "that overlaps both, or give --pairs, --triplets or a --label that both have."
        )
    return InputError(
        "Nothing says which rows belong together. Give --triplets, --pairs, --shared-features, or "
        "a --label that several data sets have. `maniport ask` collects triplets, and "
        "--guess-pairs goes by the shapes alone."
    )
