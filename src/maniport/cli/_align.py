"""``maniport align``."""

import warnings
from itertools import permutations
from pathlib import Path
from typing import Any

import maniport
from maniport._arrays import to_host
from maniport._errors import InputError
from maniport._progress import announce
from maniport.cli._console import Summary
from maniport.cli._evidence import Evidence, gather
from maniport.cli._reading import Reading, name_datasets
from maniport.cli._results import coordinates, matched, suspects, transferred
from maniport.cli._verdict import Verdict, judge
from maniport.io._comparisons import RowIndex
from maniport.io._output import check_outputs, staged
from maniport.model._file import write_model

_ALIGNERS = {"manifold": "ManifoldAligner", "sdma": "SDMA", "laplacian": "LaplacianAligner"}
_TABLES = ("matches", "transferred_labels", "suspect_answers")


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
    tables = reading.datasets(named, summary, method)
    index = RowIndex(tables)
    gathered = gather(evidence, index, model, reading.options, summary)
    answers = gathered.answers

    announce("Aligning")
    model.fit({name: table.X for name, table in tables.items()}, **gathered.arguments)
    model.embeddings_ = list(map(to_host, model.embeddings_))
    announce("Matching")
    matches = {(a, b): model.match(a, b) for a, b in permutations(tables, 2)}
    verdict = judge(model, gathered)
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
                page = align_page(model, index, matches, answers, verdict, summary.complaints)
                file.write(page.encode())
    summary.wrote([*paths, save, report])
    for stale in (path for path in possible if path not in paths and path.exists()):
        warnings.warn(f"{stale} was there before, and is no part of this result.", stacklevel=1)


def _describe(
    model: Any, verdict: Verdict, matches: dict[tuple[str, str], Any], summary: Summary
) -> None:
    n_dimensions = model.embeddings_[0].shape[1]
    summary.add(f"The embedding has {n_dimensions} dimensions.", dimensions=n_dimensions)
    verdict.tell(summary)
    if n_suspects := len(getattr(model, "suspect_triplets_", ())):
        summary.add(
            f"Answers that look wrong, and were overruled: {n_suspects:,}.", n_suspects=n_suspects
        )
    if hasattr(model, "duality_gap_"):
        summary.add(f"The duality gap is {model.duality_gap_:.1e}.", duality_gap=model.duality_gap_)
    for (a, b), found in matches.items():
        if n_rows := int(found.unmatched.sum()):
            summary.add(f"Rows of {a} that seem to have no counterpart in {b}: {n_rows:,}.")
