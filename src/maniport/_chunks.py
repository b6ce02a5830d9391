"""Run a function over chunks of rows, on every core and without oversubscribing them."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from maniport._types import Array

T = TypeVar("T")
U = TypeVar("U")

#: Numbers in a chunk's working set: about what a core's share of the cache holds.
CHUNK_SIZE = 1 << 19

_lock = threading.Lock()
_holders = 0
_limiter = None
_budget = 1
_worker = threading.local()


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy ships a BLAS of its own, which must be loaded by now)

    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(n_threads: int, process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(n_threads, "maniport", lambda: setattr(_worker, "active", True))


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many threads it was allowed before.

    That number is our budget too, so ``OMP_NUM_THREADS``, threadpoolctl and joblib all apply.
    The limit is process-wide, so the last of several concurrent holders lifts it.
    """
    global _holders, _limiter, _budget
    with _lock:
        if not _holders:
            counts = [library.num_threads for library in _blas().lib_controllers]
            _budget = min(counts, default=os.cpu_count() or 1)
            _limiter = _blas().limit(limits=1)
        _holders += 1
    try:
        yield _budget
    finally:
        with _lock:
            _holders -= 1
            if not _holders and _limiter is not None:
                _limiter.restore_original_limits()


def map_threads(function: Callable[[T], U], items: Sequence[T]) -> list[U]:
    """``[function(item) for item in items]`` on threads; it pays where the GIL is released."""
    if len(items) > 1 and not getattr(_worker, "active", False):
        with serial_blas() as n_threads:
            if n_threads > 1:
                return list(_pool(n_threads, os.getpid()).map(function, items))
    return [function(item) for item in items]


def map_chunks(function: Callable[[slice], U], n_rows: int, width: int) -> list[U]:
    """Apply `function` to slices that cover `n_rows`, where a row needs `width` numbers."""
    n_chunks = max(1, min(n_rows // 20, -(-n_rows * width // CHUNK_SIZE)))
    n_chunks -= n_chunks % 2 if n_chunks > 1 else 0  # an odd last chunk would run alone
    bounds = [n_rows * i // n_chunks for i in range(n_chunks + 1)]
    return map_threads(function, [slice(*bounds[i : i + 2]) for i in range(n_chunks)])


def stack_chunks(function: Callable[[slice], Array], n_rows: int, width: int) -> Array:
    """Like `map_chunks`, with the results joined along their first axis."""
    parts = map_chunks(function, n_rows, width)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
