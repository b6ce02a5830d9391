"""Grow a few pairs into a correspondence between two whole sets of rows.

A rotation that is fitted to the pairs matches the other rows roughly, and their matches refine it,
as in the self-learning of Artetxe, Labaka and Agirre (2017). Here the matches are soft, so a row
needs no exact counterpart, and Sinkhorn's scaling keeps hubs from taking them all.
"""

import numpy as np

from maniport._types import Array
from maniport.numerics.canonical import Link, half_whitening
from maniport.numerics.matching import Plan, soft_matches
from maniport.numerics.rows import unit_rows

#: Rows are matched in this many principal components. More add noise that fits any matching.
_N_AXES = 160
#: The rank starts at the number of pairs, and grows by this factor in each round. Once it is full,
#: each batch is matched so many more times.
_GROWTH, _PASSES = 1.3, 3
#: The most rows that are matched in a round.
_BATCH = 1500
#: The width of the matching kernel, in standard deviations of the cosines.
_BLUR = 0.35
#: Below 1, a row of the larger set may stay partly unmatched.
_BALANCE, _SINKHORN_STEPS = 0.8, 3
#: A given pair counts as this many matches, and a direction as this power of its singular value.
_PAIR_WORTH, _POWER = 8.0, 0.2
#: In the link that comes of it all, a given pair counts as this many.
_LINK_WORTH = 4


class SelfLearner:
    """Two sets of centred rows in their principal components, with those components' variances."""

    def __init__(self, sets: list[Array], variances: list[Array]) -> None:
        # Every row of the first is matched, so that must be the smaller.
        self._order = slice(None, None, 1 if len(sets[0]) <= len(sets[1]) else -1)
        self._sets = sets[self._order]
        self._gains = [half_whitening(own)[:_N_AXES] for own in variances[self._order]]
        self._A, self._B = self._reduced(self._sets)
        n_batches = max(2, -(-len(self._A) // _BATCH))
        self._batches = [slice(i, None, n_batches) for i in range(n_batches)]

    def learn(self, pairs: list[Array], start: Array | None = None) -> tuple[Link, Array]:
        """The link between the sets, from the rows of some `pairs`; and a `start` for later.

        From a mean of such starts, the rank is full at once.
        """
        pairs = pairs[self._order]
        first, second = self._reduced(pairs)
        given, n_batches = _PAIR_WORTH * first.T @ second, len(self._batches)
        found = [(0 * given if start is None else start) / n_batches] * n_batches
        rank = len(first) if start is None else _N_AXES
        n_growing = max(0, int(np.log(min(given.shape) / rank) / np.log(_GROWTH)))
        n_rounds = n_growing + _PASSES * n_batches
        A, B = self._sets
        carried, mass = np.empty((len(A), B.shape[1]), B.dtype), np.zeros(len(B), B.dtype)
        for step in range(n_rounds):
            # A batch is matched without its own last matches, which would only confirm themselves.
            own = step % n_batches
            rows, others = self._batches[own], sum(found[:own] + found[own + 1 :])
            plan = self._match(rows, given + others, int(rank * _GROWTH**step))
            if step < n_rounds - n_batches:
                found[own] = self._A[rows].T @ (plan @ self._B)
            else:
                carried[rows] = plan @ B
                found[own] = self._A[rows].T @ self._reduced([A[:0], carried[rows]])[1]
                mass += plan.column_mass
        pairs = [own.repeat(_LINK_WORTH, axis=0) for own in pairs]
        mass = np.concatenate([mass, np.ones(len(pairs[0]), B.dtype)])
        A, B = map(np.vstack, zip(self._sets, pairs, strict=True))
        link = Link.soft(A, B, np.vstack([carried, pairs[1]]), mass)
        if self._order.step < 0:
            link = Link(link.means[::-1], link.covariances[::-1], link.cross.T)
        return link, np.sum(found, axis=0)

    def _reduced(self, sets: list[Array]) -> list[Array]:
        return [X[:, :_N_AXES] * gains for X, gains in zip(sets, self._gains, strict=True)]

    def _match(self, rows: slice, cross: Array, rank: int) -> Plan:
        left, values, right = np.linalg.svd(cross, full_matrices=False)
        gains = (values[:rank] / max(values[0], 1e-30)) ** _POWER
        A = unit_rows(self._A[rows] @ (left[:, :rank] * gains))
        B = unit_rows(self._B @ (right[:rank].T * gains))
        A /= _BLUR * (A[:100] @ B[:1000].T).std() + 1e-6
        return soft_matches(A, B, _SINKHORN_STEPS, _BALANCE)
