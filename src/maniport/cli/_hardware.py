"""``--device`` and ``--scheduler``."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from maniport._errors import InputError


@contextmanager
def hardware(device: str | None, scheduler: str | None) -> Iterator[None]:
    """Check the device, or connect to the cluster, before any work is done."""
    if device and scheduler:
        raise InputError("Choose either --device or --scheduler.")
    on_device([[0.0]], device)
    if not scheduler:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError(
            'For --scheduler, add Dask: pip install "dask[array,distributed]"'
        ) from error
    with Client(scheduler, timeout=10):
        yield


def on_device(X: Any, device: str | None) -> Any:
    """`X` as a PyTorch tensor on `device`, if one is named."""
    if not device:
        return X
    if hasattr(X, "toarray"):
        raise InputError("--device takes dense rows, and these are sparse.")
    if hasattr(X, "columns"):
        raise InputError("--device takes only numbers. Give the columns of text to --ignore.")
    try:
        import torch
    except ImportError as error:
        raise ImportError("For --device, add PyTorch: pip install torch") from error
    try:
        return torch.tensor(X, device=device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"--device {device}: {str(error).splitlines()[0]}") from None
