"""How classes and samples differ. A kernel covers the source's rows, and then the target's."""

import numpy as np

from maniport._types import Array


def shares(labels: Array, n_classes: int) -> Array:
    """The proportion of each class."""
    return np.bincount(labels, minlength=n_classes) / len(labels)


def disagreement(labels: Array, neighbors: Array) -> float:
    """How often a row's neighbours have another label: 0 if never, and 1 at chance."""
    by_chance = 1 - np.sum(shares(labels, 0) ** 2)
    return float(np.mean(labels[neighbors] != labels[:, None]) / by_chance) if by_chance else 1.0


def class_weights(y: Array, proportions: Array) -> Array:
    """Weights, with sum 1, that give the rows these class proportions."""
    weights = (proportions[y] + 1e-9) / np.bincount(y)[y]
    return (weights / weights.sum()).astype(np.float32)


def mean_discrepancy(kernel: Array, weights: Array) -> tuple[float, float]:
    """The squared maximum mean discrepancy, unbiased, and its deviation if there is no shift."""
    n, n_target = len(weights), len(kernel) - len(weights)
    signed = np.append(weights, np.full(n_target, -1 / n_target, np.float32))
    inverse_size = float(signed @ signed)
    means = kernel[:n, :n] @ weights
    centred = kernel[:n, :n] - means - means[:, None] + means @ weights
    bias = inverse_size * float(weights @ centred.diagonal())
    np.fill_diagonal(centred, 0)
    noise = inverse_size * float(np.sqrt(2 * weights @ centred**2 @ weights))
    return float(signed @ kernel @ signed) - bias, noise


def class_discrepancy(kernel: Array, y: Array) -> float:
    """The typical squared maximum mean discrepancy between two of the source's classes."""
    n = len(y)
    members = np.eye(y.max() + 1, dtype=np.float32)[y]
    sums = members.T @ (kernel[:n, :n] - np.eye(n, dtype=np.float32)) @ members
    counts = members.sum(axis=0)
    within = sums.trace() / max(counts @ (counts - 1), 1)
    across = (sums.sum() - sums.trace()) / max(n * n - counts @ counts, 1)
    return max(2 * float(within - across), 1e-5)


def domain_gap(kernel: Array, y: Array, proportions: Array, n_errors: float = 0) -> float:
    """The distance between the domains, where 1 is the typical distance between two classes.

    The source is weighted to `proportions`, and `n_errors` times the noise is taken off.
    """
    discrepancy, noise = mean_discrepancy(kernel, class_weights(y, proportions))
    return float(np.sqrt(max(discrepancy - n_errors * noise, 0) / class_discrepancy(kernel, y)))
