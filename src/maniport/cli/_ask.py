"""``maniport ask``."""

from pathlib import Path

from flask import Flask

from maniport._errors import InputError
from maniport._settings import check_choice
from maniport.align._manifold import ManifoldAligner
from maniport.ask._app import create_app
from maniport.ask._comparing import Comparing
from maniport.ask._views import Views
from maniport.cli._console import Summary
from maniport.cli._reading import Reading, name_datasets
from maniport.cli._serving import check_answers, check_ids, shown_columns
from maniport.io._comparisons import RowIndex
from maniport.numerics.spaces import METRICS, PRECOMPUTED


def prepare(
    arguments: list[str],
    reading: Reading,
    answers: Path,
    model: ManifoldAligner,
    question: str,
    participant: str,
    show: list[str],
    summary: Summary,
) -> Flask:
    named = name_datasets(arguments)
    check_choice("--metric", model.metric, (*METRICS, PRECOMPUTED))
    check_answers(answers, reading.paths(*named.values()))
    index = RowIndex(reading.datasets(named, summary))
    columns, fewest = shown_columns(index.tables, show), 3 if len(named) == 1 else 2
    for table, own in zip(index.tables, columns, strict=True):
        if table.X.shape[0] < fewest:
            raise InputError(f"{table.path} needs at least {fewest} rows for a comparison.")
        check_ids(table)
        if not own and not table.schema.image and table.labels is not None:
            own[table.schema.label or "label"] = table.labels
    sitting = Comparing(Views(index, columns), answers, model, question)
    summary.add(f"Answers go to {answers}, which holds {sitting.state()['answered']:,} so far.")
    return create_app(sitting, participant)
