"""``maniport adapt``."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import maniport
from maniport._checks import is_missing
from maniport._errors import InputError
from maniport._progress import announce
from maniport._types import Array
from maniport.cli._console import Summary
from maniport.cli._hardware import on_device
from maniport.cli._results import classify
from maniport.cli._task import Task
from maniport.cli._trust import assess
from maniport.cli._writing import check_output, write_results
from maniport.columns.names import listing
from maniport.io._known import as_column
from maniport.io._output import check_outputs, staged
from maniport.io._table import Table
from maniport.model._file import write_model

_SAVABLE = ("adaptive", "transport")


def run(
    task: Task,
    method: str,
    output: Path,
    save: Path | None,
    report: Path | None,
    summary: Summary,
    device: str | None,
) -> None:
    _check_method(task, method, save, device)
    check_output(output)
    check_outputs([output, save, report], task.paths())
    *sources, target = tables = task.read(summary, method)
    known = task.read_known(tables)
    if task.known and not known:
        warnings.warn(f"There is no label in {listing(task.known)} yet.", stacklevel=1)
    given = {"y_target": as_column(known, target.X.shape[0])} if known else {}
    if known and target.labels is not None:  # what was learnt from cannot also score
        labels = target.labels.copy()
        labels[list(known)] = None
        target = replace(target, labels=labels)

    announce("Adapting")
    model = _make(method, task)
    model.fit_domains([t.X for t in sources], [t.labels for t in sources], target.X, **given)
    announce("Predicting")
    result = classify(model, on_device(target.X, device))
    _describe(model, method, len(result["prediction"]), summary)
    trust = assess(model, result, task, tables, known, output) if method == "adaptive" else None
    if trust:
        trust.tell(summary)
    _score(model, result["prediction"], target, summary)
    with staged() as staging:
        options = replace(task.reading.options, like=sources[0].schema)
        write_results(staging, output, [{"id": target.ids} | result], task.files[-1], options)
        if save:
            with staging.open(save) as file:
                write_model(model, file, sources[:1])
        if report:
            announce("Drawing the report")
            from maniport.report._adapt import adapt_page

            with staging.open(report) as file:
                page = adapt_page(model, sources, target, result, trust, summary.complaints)
                file.write(page.encode())
    summary.wrote([output, save, report])
    if trust:
        trust.advise(summary)


def _check_method(task: Task, method: str, save: Path | None, device: str | None) -> None:
    if save and method not in _SAVABLE:
        raise InputError(f"--save needs --method {' or '.join(_SAVABLE)}; {method} is a baseline.")
    if (device or task.reading.options.lazy) and method != "adaptive":
        raise InputError("--device and --scheduler need the default method.")
    if (task.known or task.shift != "auto") and method != "adaptive":
        raise InputError("--known and --shift need the default method.")


def _describe(model: Any, method: str, n_rows: int, summary: Summary) -> None:
    classes = f"{len(model.classes_)} classes: {listing(model.classes_)}"
    summary.add(f"Classified {n_rows:,} rows into {classes}.", method=method)
    if hasattr(model, "shift_before_"):
        summary.add(
            f"The domains were {model.shift_before_:.2f} apart and are now "
            f"{model.shift_after_:.2f}, where two classes are 1 apart. "
            f"Adapting changed {model.n_changed_:,} predictions.",
            shift_before=model.shift_before_,
            shift_after=model.shift_after_,
            n_changed=model.n_changed_,
            class_proportions=dict(
                zip(model.classes_, model.class_proportions_.tolist(), strict=True)
            ),
        )


def _score(model: Any, predicted: Array, target: Table, summary: Summary) -> None:
    if (truth := target.labels) is not None and (known := ~is_missing(truth)).any():
        accuracy = float(np.mean(predicted[known] == truth[known]))
        line = f"Accuracy on the target's {known.sum():,} labels, which the model never saw"
        summary.add(f"{line}: {accuracy:.1%}.", accuracy=accuracy)
        if strangers := sorted(set(truth[known]) - set(model.classes_)):
            summary.add(f"  No source has {listing(strangers)}, so those rows count as wrong.")


def _make(method: str, task: Task) -> Any:
    seed = task.seed
    if method == "adaptive":
        return maniport.AdaptiveClassifier(shift=task.shift, random_state=seed)
    if method == "transport":
        return maniport.ParallelTransportClassifier(random_state=seed)
    from maniport.adapt.paper._baseline import BaselineClassifier

    transformers = {
        "gfk": maniport.GeodesicFlowKernel(),
        "sgf": maniport.SampledGeodesicFlow(),
        "ksvd": maniport.KSVD(random_state=seed),
        "interpolation": maniport.DictionaryInterpolation(random_state=seed),
    }
    return BaselineClassifier(transformers[method], seed)
