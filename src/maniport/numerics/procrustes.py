"""The rotation that lays one cloud of unit rows on another, with no known correspondence."""

import numpy as np

from maniport._types import Array
from maniport.numerics.rows import sample_indices

#: Each round matches a fresh batch of rows, so that no one sample's luck decides the rotation.
_N_BATCHES, _BATCH = 16, 700
#: The width of the matching kernel, in cosine similarity.
_BLUR = 0.07


def matching_rotation(
    moving: Array, weights: Array, fixed: Array, stiffness: float, rng: np.random.Generator
) -> Array:
    """Alternate entropic optimal transport with orthogonal Procrustes, from the identity.

    This is the Wasserstein Procrustes problem of Grave, Joulin and Berthet (2019). `stiffness`
    pulls each rotation back to the identity, relative to the pull of the matches.
    """
    rotation = identity = np.eye(moving.shape[1], dtype=moving.dtype)
    for _ in range(_N_BATCHES):
        rows, others = (sample_indices(len(X), _BATCH, rng) for X in (moving, fixed))
        products = _matched_products(moving[rows], weights[rows], fixed[others], rotation)
        pull = stiffness * abs(np.vdot(products, rotation)) / len(identity) + 1e-12
        u, _, vt = np.linalg.svd(products + pull * identity)
        rotation = u @ vt
    return rotation


def _matched_products(moving: Array, weights: Array, fixed: Array, rotation: Array) -> Array:
    """``moving' P fixed``, for the transport plan ``P`` after a few Sinkhorn steps."""
    weights = (weights / weights.sum()).astype(moving.dtype)
    affinity = moving @ (rotation / _BLUR) @ fixed.T
    np.exp(affinity, out=affinity)
    right = np.full(len(fixed), np.exp(-1 / _BLUR), moving.dtype)
    for _ in range(4):
        left = weights / (affinity @ right)
        right = 1 / (len(fixed) * (left @ affinity))
    return (moving * left[:, None]).T @ (affinity @ (fixed * right[:, None]))
