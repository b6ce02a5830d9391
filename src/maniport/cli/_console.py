"""What the command says: progress and complaints on stderr, and the summary on stdout."""

import json
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any


def printable(text: str) -> str:
    """One line, in which users' text cannot drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(text.split("\n")))


def complain(kind: str, message: str) -> None:
    print(f"{kind}: {printable(message)}", file=sys.stderr)


@dataclass
class Summary:
    """The same facts twice: as sentences, and as JSON for programs."""

    lines: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    caught: list[warnings.WarningMessage] = field(default_factory=list)

    @property
    def complaints(self) -> list[str]:
        """The warnings so far, each once."""
        return list(dict.fromkeys(str(warning.message) for warning in self.caught))

    def add(self, line: str, **facts: Any) -> None:
        self.lines.append(line)
        self.facts.update(facts)

    def read(self, table: Any, n_rows: int | None = None, n_blanks: int | None = None) -> None:
        """Say what was read from a file, and what was not."""
        n_rows, schema = n_rows or table.X.shape[0], table.schema
        n_blanks = table.n_blanks if n_blanks is None else n_blanks
        roles = [f"{n_rows:,} rows", f"{schema.n_features:,} features"]
        if names := schema.feature_names:
            shown = names if len(names) < 9 else [*names[:5], "...", names[-1]]
            roles[1] += f" ({', '.join(shown)})"
        if categories := [schema.names[j] for j in schema.levels] if schema.levels else []:
            roles.append(f"categories in {', '.join(map(repr, categories))}")
        if n_blanks:
            roles.append(f"{n_blanks:,} blank{'s' * (n_blanks > 1)}")
        if schema.id or table.given_ids is None:
            roles.append(f"IDs from {schema.id!r}" if schema.id else "IDs by position from 0")
        if schema.label:
            roles.append(f"labels from {schema.label!r}")
        self.lines.append(f"Read {table.path}: {', '.join(roles)}.")
        self.lines += [f"  {note}" for note in table.notes]
        for reason, names in table.reasons.items():
            more = f" and {len(names) - 10:,} more, which --json lists" if len(names) > 10 else ""
            self.lines.append(f"  Ignored {', '.join(names[:10])}{more} ({reason}).")
        entry = {"path": str(table.path), "rows": n_rows, "features": schema.n_features}
        extras = {"categories": categories, "blanks": n_blanks, "notes": table.notes}
        entry |= {"ignored": table.ignored} | {key: own for key, own in extras.items() if own}
        self.facts.setdefault("inputs", []).append(entry)

    def wrote(self, paths: list[Any]) -> None:
        names = [str(path) for path in paths if path]
        self.add(f"Wrote {', '.join(names)}.", outputs=names)


@contextmanager
def reporting(as_json: bool) -> Iterator[Summary]:
    """Show a spinner on a terminal and warnings as single lines, then print the summary."""
    logger = logging.getLogger("maniport")
    logging.getLogger("bs4").setLevel(logging.ERROR)  # the reader refuses such bytes by itself
    with _spinner() as handler, warnings.catch_warnings(record=True) as caught:
        summary, level = Summary(caught=caught), logger.level
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        try:
            yield summary
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)
    messages = summary.complaints
    for message in messages:
        complain("warning", message)
    if as_json:
        print(json.dumps(summary.facts | {"warnings": messages}, indent=2))
    else:
        text = "\n".join(map(printable, summary.lines))
        encoding = sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding))


@contextmanager
def _spinner() -> Iterator[logging.Handler]:
    if not sys.stderr.isatty():
        yield logging.NullHandler()
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:

        class Handler(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                status.update(Text(printable(record.getMessage())))

        yield Handler()
