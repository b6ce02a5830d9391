"""Arrays that live elsewhere: on a GPU, through the array API, or on a cluster, through Dask."""

from collections.abc import Callable
from functools import partial
from typing import Any

import array_api_compat as compat
import numpy as np

from maniport._types import Array, Matrix

#: Numbers in a chunk on a device, which wants far larger ones than a core's cache does.
DEVICE_CHUNK_SIZE = 1 << 27


def is_lazy(X: Any) -> bool:
    return compat.is_dask_array(X)


def is_on_device(X: Any) -> bool:
    """Whether `X` belongs to an array library other than NumPy and Dask, such as PyTorch."""
    return (
        compat.is_array_api_obj(X) and not isinstance(X, np.ndarray | np.generic) and not is_lazy(X)
    )


def namespace(X: Matrix) -> Any:
    """The array API's functions for `X`. Products of sparse matrices are NumPy's."""
    return compat.array_namespace(X) if is_on_device(X) else np


def beside(X: Matrix, values: Array) -> Any:
    """`values` in the library, device and precision of `X`."""
    if is_on_device(X):
        return namespace(X).asarray(
            np.ascontiguousarray(values), dtype=X.dtype, device=compat.device(X)
        )
    return values.astype(X.dtype, copy=False)


def to_host(X: Any) -> Any:
    """`X` in this process's memory."""
    if is_on_device(X):
        if compat.is_torch_array(X):  # NumPy has no bfloat16
            X = (X.float() if X.dtype == namespace(X).bfloat16 else X).detach().cpu()
        return np.from_dlpack(X, device="cpu")
    return X.compute() if is_lazy(X) else X


def exp_in_place(values: Any) -> Any:
    """The exponential. NumPy, which spends its time here, writes it over `values`."""
    return namespace(values).exp(values) if is_on_device(values) else np.exp(values, out=values)


def map_blocks(function: Callable[[Any], Array], X: Any, example: Array) -> Any:
    """`function` of each block of a Dask array's rows, lazily. `example` is like its results."""
    empty, chunks = example[:0], (X.chunks[0], example.shape[1:])
    return X.map_blocks(partial(_unless_empty, function, empty), meta=empty, chunks=chunks)


def _unless_empty(function: Callable[[Any], Array], empty: Array, block: Any) -> Array:
    return function(block) if len(block) else empty
