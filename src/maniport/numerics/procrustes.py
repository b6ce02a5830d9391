"""The rotation that lays one cloud of unit rows on another, with no known correspondence."""

import numpy as np

from maniport._types import Array

_ROUNDS = 10
#: The width of the matching kernel, in cosine similarity.
_BLUR = 0.07
#: Below 1, a moving row may stay partly unmatched, as those of a missing class must.
_INSISTENCE = 0.8


def matching_rotation(moving: Array, weights: Array, fixed: Array, stiffness: float) -> Array:
    """Alternate entropic optimal transport with orthogonal Procrustes, from the identity.

    This is the Wasserstein Procrustes problem of Grave, Joulin and Berthet (2019). `stiffness`
    pulls each rotation back to the identity, relative to the pull of the matches.
    """
    identity = np.eye(moving.shape[1], dtype=moving.dtype)
    rotation, weights = identity, (weights / weights.sum()).astype(moving.dtype)
    for _ in range(_ROUNDS):
        affinity = moving @ (rotation / _BLUR) @ fixed.T
        np.exp(affinity, out=affinity)
        right = np.full(len(fixed), np.exp(-1 / _BLUR), moving.dtype)
        for _ in range(3):
            left = (weights / (affinity @ right)) ** _INSISTENCE
            right = 1 / (len(fixed) * (left @ affinity))
        cross = (moving * left[:, None]).T @ (affinity @ (fixed * right[:, None]))
        pull = stiffness * abs(np.vdot(cross, rotation)) / len(identity) + 1e-12
        u, _, vt = np.linalg.svd(cross + pull * identity)
        rotation = u @ vt
    return rotation
