"""``maniport label``."""

from dataclasses import replace
from pathlib import Path

from flask import Flask

from maniport._progress import announce
from maniport.adapt._classifier import AdaptiveClassifier
from maniport.ask._app import create_app
from maniport.ask._journal import has_content
from maniport.ask._labelling import Labelling
from maniport.ask._views import Views
from maniport.cli._console import Summary
from maniport.cli._serving import check_answers, check_ids, shown_columns
from maniport.cli._task import Task
from maniport.io._comparisons import RowIndex


def prepare(
    task: Task, answers: Path, participant: str, show: list[str], summary: Summary
) -> Flask:
    check_answers(answers, task.paths())
    tables = task.read(summary)
    check_ids(tables[-1])
    index = RowIndex(
        {f"source {i}": t for i, t in enumerate(tables[:-1], 1)} | {"target": tables[-1]}
    )
    views = Views(index, shown_columns(tables, show))
    answered = replace(task, known=[*task.known, str(answers)])
    known = (answered if has_content(answers) else task).read_known(tables)
    announce("Adapting")
    model = AdaptiveClassifier(shift=task.shift, warm_start=True, random_state=task.seed)
    sitting = Labelling(views, answers, model, known)
    summary.add(f"Labels go to {answers}. There are {len(known):,} so far. To use them, run:")
    summary.add(f"  {answered.command('adapt', '-o', 'predictions.csv')}")
    return create_app(sitting, participant)
