"""``maniport align``."""

import warnings
from collections import Counter
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

import maniport
from maniport._arrays import to_host
from maniport._errors import InputError
from maniport._progress import announce
from maniport._types import Array
from maniport.align._shared_features import pair_by_columns
from maniport.align._supervision import read_pairs
from maniport.cli._console import Summary
from maniport.cli._reading import Reading, name_datasets
from maniport.cli._results import coordinates, judge, matched, suspects, transferred
from maniport.columns.matching import plain_numbers
from maniport.columns.names import listing, plain
from maniport.io import _comparisons
from maniport.io._comparisons import Answers, RowIndex
from maniport.io._output import check_outputs, staged
from maniport.io._table import Table
from maniport.model._file import write_model

_ALIGNERS = {"manifold": "ManifoldAligner", "sdma": "SDMA", "laplacian": "LaplacianAligner"}
_TABLES = ("matches", "transferred_labels", "suspect_answers")


@dataclass(frozen=True)
class Evidence:
    """Where the supervision comes from, besides labels."""

    triplets: str | None
    pairs: str | None
    shared_features: bool


def make_aligner(method: str, dimensions: int | None, metric: str, seed: int) -> Any:
    model = getattr(maniport, _ALIGNERS[method])(metric=metric, random_state=seed)
    return model.set_params(n_components=dimensions) if dimensions else model


def run(
    arguments: list[str],
    reading: Reading,
    evidence: Evidence,
    model: Any,
    folder: Path,
    save: Path | None,
    report: Path | None,
    summary: Summary,
) -> None:
    named = name_datasets(arguments)
    if folder.suffix.lower() == ".h5ad":
        raise InputError(
            f"{folder}: align writes a folder. For AnnData, use --save and then apply."
        )
    names = [*(f"{name}_embedding" for name in named), *_TABLES]
    inputs = reading.paths(*named.values(), evidence.triplets, evidence.pairs)
    possible = [folder / f"{name}.csv" for name in names]
    check_outputs([*possible, save, report], inputs)
    method = None if isinstance(model, maniport.ManifoldAligner) else type(model).__name__
    tables, options = reading.datasets(named, summary, method), reading.options
    index = RowIndex(tables)
    answers = (
        _comparisons.read_triplets(evidence.triplets, index, options) if evidence.triplets else None
    )
    pairs = [_comparisons.read_pairs(evidence.pairs, index, options)] if evidence.pairs else []
    if evidence.shared_features:
        pairs.append(_found_pairs(index, model.random_state, summary))
    supervision = _supervision(tables, answers, pairs, summary)

    announce("Aligning")
    model.fit({name: table.X for name, table in tables.items()}, **supervision)
    model.embeddings_ = list(map(to_host, model.embeddings_))
    announce("Matching")
    matches = {(a, b): model.match(a, b) for a, b in permutations(tables, 2)}
    verdict = judge(model, evidence.shared_features)
    _describe(model, verdict, matches, summary)
    results = {
        f"{name}_embedding": [{"id": table.ids} | coordinates(embedding)]
        for (name, table), embedding in zip(tables.items(), model.embeddings_, strict=True)
    }
    results["matches"] = [matched(tables, *key, found) for key, found in matches.items()]
    results["transferred_labels"] = transferred(model, tables)
    results["suspect_answers"] = suspects(model, answers, index)
    paths = {folder / f"{name}.csv": batches for name, batches in results.items() if batches}
    with staged() as staging:
        for path, batches in paths.items():
            staging.table(path, batches)
        if save:
            with staging.open(save) as file:
                write_model(model, file, list(tables.values()))
        if report:
            announce("Drawing the report")
            from maniport.report._align import align_page

            with staging.open(report) as file:
                file.write(align_page(model, index, matches, answers, verdict).encode())
    summary.wrote([*paths, save, report])
    for stale in (path for path in possible if path not in paths and path.exists()):
        warnings.warn(f"{stale} was there before, and is no part of this result.", stacklevel=1)


def _found_pairs(index: RowIndex, seed: int, summary: Summary) -> Array:
    announce("Finding pairs")
    sets, layout = [plain_numbers(table.X) for table in index.tables], index.layout
    columns = [
        t.schema.feature_names and list(map(plain, t.schema.feature_names)) for t in index.tables
    ]
    pairs = read_pairs(layout, pair_by_columns(sets, layout, columns, random_state=seed))
    names = Counter(name for own in columns for name in own or ())
    if shared := [name for name, count in names.items() if count > 1]:
        summary.add(f"Found pairs from the shared columns {listing(shared)}.")
    return pairs


def _supervision(
    tables: dict[str, Table], answers: Answers | None, pairs: list[Array], summary: Summary
) -> dict[str, Any]:
    labels = {name: table.labels for name, table in tables.items() if table.labels is not None}
    # Labels in just one of several data sets tie nothing together; they are only transferred.
    labels = labels if len(labels) >= min(2, len(tables)) else {}
    counts = {
        "triplets": len(answers.triplets) if answers else 0,
        "pairs": sum(map(len, pairs)),
        "labels": sum(len(own) - list(own).count(None) for own in labels.values()),
    }
    if not any(counts.values()):
        raise InputError(
            "Nothing says which rows belong together. Give --triplets, --pairs, --shared-features, "
            "or a --label that several data sets have. `maniport ask` collects triplets."
        )
    summary.add(
        f"Aligned from {', '.join(f'{n:,} {kind}' for kind, n in counts.items() if n)}.", **counts
    )
    return {
        "triplets": answers.triplets if answers else None,
        "pairs": np.concatenate(pairs) if pairs else None,
        "labels": labels,
    }


def _describe(
    model: Any, verdict: str, matches: dict[tuple[str, str], Any], summary: Summary
) -> None:
    n_dimensions = model.embeddings_[0].shape[1]
    summary.add(f"The embedding has {n_dimensions} dimensions.", dimensions=n_dimensions)
    if np.isfinite(score := getattr(model, "cv_score_", np.nan)):
        line = f"It predicts {score:.1%} of held-out comparisons, where chance is 50%."
        summary.add(f"{line} {verdict}", cv_score=score)
    if n_suspects := len(getattr(model, "suspect_triplets_", ())):
        summary.add(
            f"Answers that look wrong, and were overruled: {n_suspects:,}.", n_suspects=n_suspects
        )
    if hasattr(model, "duality_gap_"):
        summary.add(f"The duality gap is {model.duality_gap_:.1e}.", duality_gap=model.duality_gap_)
    for (a, b), found in matches.items():
        if n_rows := int(found.unmatched.sum()):
            summary.add(f"Rows of {a} that seem to have no counterpart in {b}: {n_rows:,}.")
