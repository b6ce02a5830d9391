"""``maniport ask``."""

import logging
import socket
import sys
import webbrowser
from collections import Counter
from pathlib import Path
from typing import Any

from flask import Flask
from werkzeug.serving import make_server

from maniport._errors import InputError
from maniport._settings import check_choice
from maniport.align._manifold import ManifoldAligner
from maniport.ask._app import Look, create_app
from maniport.ask._session import Session, skipped_path
from maniport.cli._console import Summary
from maniport.cli._reading import Reading, name_datasets
from maniport.columns.names import positions
from maniport.io._comparisons import RowIndex
from maniport.io._output import check_outputs
from maniport.io._table import Table
from maniport.numerics.spaces import METRICS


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
    check_choice("--metric", model.metric, METRICS)
    if answers.suffix.lower() != ".csv":
        raise InputError(f"{answers}: answers are kept as CSV, so end the name in .csv.")
    check_outputs([answers, skipped_path(answers)], reading.paths(*named.values()))
    tables = reading.datasets(named, summary)
    for table in tables.values():
        _check_askable(table, 3 if len(tables) == 1 else 2)
    columns = [_shown(table, show) for table in tables.values()]
    if missing := [name for name in show if not any(name in own for own in columns)]:
        raise InputError(f"--show: no data set has the column {missing[0]!r}.")
    index = RowIndex(tables)
    session = Session(index, answers, model)
    summary.add(f"Answers go to {answers}, which holds {session.state()['answered']:,} so far.")
    return create_app(session, index, Look(question, participant, columns))


def serve(app: Flask, port: int, browser: bool) -> None:
    """Serve on loopback until Ctrl-C."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} is not free ({error.strerror}). Choose one with --port."
        ) from None
    with listener:
        server = make_server("127.0.0.1", port, app, threaded=True, fd=listener.fileno())
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        print(
            f"Open {address} to answer. Each answer is saved at once; stop with Ctrl-C.", flush=True
        )
        if browser and sys.stdout.isatty():
            webbrowser.open(address)
        server.serve_forever()


def _check_askable(table: Table, fewest: int) -> None:
    if table.X.shape[0] < fewest:
        raise InputError(f"{table.path} needs at least {fewest} rows for a comparison.")
    ((id_, count),) = Counter(table.ids).most_common(1)
    if count > 1 or None in table.ids.tolist():
        fault = f"several rows have the ID {id_!r}" if id_ and count > 1 else "a row has no ID"
        raise InputError(
            f"{table.path}: {fault}, so answers could not name it. Choose another --id."
        )


def _shown(table: Table, show: list[str]) -> dict[str, Any]:
    """The chosen columns that this table has, as text, or else its labels."""
    names = table.columns
    places = zip(show, positions(names, show), strict=True)
    found = {name: table.column(names[place]) for name, place in places if place is not None}
    if not found and not table.schema.image and table.labels is not None:
        return {table.schema.label or "label": table.labels}
    return {name: cells for name, cells in found.items() if cells is not None}
