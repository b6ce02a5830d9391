"""The files that users name, and errors that name them back."""

import gzip
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from maniport._errors import InputError


def split_key(source: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """The file that ``file`` or ``file:key`` names, and the key."""
    if (path := Path(source)).exists():
        return path, None
    name, _, key = str(source).rpartition(":")
    if name and Path(name).is_file():
        return Path(name), key
    raise InputError(f"{source} does not exist.")


def open_bytes(path: Path) -> Any:
    """A file, or what it expands to if it is gzipped."""
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Around a library's call: whatever it raises about a damaged file becomes one line."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except UnicodeError:
        raise InputError(
            f"{path} is not text, or is in another encoding. Give its --encoding."
        ) from None
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"{path} cannot be read, and may be damaged: {cause}") from error
