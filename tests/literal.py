"""Algorithms 1 to 3 of Shrivastava, Shekhar and Patel (2014) as printed: slow and obvious.

The one change is the sign of the skew matrix. As printed, it moves away from the target.
"""

import numpy as np
from scipy.linalg import cossin, expm, null_space


def complete(S):
    return np.hstack([S, null_space(S.T)])


def flow(A, t=1.0):
    rest, d = A.shape
    return expm(t * np.block([[np.zeros((d, d)), -A.T], [A, np.zeros((rest, rest))]]))


def move(Q, A, t=1.0):
    """Equation (2)."""
    return (Q @ flow(A, t))[:, : A.shape[1]]


def direction(Q, S):
    """Algorithm 2, for d <= n / 2."""
    d = S.shape[1]
    (V1, V2), theta, _ = cossin(Q.T @ complete(S), p=d, q=d, separate=True)
    return V2[:, -d:] * theta @ V1.T


def karcher_mean(subspaces, start, step=0.5):
    """Algorithm 1."""
    mean = start
    for _ in range(2000):
        Q = complete(mean)
        average = np.mean([direction(Q, S) for S in subspaces], axis=0)
        if np.linalg.norm(average) < 1e-13:
            break
        mean = move(Q, average, step)
    return mean


def dictionaries(sources, targets, source_mean, target_mean, K, t, K1):
    """Algorithm 3 and the closing subspaces of section 4.6, as (K + K1, atoms, features)."""
    steps = []
    for _ in range(K):
        Q = complete(source_mean)
        A = direction(Q, target_mean)
        moved = Q @ flow(A, t)
        sources = [move(moved, direction(Q, S)) for S in sources]
        steps.append(sources)
        source_mean = karcher_mean(sources, start=moved[:, : A.shape[1]])
    completions = [complete(S) for S in sources]
    for j in range(1, K1 + 1):
        pairs = zip(completions, targets, strict=True)
        steps.append([move(Q, direction(Q, S), j / (K1 + 1)) for Q, S in pairs])
    return np.array([np.hstack(step).T for step in steps])
