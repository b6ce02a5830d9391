"""The poster's program, written out for cvxpy."""

import cvxpy as cp
import numpy as np


def program(M, triplets, sizes, alpha):
    n = sum(sizes)
    K = cp.Variable((n, n), PSD=True)
    i, j, k = np.asarray(triplets).T
    excess = -2 * K[i, j] + 2 * K[i, k] + K[j, j] - K[k, k]
    constraints = [excess <= 0]
    for end, size in zip(np.cumsum(sizes), sizes, strict=True):
        block = K[end - size : end, end - size : end]
        constraints += [cp.trace(block) == 1, cp.sum(block) == 0]
    objective = cp.sum(cp.multiply(M.toarray(), K)) + alpha * cp.sum(excess)
    return cp.Problem(cp.Minimize(objective), constraints), K
