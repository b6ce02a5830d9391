"""What a file may grow to in memory. Each refusal comes before the allocation."""

import zipfile
from pathlib import Path

from maniport._errors import InputError

#: A compressed file may expand to this many bytes, or to this many times its size.
_ALWAYS_ALLOWED, _MOST_EXPANSION = 1 << 30, 200
#: Estimators keep a few hundred dense numbers for each feature.
_MOST_FEATURES = 2_000_000


def check_expansion(path: Path, n_bytes: float) -> None:
    """Refuse a file that would expand out of all proportion, before it does."""
    if n_bytes > max(_ALWAYS_ALLOWED, _MOST_EXPANSION * path.stat().st_size):
        raise InputError(
            f"{path} expands to more than 1 GiB and to over {_MOST_EXPANSION} times its size, "
            "which is the limit. Save it uncompressed, or as a sparse matrix if it is mostly zeros."
        )


def check_archive(path: Path) -> None:
    """`check_expansion` for a zip file."""
    with zipfile.ZipFile(path) as archive:
        check_expansion(path, sum(entry.file_size for entry in archive.infolist()))


def check_width(path: Path, n_features: int) -> None:
    """Refuse more features than an estimator could hold."""
    if n_features > _MOST_FEATURES:
        raise InputError(
            f"{path} has {n_features:,} features, and the limit is {_MOST_FEATURES:,}. "
            "Reduce them first, with hashing or truncated SVD."
        )
