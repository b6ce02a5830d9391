"""The ``maniport`` command."""

import atexit
import gc
import os
import signal
import sys
from typing import Any

from maniport._errors import InputError


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake gives one line and status 2, and Ctrl-C status 130.

    Any other exception is a fault of maniport's, and keeps its traceback.
    """
    signals: list[int] = []

    def interrupt(number: int, _: Any) -> None:
        signals.append(number)
        raise KeyboardInterrupt

    try:
        if arguments is None:
            arguments = sys.argv[1:]
            for number in (signal.SIGINT, signal.SIGTERM):  # so that drafts are removed
                signal.signal(number, interrupt)
            # Imports make objects that all stay, and collecting them takes a fifth of a short run.
            gc.set_threshold(1_000_000)
            atexit.register(gc.freeze)
        from maniport.cli._commands import app

        app(_spread_columns(arguments), prog_name="maniport")
    except (Exception, KeyboardInterrupt) as error:
        # An extension that is interrupted as it loads raises an error of its own.
        if signals or isinstance(error, KeyboardInterrupt):
            sys.exit(130)
        if (message := _explain(error)) is None:
            raise
        from maniport.cli._console import complain

        complain("error", message)
        sys.exit(2)


def _explain(error: BaseException) -> str | None:
    """What went wrong, if the cause lies with the input or the machine."""
    if isinstance(error, MemoryError):
        return "This needs more memory than the machine has."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) if isinstance(error, InputError | OSError | ImportError) else None


def _spread_columns(arguments: list[str]) -> list[str]:
    """Turn ``--ignore a b`` into ``--ignore a --ignore b``. An option or a file ends the list."""
    spread: list[str] = []
    for word in arguments:
        is_column = not word.startswith("-") and not os.path.lexists(word.partition(":")[0])
        listing = spread[-2:-1] if spread[-2:-1] in (["--ignore"], ["--keep"], ["--show"]) else []
        spread += [*listing, word] if is_column else [word]
    return spread
