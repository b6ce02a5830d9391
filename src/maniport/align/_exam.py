"""How well an embedding predicts supervision that it was fitted without."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from maniport._layout import Layout
from maniport._types import Array
from maniport.align._basis import Basis
from maniport.align._comparisons import Comparisons
from maniport.align._solve import Named
from maniport.metrics import triplet_margins
from maniport.numerics.kernels import squared_distances

#: A fold tests no more pairs than this, which puts a share within about 0.02.
_MOST_TESTED = 250
#: Squared distances that differ by less than this share of a typical one are equal in float32.
_TIE = 1e-5


@dataclass(frozen=True)
class Grades:
    """What became of held-out supervision.

    Attributes
    ----------
    ranks, rivals : ndarray of shape (n_tested_pairs, 2)
        From each end of a pair: how many landmarks are closer than the partner, and of how many.
    tested, right : ndarray of shape (n_tested_comparisons,)
        Comparisons that do not stem from pairs, and how many of their votes were predicted.
    """

    ranks: Array
    rivals: Array
    tested: Array
    right: Array

    @classmethod
    def joined(cls, folds: Iterable["Grades"]) -> "Grades":
        none = cls(np.empty((0, 2)), np.empty((0, 2)), np.empty(0, np.intp), np.empty(0))
        fields = (vars(own).values() for own in [none, *folds])
        return cls(*map(np.concatenate, zip(*fields, strict=True)))

    @property
    def pair_losses(self) -> Array:
        """The log of the partner's rank, which tells first from tenth as from tenth to 100th."""
        return np.log1p(self.ranks).mean(axis=1)


class Exam:
    """Grades `points`: the stacked embedding of the named rows, and then of all landmarks."""

    def __init__(
        self, comparisons: Comparisons, named: Named, bases: list[Basis], layout: Layout
    ) -> None:
        self.comparisons = comparisons
        self.pairs, self.owners = named.find(comparisons.pairs), layout.owners(comparisons.pairs)
        self._triplets = named.find(comparisons.triplets)
        self._positions = np.r_[named.positions, layout.stack([basis.rows for basis in bases])]
        bounds = np.cumsum([len(named.positions), *(len(basis.rows) for basis in bases)])
        self._pools = list(map(slice, bounds[:-1], bounds[1:]))
        self._others = np.ones(len(self._triplets), bool)
        if "pairs" in comparisons.judges:
            self._others &= ~comparisons.judges["pairs"][0]
        self.other_votes = float(comparisons.votes[self._others].sum())

    def tested_pairs(self, fold: int) -> Array:
        """The positions of those of the fold's pairs that are tested."""
        own = np.flatnonzero(self.comparisons.pair_folds == fold)
        return own[:: 1 + len(own) // _MOST_TESTED]

    def grade(self, points: Array, fold: int) -> Grades:
        """For `points` that were fitted without the fold. A tie counts half."""
        tested = np.flatnonzero((self.comparisons.folds[:, 0] == fold) & self._others)
        signs = np.sign(triplet_margins(points, self._triplets[tested]))
        right = np.vecdot(self.comparisons.votes[tested], (1 + signs[:, None] * [1, -1]) / 2)
        at = self.tested_pairs(fold)
        ends, owners = self.pairs[at], self.owners[at]
        ranks, rivals = np.zeros((2, len(at), 2))
        for s in np.unique(owners):
            wanted = owners == s
            pool = self._pools[s]
            ranks[wanted], rivals[wanted] = self._rank(
                points, ends[:, ::-1][wanted], ends[wanted], pool
            )
        return Grades(ranks, rivals, tested, right)

    def landmarks(self, points: Array) -> Array:
        return points[self._pools[0].start :]

    def spread(self, points: Array) -> float:
        """The landmarks' total variance."""
        return float(self.landmarks(points).var(axis=0).sum()) + 1e-30

    def loss(self, grades: Grades) -> float:
        """Over all supervision: each pair's loss, and 1 for each vote that is not predicted."""
        votes = self.comparisons.votes.sum(axis=1)
        error = 1 - grades.right.sum() / max(votes[grades.tested].sum(), 1e-30)
        return float(len(self.pairs) * grades.pair_losses.mean() + error * self.other_votes)

    def _rank(
        self, points: Array, rows: Array, partners: Array, pool: slice
    ) -> tuple[Array, Array]:
        squares = squared_distances(points[rows], points[pool])
        slack = _TIE * (squares.mean() + np.vecdot(points[rows], points[rows])[:, None]) + 1e-30
        squares -= np.square(points[rows] - points[partners]).sum(axis=1, keepdims=True)
        landmarks = self._positions[pool]
        rivals = landmarks != self._positions[rows, None]
        rivals &= landmarks != self._positions[partners, None]
        closer = [np.count_nonzero((squares <= own) & rivals, axis=1) for own in (-slack, slack)]
        return (closer[0] + closer[1]) / 2, rivals.sum(axis=1)
