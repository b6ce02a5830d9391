"""The comparisons that pairs and class labels imply."""

import numpy as np

from maniport._layout import Layout
from maniport._types import Array
from maniport.align._supervision import Supervision


def triplets_from_pairs(
    layout: Layout, pairs: Array, n_each: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Each row is closer to its partner than to a random row of the partner's data set.

    Also returns the pair behind each triplet.
    """
    origins = np.repeat(np.arange(len(pairs)), 2 * n_each)
    both_ways = np.stack([pairs, pairs[:, ::-1]], axis=1)
    anchor, partner = np.repeat(both_ways, n_each, axis=1).reshape(-1, 2).T
    owners = layout.owners(partner)
    other = layout.bounds[owners] + rng.integers(np.array(layout.sizes)[owners])
    valid = (other != partner) & (other != anchor)
    return np.column_stack([anchor, partner, other])[valid], origins[valid]


def triplets_from_labels(known: Supervision, n_triplets: int, rng: np.random.Generator) -> Array:
    """A labelled row is closer to a row of its class than to one of another class.

    Both candidates come from one data set, and every data set supplies as many anchors.
    """
    labels = known.labels
    members = [rows[labels[rows] >= 0] for rows in known.layout.split(np.arange(len(labels)))]
    members = [rows[np.argsort(labels[rows], kind="stable")] for rows in members if len(rows)]
    parts = [np.empty((0, 3), np.intp)]
    for anchors in members:
        for pool in members:
            anchor = rng.choice(anchors, -(-n_triplets // len(members) ** 2))
            low = np.searchsorted(labels[pool], labels[anchor], "left")
            high = np.searchsorted(labels[pool], labels[anchor], "right")
            usable = (high > low) & (high - low < len(pool))
            anchor, low, high = anchor[usable], low[usable], high[usable]
            closer = pool[rng.integers(low, high)]
            farther = pool[rng.integers(high, len(pool) + low) % len(pool)]
            parts.append(np.column_stack([anchor, closer, farther])[anchor != closer])
    return np.concatenate(parts)
