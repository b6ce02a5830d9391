"""``maniport adapt``."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import maniport
from maniport._checks import is_missing
from maniport._errors import InputError
from maniport._progress import announce
from maniport._types import Array
from maniport.cli._classes import agree_on_labels, question_classes
from maniport.cli._console import Summary
from maniport.cli._hardware import on_device
from maniport.cli._reading import Reading, only_numbers
from maniport.cli._results import classify
from maniport.cli._writing import check_output, write_results
from maniport.columns.names import listing
from maniport.io._features import share_features
from maniport.io._output import check_outputs, staged
from maniport.io._read import check_columns
from maniport.io._table import Options, Table
from maniport.model._file import write_model

_CLASSIFIERS = {"adaptive": "AdaptiveClassifier", "transport": "ParallelTransportClassifier"}


def run(
    files: list[str],
    reading: Reading,
    method: str,
    seed: int,
    output: Path,
    save: Path | None,
    report: Path | None,
    summary: Summary,
    device: str | None,
) -> None:
    if len(files) < 2:
        raise InputError("Give one or more labelled sources, and then the target.")
    if save and method not in _CLASSIFIERS:
        raise InputError(
            f"--save needs --method {' or '.join(_CLASSIFIERS)}; {method} is a baseline."
        )
    if (device or reading.options.lazy) and method != "adaptive":
        raise InputError("--device and --scheduler need the default method.")
    check_output(output)
    check_outputs([output, save, report], reading.paths(*files))
    *sources, target = tables = _read(files, reading, method)
    for table in tables:
        summary.read(table)

    announce("Adapting")
    model = _make(method, seed)
    model.fit_domains([t.X for t in sources], [t.labels for t in sources], target.X)
    announce("Predicting")
    result = classify(model, on_device(target.X, device))
    _describe(model, method, result["prediction"], target.labels, summary)
    with staged() as staging:
        options = replace(reading.options, like=sources[0].schema)
        write_results(staging, output, [{"id": target.ids} | result], files[-1], options)
        if save:
            with staging.open(save) as file:
                write_model(model, file, sources[:1])
        if report:
            announce("Drawing the report")
            from maniport.report._adapt import adapt_page

            with staging.open(report) as file:
                file.write(adapt_page(model, sources, target, **result).encode())
    summary.wrote([output, save, report])


def _describe(
    model: Any, method: str, predicted: Array, truth: Array | None, summary: Summary
) -> None:
    classes = f"{len(model.classes_)} classes: {listing(model.classes_)}"
    summary.add(f"Classified {len(predicted):,} rows into {classes}.", method=method)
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
    if truth is not None and (known := ~is_missing(truth)).any():
        accuracy = float(np.mean(predicted[known] == truth[known]))
        line = f"Accuracy on the target's {known.sum():,} labels, which the model never saw"
        summary.add(f"{line}: {accuracy:.1%}.", accuracy=accuracy)
        if strangers := sorted(set(truth[known]) - set(model.classes_)):
            summary.add(f"  No source has {listing(strangers)}, so those rows count as wrong.")


def _read(files: list[str], reading: Reading, method: str) -> list[Table]:
    tables = [reading.table(files[0], 0)]
    if tables[0].labels is None:
        check_columns(tables, Options(reading.options.label))
    tables += [reading.table(source, i, tables[0]) for i, source in enumerate(files[1:], 1)]
    reading.check_used(tables)
    for table in tables[:-1]:
        if table.labels is None:
            raise InputError(
                f"{table.path} has no labels. Name their column with --label, give them with "
                "--labels FILE or, for pictures, put each class in a subfolder."
            )
        if None in table.labels:
            row = table.ids[list(table.labels).index(None)]
            raise InputError(
                f"{table.path}: the row {str(row)!r} has no label. Label it or remove it."
            )
    tables = share_features(agree_on_labels(tables), reading.options.keep)
    question_classes(tables[:-1])
    return (
        tables if method == "adaptive" else [only_numbers(t, f"--method {method}") for t in tables]
    )


def _make(method: str, seed: int) -> Any:
    if method in _CLASSIFIERS:
        return getattr(maniport, _CLASSIFIERS[method])(random_state=seed)
    from maniport.adapt.paper._baseline import BaselineClassifier

    transformers = {
        "gfk": maniport.GeodesicFlowKernel(),
        "sgf": maniport.SampledGeodesicFlow(),
        "ksvd": maniport.KSVD(random_state=seed),
        "interpolation": maniport.DictionaryInterpolation(random_state=seed),
    }
    return BaselineClassifier(transformers[method], seed)
