"""From bases and comparisons to the weights of `ManifoldAligner`."""

import numpy as np

from maniport._layout import Layout
from maniport._progress import announce
from maniport._types import Matrix
from maniport.align._basis import Basis
from maniport.align._comparisons import Comparisons
from maniport.align._row_map import RowMap
from maniport.align._validation import HeldOut, cross_validate
from maniport.numerics import ordinal
from maniport.numerics.rows import fetch

#: Rounds of learning the prior, after which it hardly moves.
_ROUNDS = 6
#: The most dimensions that "auto" considers; many classes raise that, up to the second number.
_AUTO_RANK = (10, 32)
#: The prior's inertia under answers alone, and under pairs or labels alone. What those imply is
#: far from independent, and would make single functions look better founded than they are.
_INERTIA = (2.0, 150.0)


def pose(
    sets: list[Matrix], bases: list[Basis], layout: Layout, comparisons: Comparisons
) -> ordinal.Problem:
    """The problem over just the rows that some comparison names."""
    named, triplets = np.unique(comparisons.triplets, return_inverse=True)
    rows = np.split(named, np.searchsorted(named, layout.bounds[1:-1]))
    features = [
        basis.map(fetch("a data set", X, own - start)).astype(np.float32)
        for X, basis, own, start in zip(sets, bases, rows, layout.bounds[:-1], strict=True)
    ]
    variances = [family for basis in bases for family in basis.variances]
    return ordinal.Problem(
        features,
        [basis.moments for basis in bases],
        np.concatenate(variances),
        np.repeat(np.arange(len(variances)), [len(family) for family in variances]),
        triplets.reshape(-1, 3).astype(np.int32),
        comparisons.votes,
        float(np.exp(np.interp(comparisons.implied_share, (0, 1), np.log(_INERTIA)))),
    )


def solve(
    problem: ordinal.Problem,
    comparisons: Comparisons,
    n_components: int | str,
    n_classes: int,
    rng: np.random.Generator,
    earlier: ordinal.Posterior | None,
) -> tuple[ordinal.Posterior, HeldOut, int]:
    """Cross-validate, settle the dimension, and fit on everything."""
    auto = n_components == "auto"
    rank = int(np.clip(n_classes - 1, *_AUTO_RANK)) if auto else int(n_components)
    start_rank = rank if auto else rank + 2  # spare dimensions let folds in the manifold undo
    announce("Cross-validating")
    held_out = cross_validate(problem, comparisons, start_rank, rank, rng)
    rank = held_out.best_dimension() if auto else rank
    announce("Fitting to all the supervision")
    start = ordinal.first_fit(problem, start_rank, rng, earlier)
    return ordinal.refine(problem, start, _ROUNDS, rank), held_out, rank


def row_maps(
    problem: ordinal.Problem, bases: list[Basis], fit: ordinal.Posterior, n_components: int
) -> list[RowMap]:
    """Each data set's map into the embedding, which is centred."""
    W = np.pad(fit.weights, ((0, 0), (0, n_components - fit.weights.shape[1])))
    own = [W[functions].astype(np.float64) for _, functions in problem.blocks]
    centre = np.mean([weights[-1] for weights in own], axis=0)
    return [basis.map.mixed(weights, -centre) for basis, weights in zip(bases, own, strict=True)]
