"""``maniport apply``."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from maniport._checks import are_positions
from maniport._errors import InputError
from maniport._progress import announce
from maniport._types import Matrix
from maniport.cli._console import Summary
from maniport.cli._hardware import on_device
from maniport.cli._reading import Reading, only_numbers
from maniport.cli._results import Columns, classify, coordinates
from maniport.cli._trust import about_new_rows, new_rows
from maniport.cli._writing import check_output, write_results
from maniport.columns.frames import Columns as Features
from maniport.columns.names import listing, positions
from maniport.io._output import check_outputs, staged
from maniport.io._read import read_batches
from maniport.io._sources import split_key
from maniport.io._table import Schema
from maniport.model._file import load
from maniport.numerics.rows import dense

_DEFAULTS = ("AdaptiveClassifier", "ManifoldAligner")


def run(
    path: Path,
    source: str,
    reading: Reading,
    dataset: str | None,
    output: Path,
    summary: Summary,
    device: str | None,
) -> None:
    check_output(output)
    check_outputs([output], reading.paths(str(path), source))
    schema, compute = _prepare(model := load(path), path, source, dataset)
    takes_blanks = type(model).__name__ in _DEFAULTS

    def batches() -> Iterator[Columns]:
        left_out: dict[tuple[str, str], None] = {}
        n_blanks, n_new = 0, 0
        for table in read_batches(source, reading.options, schema):
            if not table.first_row:
                reading.check_used([table])
            left_out |= dict.fromkeys(table.left_out)
            n_blanks += table.n_blanks
            table = table if takes_blanks else only_numbers(table, type(model).__name__)
            result = compute(on_device(table.X, device))
            n_new += len(new_rows(result))
            yield {"id": table.ids} | result
            announce(f"{table.first_row + table.X.shape[0]:,} rows done")
        n_rows = table.first_row + table.X.shape[0]
        summary.read(replace(table, left_out=list(left_out)), n_rows, n_blanks)
        if "novelty" in result:
            summary.add(about_new_rows(n_new, n_rows), n_new=n_new)

    with staged() as staging:
        write_results(staging, output, batches(), source, replace(reading.options, like=schema))
    summary.wrote([output])


def _prepare(
    model: Any, path: Path, source: str, dataset: str | None
) -> tuple[Schema, Callable[[Matrix], Columns]]:
    """How to read the file, and what to do with its rows."""
    if not hasattr(model, "embeddings_"):
        if dataset is not None:
            raise InputError(f"--dataset is for alignments, and {path} is not one.")
        schema = _schema(model, 0, model._columns)
        if hasattr(model, "predict"):
            return schema, partial(classify, model)
        model.set_output(transform="default")
        return schema, lambda X: coordinates(dense(model.transform(X)))
    if not hasattr(model, "transform"):
        raise InputError(
            f"{type(model).__name__} cannot place new rows. Align with the default method."
        )
    names = list(map(str, model.dataset_names_))
    wanted = dataset or (names[0] if len(names) == 1 else split_key(source)[0].stem)
    if (s := positions(names, [wanted])[0]) is None:
        raise InputError(
            f"Say whose features {source} has, with --dataset and one of {listing(names)}."
        )
    levels = getattr(model._maps[s], "levels", {})
    columns = Features(model.n_features_[s], model.feature_names_[s], levels)
    schema = _schema(model, s, columns)
    return schema, lambda X: coordinates(model.transform(X, model.dataset_names_[s]))


def _schema(model: Any, s: int, columns: Features) -> Schema:
    """How the model's own file was read or, if it was fitted in Python, its frame's columns."""
    if hasattr(model, "schemas_"):
        return model.schemas_[s]
    names = None if not columns.names or are_positions(columns.names) else columns.names
    return Schema(columns.n_features, names, levels=columns.levels)
