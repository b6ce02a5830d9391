"""The inner loop of the low-rank SDP solver: L-BFGS on an augmented Lagrangian, fused."""

import numpy as np
from numba import njit

from maniport._types import Array

_MEMORY = 6
_jit = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_jit
def minimise(
    F: Array,
    cost: tuple[Array, Array, Array],
    triplets: Array,
    multipliers: Array,
    penalty: float,
    bounds: Array,
    precondition: Array,
    tolerance: float,
    max_steps: int,
) -> tuple[int, float]:
    """Lower ``<C, F F'> + sum max(0, multipliers + penalty g)^2 / (2 penalty)``, in place.

    `cost` is ``C`` as CSR arrays, and ``g`` the triplets' violations. Each block of rows between
    `bounds` stays centred, with its norm. `precondition` scales each entry of `F`. Returns the
    steps taken and the gradient's norm.
    """
    moves, changes = np.empty((_MEMORY, F.size)), np.empty((_MEMORY, F.size))
    curvatures, shares = np.empty(_MEMORY), np.empty(_MEMORY)
    gradient, trial_gradient = np.empty_like(F), np.empty_like(F)
    trial, direction = np.empty_like(F), np.empty_like(F)
    g, trial_g, d = gradient.ravel(), trial_gradient.ravel(), direction.ravel()
    x, trial_x = F.ravel(), trial.ravel()
    value = _evaluate(F, cost, triplets, multipliers, penalty, bounds, gradient)
    n_stored, newest, size = 0, 0, 1.0
    for step in range(max_steps):
        norm = np.sqrt(_dot(g, g))
        if norm <= tolerance:
            return step, norm
        for i in range(len(d)):
            d[i] = -g[i]
        for age in range(n_stored):
            m = (newest - age) % _MEMORY
            shares[m] = _dot(moves[m], d) / curvatures[m]
            _add(d, -shares[m], changes[m])
        for i in range(len(d)):
            d[i] *= size * precondition[i]
        for age in range(n_stored - 1, -1, -1):
            m = (newest - age) % _MEMORY
            _add(d, shares[m] - _dot(changes[m], d) / curvatures[m], moves[m])

        slope, length = _dot(g, d), 1.0
        for _ in range(30):
            _retract(F, direction, length, bounds, trial)
            lower = _evaluate(trial, cost, triplets, multipliers, penalty, bounds, trial_gradient)
            if lower <= value + 1e-4 * length * slope + 1e-14 * abs(value):
                break
            length *= max(0.1, min(0.5, -slope * length / (2 * (lower - value - slope * length))))
        else:
            return step + 1, norm

        m = (newest + 1) % _MEMORY
        move, change = moves[m], changes[m]
        curvature = weighted = 0.0
        for i in range(len(d)):
            move[i], change[i] = trial_x[i] - x[i], trial_g[i] - g[i]
            curvature += move[i] * change[i]
            weighted += change[i] * change[i] * precondition[i]
        for i in range(len(d)):
            x[i], g[i] = trial_x[i], trial_g[i]
        value = lower
        if curvature > 1e-10 * weighted:
            curvatures[m], size = curvature, curvature / weighted
            newest, n_stored = m, min(n_stored + 1, _MEMORY)
        else:  # leaving a saddle: forget the oldest pair, now overwritten, and stride out
            n_stored, size = min(n_stored, _MEMORY - 1), min(2 * size, 1e6)
    return max_steps, np.sqrt(_dot(g, g))


@_jit
def _evaluate(
    F: Array,
    cost: tuple[Array, Array, Array],
    triplets: Array,
    multipliers: Array,
    penalty: float,
    bounds: Array,
    gradient: Array,
) -> float:
    """The Lagrangian's value; its gradient along the constraints goes to `gradient`."""
    n, rank = F.shape
    entries, columns, starts = cost
    for i in range(n):
        for first in range(0, rank - 3, 4):
            a = b = c = d = 0.0
            f = np.uint64(first)
            for place in range(starts[i], starts[i + 1]):
                j, w = columns[place], 2 * entries[place]
                a += w * F[j, f]
                b += w * F[j, f + np.uint64(1)]
                c += w * F[j, f + np.uint64(2)]
                d += w * F[j, f + np.uint64(3)]
            gradient[i, first], gradient[i, first + 1] = a, b
            gradient[i, first + 2], gradient[i, first + 3] = c, d
        for r in range(rank - rank % 4, rank):
            a = 0.0
            for place in range(starts[i], starts[i + 1]):
                a += 2 * entries[place] * F[columns[place], np.uint64(r)]
            gradient[i, r] = a
    value = _dot(F.ravel(), gradient.ravel()) / 2
    for t in range(len(triplets)):
        i, j, k = triplets[t, 0], triplets[t, 1], triplets[t, 2]
        violation = 0.0
        for r in range(rank):
            violation += (F[k, r] - F[j, r]) * (2 * F[i, r] - F[j, r] - F[k, r])
        force = multipliers[t] + penalty * violation
        if force > 0:
            value += force * force / (2 * penalty)
            for r in range(rank):
                near, far = 2 * force * (F[i, r] - F[j, r]), 2 * force * (F[i, r] - F[k, r])
                gradient[i, r] += near - far
                gradient[j, r] -= near
                gradient[k, r] += far
    for s in range(len(bounds) - 1):
        block, own = gradient[bounds[s] : bounds[s + 1]], F[bounds[s] : bounds[s + 1]].ravel()
        _centre(block)
        _add(block.ravel(), -_dot(block.ravel(), own) / _dot(own, own), own)
    return value


@_jit
def _retract(F: Array, direction: Array, length: float, bounds: Array, out: Array) -> None:
    for s in range(len(bounds) - 1):
        rows = slice(bounds[s], bounds[s + 1])
        own, step, new = F[rows].ravel(), direction[rows].ravel(), out[rows].ravel()
        for i in range(len(own)):
            new[i] = own[i] + length * step[i]
        _centre(out[rows])
        factor = np.sqrt(_dot(own, own) / _dot(new, new))
        for i in range(len(own)):
            new[i] *= factor


@_jit
def _centre(block: Array) -> None:
    n, rank = block.shape
    for r in range(rank):
        total = 0.0
        for i in range(n):
            total += block[i, r]
        for i in range(n):
            block[i, r] -= total / n


@_jit
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@_jit
def _add(a: Array, factor: float, b: Array) -> None:
    for i in range(len(a)):
        a[i] += factor * b[i]
