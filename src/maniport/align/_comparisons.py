"""All supervision as weighted comparisons, with the folds that cross-validate them."""

from dataclasses import dataclass

import numpy as np

from maniport._types import Array
from maniport.align._implied import triplets_from_labels, triplets_from_pairs
from maniport.align._supervision import Supervision
from maniport.numerics.rows import sample_indices

N_FOLDS = 5
#: How many independent answers a pair, and a labelled row, are worth.
_PAIR_WORTH, _LABEL_WORTH = 10.0, 3.0
#: About how many comparisons stand for all pairs, and for all labels.
_N_IMPLIED = 6000
#: Beyond these, more add time and no accuracy.
_MOST_PAIRS, _MOST_FROM_LABELS = 10_000, 40_000


@dataclass(frozen=True)
class Comparisons:
    """Distinct comparisons; the first `n_answered` were given as triplets.

    Attributes
    ----------
    triplets, votes : ndarray of shape (n, 3) and (n, 2)
    folds : ndarray of shape (n, 3)
        The folds of the facts behind each comparison. It is tested in the first, and is kept from
        training in all three, so that nothing about a held-out pair or label leaks.
    origins, turned : ndarray of shape (n_given_triplets,)
        The comparison that each given triplet became, and whether its candidates were swapped.
    judges : dict
        For each kind of supervision that was given, the comparisons that score it, as a mask; and
        how many independent facts lie behind those.
    pairs, pair_folds : ndarray of shape (n_pairs, 2) and (n_pairs,)
        Distinct pairs, the earlier row first.
    """

    triplets: Array
    votes: Array
    folds: Array
    n_answered: int
    origins: Array
    turned: Array
    judges: dict[str, tuple[Array, int]]
    pairs: Array
    pair_folds: Array

    @property
    def implied_share(self) -> float:
        """The share of the weight that comes from pairs and labels."""
        return float(self.votes[self.n_answered :].sum() / max(self.votes.sum(), 1e-300))


def gather(known: Supervision, rng: np.random.Generator) -> Comparisons:
    """Merge repeated and contradictory answers, and add what pairs and labels imply."""
    turned = known.triplets[:, 1] > known.triplets[:, 2]
    ordered = np.where(turned[:, None], known.triplets[:, [0, 2, 1]], known.triplets)
    answered, origins = _distinct_rows(ordered)
    given = np.where(turned[:, None], known.votes[:, ::-1], known.votes)
    votes = np.column_stack([np.bincount(origins, side, len(answered)) for side in given.T])
    # Answers about the same three rows give one another away, so they are held out together.
    trios, trio = _distinct_rows(np.sort(answered, axis=1))
    parts = {"triplets": (answered, votes, _folds(len(trios), rng)[trio, None].repeat(3, axis=1))}

    pairs = _distinct_rows(np.sort(known.pairs, axis=1))[0]
    pair_folds = np.empty(0, np.int8)
    if len(pairs := pairs[sample_indices(len(pairs), _MOST_PAIRS, rng)]):
        n_each = int(np.clip(_N_IMPLIED // (2 * len(pairs)), 2, 100))
        triplets, sources = triplets_from_pairs(known.layout, pairs, n_each, rng)
        pair_folds = _folds(len(pairs), rng)
        folds = pair_folds[sources, None].repeat(3, axis=1)
        parts["pairs"] = triplets, _worth(len(triplets), _PAIR_WORTH * len(pairs)), folds

    if n_labelled := known.n_labelled:
        n_drawn = int(np.clip(4 * n_labelled, _N_IMPLIED, _MOST_FROM_LABELS))
        triplets = triplets_from_labels(known, n_drawn, rng)
        folds = _folds(len(known.labels), rng)[triplets]
        parts["labels"] = triplets, _worth(len(triplets), _LABEL_WORTH * n_labelled), folds

    triplets, votes, folds = map(np.concatenate, zip(*parts.values(), strict=True))
    kinds = np.repeat(list(parts), [len(own) for own, _, _ in parts.values()])
    checked = np.isin(np.arange(len(triplets)), origins[known.judged])
    judges = {
        "triplets": (checked, int(checked.sum())),
        "pairs": (kinds == "pairs", len(pairs)),
        "labels": (kinds == "labels", n_labelled),
    }
    given_kinds = {kind: judges[kind] for kind in parts if len(parts[kind][0])}
    facts = len(answered), origins, turned, given_kinds, pairs, pair_folds
    return Comparisons(triplets, votes.astype(np.float32), folds, *facts)


def _distinct_rows(rows: Array) -> tuple[Array, Array]:
    """As ``np.unique(rows, axis=0, return_inverse=True)``, several times faster."""
    order = np.lexsort(rows.T[::-1])
    fresh = np.diff(rows[order], axis=0, prepend=-1).any(axis=1)
    inverse = np.empty(len(rows), np.intp)
    inverse[order] = np.cumsum(fresh) - 1
    return rows[order[fresh]], inverse


def _folds(n: int, rng: np.random.Generator) -> Array:
    return (rng.permutation(n) % N_FOLDS).astype(np.int8)


def _worth(n_triplets: int, total: float) -> Array:
    return np.tile([min(1, total / max(n_triplets, 1)), 0], (n_triplets, 1))
