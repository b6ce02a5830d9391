"""Geometry of the Grassmann manifold: the d-dimensional subspaces of R^n.

A point is an orthonormal basis of shape ``(..., n, d)``. A tangent vector at ``X`` has the same
shape and satisfies ``X' tangent = 0``. Leading axes are batches, and broadcast. Every operation
costs O(n d^2): it factors a d x d matrix, and applies functions of the angles that are smooth at
0 and 90 degrees.
"""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from maniport._chunks import map_chunks, stack_chunks
from maniport._errors import InputError
from maniport._types import Array

__all__ = [
    "distance",
    "exp",
    "geodesic",
    "karcher_mean",
    "log",
    "parallel_transport",
    "principal_angles",
    "rotation",
]

#: An angle from its squared cosine is good to about 1e-12 while sine and cosine exceed this.
_SAFE_SIDE = 1e-4
#: Smaller batches do not repay importing Numba.
_LARGE_BATCH = 20
#: Loose enough for a basis that was computed in float32.
_ORTHONORMAL_TOLERANCE = 1e-4


def exp(X: ArrayLike, tangent: ArrayLike) -> Array:
    """Follow the geodesic that leaves `X` with velocity `tangent` for unit time.

    With ``tangent = U T V'`` this is ``(X V cos T + U sin T) V'``, equation (3) of Shrivastava,
    Shekhar and Patel (2014). A part of `tangent` inside `X` moves no subspace, and is dropped.

    Parameters
    ----------
    X, tangent : array-like of shape (..., n, d)

    Returns
    -------
    ndarray of shape (..., n, d)
    """
    return _batched(_exp, {"X": X}, {"tangent": tangent})


def log(X: ArrayLike, Y: ArrayLike) -> Array:
    """The velocity at `X` of a shortest geodesic that reaches `Y` in unit time (Algorithm 2).

    At a right angle several geodesics are shortest, and one of them is returned.

    Parameters
    ----------
    X, Y : array-like of shape (..., n, d)

    Returns
    -------
    ndarray of shape (..., n, d)
    """
    return _batched(_log, {"X": X, "Y": Y}, {})


def geodesic(X: ArrayLike, Y: ArrayLike, t: ArrayLike) -> Array:
    """The point a fraction `t` of the way from `X` to `Y`: ``exp(X, t log(X, Y))``.

    Parameters
    ----------
    X, Y : array-like of shape (..., n, d)
    t : float or array-like
        Broadcasts with the batch axes, so a vector of times samples one geodesic.

    Returns
    -------
    ndarray of shape (..., n, d)
    """
    return exp(X, _times(t) * log(X, Y))


def principal_angles(X: ArrayLike, Y: ArrayLike) -> Array:
    """The principal angles between two subspaces, in radians, smallest first.

    Parameters
    ----------
    X, Y : array-like of shape (..., n, d)

    Returns
    -------
    ndarray of shape (..., d)
    """
    batch, (xs, ys) = _broadcast({"X": X, "Y": Y})
    _, n, d = xs.shape
    angles = stack_chunks(lambda rows: _angles(xs[rows], ys[rows]), len(xs), _work(n, d))
    return angles.reshape(*batch, d)


def distance(X: ArrayLike, Y: ArrayLike) -> Array:
    """The length of a shortest geodesic: the 2-norm of the principal angles.

    Parameters
    ----------
    X, Y : array-like of shape (..., n, d)

    Returns
    -------
    float or ndarray of shape (...)

    Examples
    --------
    >>> x_axis, y_axis = [[1], [0], [0]], [[0], [1], [0]]
    >>> float(np.degrees(distance(x_axis, y_axis)))
    90.0
    """
    return np.linalg.norm(principal_angles(X, Y), axis=-1)


def parallel_transport(
    X: ArrayLike, direction: ArrayLike, tangent: ArrayLike, t: ArrayLike = 1.0
) -> Array:
    """Carry `tangent` along the geodesic from `X`, to ``exp(X, t * direction)`` (equation 4).

    Parameters
    ----------
    X, direction, tangent : array-like of shape (..., n, d)
    t : float or array-like, default=1

    Returns
    -------
    ndarray of shape (..., n, d)
    """
    velocity = _times(t) * _bases("direction", direction)
    return _batched(_transport, {"X": X}, {"direction": velocity, "tangent": tangent})


def rotation(X: Array, direction: Array, t: ArrayLike = 1.0) -> tuple[Array, Array]:
    """The rotation of R^n that slides `X` along a geodesic, as ``I + frame @ turn @ frame'``.

    It takes `X` to ``exp(X, t * direction)``, and tangent vectors to their parallel transports.

    Parameters
    ----------
    X, direction : ndarray of shape (..., n, d)
    t : float or array-like, default=1

    Returns
    -------
    frame : ndarray of shape (..., n, 2 d)
        The same for every `t`.
    turn : ndarray of shape (..., 2 d, 2 d)
    """
    direction = direction - X @ (X.mT @ direction)
    speeds, axes = _speeds(direction.mT @ direction)
    times = _times(t)[..., 0]
    angles = times * speeds
    sine = _spectral(axes, times * _sinc(angles))
    versine = _spectral(axes, (times * _sinc(angles / 2)) ** 2 / 2)
    turn = np.block([[_spectral(axes, np.cos(angles) - 1), -sine], [sine, -versine]])
    return np.concatenate(np.broadcast_arrays(X, direction), axis=-1), turn


def karcher_mean(points: ArrayLike, *, max_iter: int = 500, tol: float | None = 1e-10) -> Array:
    """The subspace with the least sum of squared distances to `points` (Algorithm 1).

    Subspaces that lie far apart have several local means. The iteration starts from the leading
    singular vectors of the stacked bases, so the result depends on neither order nor chance.

    Parameters
    ----------
    points : array-like of shape (..., n_points, n, d)
    max_iter : int, default=500
    tol : float or None, default=1e-10
        Stop when the mean tangent vector is this short, and warn if it never is.
        None takes exactly `max_iter` steps.

    Returns
    -------
    ndarray of shape (..., n, d)
    """
    bases = _bases("points", points)
    if bases.ndim < 3 or bases.shape[-3] == 0:
        raise InputError(f"points must have shape (..., n_points, n, d), not {bases.shape}.")
    _check_orthonormal("points", bases)
    *batch, _, n, d = bases.shape
    # The mean never leaves the span of the points, so iterate in coordinates of that span.
    stacked = np.moveaxis(bases, -3, -2).reshape(*batch, n, -1)
    span = np.linalg.svd(stacked, full_matrices=False)[0]
    inside = span.mT[..., None, :, :] @ bases
    mean = np.eye(span.shape[-1], d)
    for _ in range(max_iter):
        step = _log(mean[..., None, :, :], inside).mean(axis=-3)
        if tol is not None and np.all(np.linalg.norm(step, axis=(-2, -1)) <= tol):
            break
        mean = _exp(mean, step)
    else:
        if tol is not None:
            message = f"The Karcher mean did not reach tol={tol} in {max_iter} steps."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
    return span @ mean


def _exp(X: Array, tangent: Array) -> Array:
    inside = X.mT @ tangent
    speeds, axes = _speeds(tangent.mT @ tangent - inside.mT @ inside)
    sine = _spectral(axes, _sinc(speeds))
    end = X @ (_spectral(axes, np.cos(speeds)) - inside @ sine)
    end += tangent @ sine
    return end


def _log(X: Array, Y: Array) -> Array:
    overlap = X.mT @ Y
    left, cosines, right = np.linalg.svd(overlap)
    # angle / sin(angle) is flat near 0, so arccos's lost digits and blurred axes do no harm.
    stretch = (right.mT / _sinc(np.arccos(np.minimum(cosines, 1)))[..., None, :]) @ left.mT
    tangent = Y @ stretch
    tangent -= X @ (overlap @ stretch)
    return tangent


def _angles(X: Array, Y: Array) -> Array:
    if large := len(X) >= _LARGE_BATCH:
        from maniport._angle_kernels import column_lengths, overlaps

        overlap, x_squares, y_squares = overlaps(np.ascontiguousarray(X), np.ascontiguousarray(Y))
        _check_orthonormal("X", X, x_squares)
        _check_orthonormal("Y", Y, y_squares)
    else:
        _check_orthonormal("X", X)
        _check_orthonormal("Y", Y)
        overlap = X.mT @ Y
    if large and X.shape[-1] <= 16:
        cosines = -np.sort(-column_lengths(overlap.T.copy()).T)
    else:
        cosines = np.sqrt(np.maximum(np.linalg.eigvalsh(overlap.mT @ overlap)[:, ::-1], 0))
    sines = np.sqrt(np.maximum(1 - cosines**2, 0))
    if (steep := cosines[:, -1] < _SAFE_SIDE).any():
        cosines[steep] = np.linalg.svd(overlap[steep], compute_uv=False)
    if (flat := sines[:, 0] < _SAFE_SIDE).any():
        outside = Y[flat] - X[flat] @ overlap[flat]
        sines[flat] = np.linalg.svd(outside, compute_uv=False)[:, ::-1]
    return np.arctan2(sines, cosines)


def _transport(X: Array, direction: Array, tangent: Array) -> Array:
    frame, turn = rotation(X, direction)
    return tangent + frame @ (turn @ (frame.mT @ tangent))


def _speeds(gram: Array) -> tuple[Array, Array]:
    """The singular values and right singular vectors of a tangent vector, from its Gram matrix."""
    squares, axes = np.linalg.eigh(gram)
    return np.sqrt(np.maximum(squares, 0)), axes


def _spectral(axes: Array, values: Array) -> Array:
    return (axes * values[..., None, :]) @ axes.mT


def _sinc(angles: Array) -> Array:
    return np.sinc(angles / np.pi)


def _times(t: ArrayLike) -> Array:
    times = np.asarray(t, dtype=np.float64)
    if not np.isfinite(times).all():
        raise InputError("t must be finite.")
    return times[..., None, None]


def _bases(name: str, value: ArrayLike) -> Array:
    array = np.asarray(value, dtype=np.float64)
    if array.ndim < 2 or not 1 <= array.shape[-1] <= array.shape[-2]:
        raise InputError(
            f"{name} must have shape (..., n, d) with 1 <= d <= n, not {array.shape}. "
            "The basis vectors are its columns."
        )
    return array


def _check_orthonormal(name: str, bases: Array, squares: float | None = None) -> None:
    """Check the norm of the batch and ``X'X`` of its first basis; more would triple the cost."""
    *_, n, d = bases.shape
    count = bases.size // (n * d)
    first = bases.reshape(-1, n, d)[:1]
    with np.errstate(all="ignore"):
        squares = np.dot(bases.ravel(), bases.ravel()) if squares is None else squares
        excess = (squares / d - count) / (1 + count / 100)
        errors = np.append(excess, first.mT @ first - np.eye(d))
    if not np.all(np.abs(errors) < _ORTHONORMAL_TOLERANCE):
        raise InputError(
            f"{name} must have finite, orthonormal columns; numpy.linalg.qr gives such a basis."
        )


def _work(n: int, d: int) -> int:
    """The cost of one pair of bases, in the units that size a chunk."""
    return (n // 8 + 30 * d) * d


def _broadcast(arguments: dict[str, ArrayLike]) -> tuple[list[int], list[Array]]:
    """The arguments' common batch shape, and each of them with one batch axis."""
    arrays = {name: _bases(name, value) for name, value in arguments.items()}
    if len({array.shape[-2:] for array in arrays.values()}) > 1:
        shapes = ", ".join(f"{name} is {array.shape}" for name, array in arrays.items())
        raise InputError(f"The last two axes, (n, d), must agree, but {shapes}.")
    *batch, n, d = shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    return batch, [np.broadcast_to(array, shape).reshape(-1, n, d) for array in arrays.values()]


def _batched(
    operation: Callable[..., Array], points: dict[str, ArrayLike], vectors: dict[str, ArrayLike]
) -> Array:
    """Validate and broadcast the arguments, then apply `operation` to them in chunks."""
    batch, arrays = _broadcast(points | vectors)
    count, n, d = arrays[0].shape
    result = np.empty((count, n, d))

    def run(rows: slice) -> None:
        for name, array in zip(points | vectors, arrays, strict=True):
            if name in points:
                _check_orthonormal(name, array[rows])
            elif not np.isfinite(array[rows]).all():
                raise InputError(f"{name} holds NaN or infinity.")
        result[rows] = operation(*(array[rows] for array in arrays))

    map_chunks(run, count, _work(n, d))
    return result.reshape(*batch, n, d)
