"""The files that users name, and errors that name them back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from maniport._errors import InputError


def split_key(source: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """The file that ``file`` or ``file:key`` names, and the key."""
    if (path := Path(source)).exists():
        return path, None
    name, _, key = str(source).rpartition(":")
    if name and Path(name).is_file():
        return Path(name), key
    raise InputError(f"{source} does not exist.")


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever a library raises about a damaged file into one line that names the file."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not all in {error.encoding}. Save it as CSV UTF-8.") from None
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, ValueError) and str(path) in str(error):
            raise
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"{path} cannot be read as a {path.suffix} file: {cause}") from error
