"""What the commands that open a page share."""

import logging
import socket
import sys
import warnings
import webbrowser
from collections import Counter
from pathlib import Path

from flask import Flask
from werkzeug.serving import make_server

from maniport._errors import InputError
from maniport._types import Array
from maniport.ask._journal import skipped_path
from maniport.columns.names import positions
from maniport.io._output import check_outputs
from maniport.io._table import Table


def serve(app: Flask, port: int, browser: bool) -> None:
    """Serve on loopback until Ctrl-C."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    warnings.simplefilter("ignore", UserWarning)  # of early refits; the page shows their quality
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


def check_answers(path: Path, inputs: list[Path]) -> None:
    """Refuse a place where answers could not be kept, before any work."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: answers are kept as CSV, so end the name in .csv.")
    check_outputs([path, skipped_path(path)], inputs)


def check_ids(table: Table) -> None:
    """Refuse rows that an answer could not name."""
    ((id_, count),) = Counter(table.ids).most_common(1)
    if count > 1 or None in table.ids.tolist():
        fault = f"several rows have the ID {id_!r}" if id_ and count > 1 else "a row has no ID"
        raise InputError(
            f"{table.path}: {fault}, so answers could not name it. Choose another --id."
        )


def shown_columns(tables: list[Table], show: list[str]) -> list[dict[str, Array]]:
    """For each table, those of the chosen columns that it has, as text."""

    def shown(table: Table) -> dict[str, Array]:
        names = table.columns
        places = zip(show, positions(names, show), strict=True)
        found = {name: table.column(names[place]) for name, place in places if place is not None}
        return {name: cells for name, cells in found.items() if cells is not None}

    columns = list(map(shown, tables))
    if missing := [name for name in show if not any(name in own for own in columns)]:
        raise InputError(f"--show: no data set has the column {missing[0]!r}.")
    return columns
