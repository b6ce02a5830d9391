"""From bases and comparisons to the weights of `ManifoldAligner`."""

from dataclasses import dataclass

import numpy as np

from maniport._layout import Layout
from maniport._progress import announce
from maniport._types import Array, Matrix
from maniport.align._basis import Basis
from maniport.align._comparisons import Comparisons
from maniport.align._dataset import Dataset
from maniport.align._placement import padded
from maniport.align._row_map import RowMap
from maniport.align._validation import HeldOut, cross_validate
from maniport.numerics import ordinal

#: Rounds of learning the prior, after which it hardly moves.
_ROUNDS = 6
#: The most dimensions that "auto" considers; many classes raise that, up to the second number.
_AUTO_RANK = (10, 32)
#: About as many as a basis has functions. Asking for more leaves the choice to "auto".
_MOST_RANK = 100
#: The prior's inertia under answers alone, and under pairs or labels alone. What those imply is
#: far from independent, and would make single functions look better founded than they are.
_INERTIA = (2.0, 150.0)
#: An offset's variance follows the evidence freely: it is needed only where the mixes differ.
_OFFSET_INERTIA = 0.2


@dataclass(frozen=True)
class Named:
    """The rows that some supervision names: their stacked positions, and each data set's own."""

    positions: Array
    rows: list[Matrix]

    @classmethod
    def of(cls, sets: list[Dataset], layout: Layout, comparisons: Comparisons) -> "Named":
        positions = np.union1d(comparisons.triplets, comparisons.pairs)
        split = np.split(positions, np.searchsorted(positions, layout.bounds[1:-1]))
        parts = zip(sets, split, layout.bounds[:-1], strict=True)
        return cls(positions, [data.take(own - start) for data, own, start in parts])

    def find(self, positions: Array) -> Array:
        """Where stacked rows lie among the named ones."""
        return np.searchsorted(self.positions, positions)


def pose(named: Named, bases: list[Basis], comparisons: Comparisons) -> ordinal.Problem:
    """The problem over just the named rows."""
    features = [basis.map(X).astype(np.float32) for X, basis in zip(named.rows, bases, strict=True)]
    variances = [family for basis in bases for family in basis.variances]
    inertia = np.exp(np.interp(comparisons.implied_share, (0, 1), np.log(_INERTIA)))
    inertias = [[inertia] * (len(basis.variances) - 1) + [_OFFSET_INERTIA] for basis in bases]
    return ordinal.Problem(
        features,
        [basis.moments for basis in bases],
        np.concatenate(variances),
        np.repeat(np.arange(len(variances)), [len(family) for family in variances]),
        named.find(comparisons.triplets).astype(np.int32),
        comparisons.votes,
        np.concatenate(inertias),
    )


def solve(
    problem: ordinal.Problem,
    comparisons: Comparisons,
    n_components: int | None,
    n_classes: int,
    rng: np.random.Generator,
    earlier: ordinal.Posterior | None,
) -> tuple[ordinal.Posterior, HeldOut, int]:
    """Cross-validate, settle the dimension if it is None, and fit on everything."""
    rank = n_components or _MOST_RANK + 1
    if auto := rank > _MOST_RANK:
        rank = int(np.clip(n_classes - 1, *_AUTO_RANK))
    start_rank = rank if auto else rank + 2  # spare dimensions let folds in the manifold undo
    announce("Cross-validating")
    held_out = cross_validate(problem, comparisons, start_rank, rank, rng)
    rank = held_out.best_dimension() if auto else rank
    announce("Fitting to all the supervision")
    start = ordinal.first_fit(problem, start_rank, rng, earlier)
    return ordinal.refine(problem, start, _ROUNDS, rank), held_out, rank


def fold_points(
    problem: ordinal.Problem, bases: list[Basis], held_out: HeldOut, rank: int
) -> dict[int, Array]:
    """For each fold, its model's embedding of the named rows and the landmarks."""
    landmarks = problem.on([basis.values for basis in bases], problem.triplets[:0])
    return {
        fold: np.concatenate([own.embed(W[:, :rank]) for own in (problem, landmarks)])
        for fold, W in held_out.weights.items()
    }


def row_maps(
    problem: ordinal.Problem, bases: list[Basis], fit: ordinal.Posterior, n_components: int
) -> list[RowMap]:
    """Each data set's map into the embedding, which is centred."""
    W = padded(fit.weights, n_components)
    own = [W[functions].astype(np.float64) for _, functions in problem.blocks]
    centre = np.mean([weights[-1] for weights in own], axis=0)
    return [basis.map.mixed(weights, -centre) for basis, weights in zip(bases, own, strict=True)]
