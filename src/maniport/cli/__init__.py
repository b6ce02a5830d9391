"""The ``maniport`` command."""

import atexit
import gc
import signal
import sys
from pathlib import Path


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake gives one line and status 2, and Ctrl-C status 130."""
    from maniport.cli._commands import app
    from maniport.cli._console import complain

    if arguments is None:
        arguments = sys.argv[1:]
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are removed
        # Imports make objects that all stay, and collecting them takes a fifth of a short run.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
    try:
        app(_spread_columns(arguments), prog_name="maniport")
    except KeyboardInterrupt:
        sys.exit(130)
    except MemoryError:
        complain("error", "This needs more memory than the machine has.")
        sys.exit(2)
    except (ValueError, OSError, ImportError) as error:
        complain("error", str(error))
        sys.exit(2)


def _spread_columns(arguments: list[str]) -> list[str]:
    """Turn ``--ignore a b`` into ``--ignore a --ignore b``. An option or a file ends the list."""
    spread: list[str] = []
    for word in arguments:
        is_column = not word.startswith("-") and not Path(word.partition(":")[0]).exists()
        listing = spread[-2:-1] if spread[-2:-1] in (["--ignore"], ["--show"]) else []
        spread += [*listing, word] if is_column else [word]
    return spread
