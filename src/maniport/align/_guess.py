"""Pairs from the shapes of data sets that share nothing else."""

import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from maniport._chunks import map_threads, serial_blas, stack_chunks
from maniport._errors import InputError
from maniport._layout import Layout
from maniport._progress import announce
from maniport._settings import generator
from maniport._types import Array, Seed
from maniport.align._dataset import Dataset, prepare_all
from maniport.align._implied import triplets_from_pairs
from maniport.align._inputs import read_metrics, read_tables, space_of
from maniport.align._supervision import read_pairs, read_triplets
from maniport.metrics import triplet_margins
from maniport.numerics.graphs import strongest_tree
from maniport.numerics.gromov import Hints, search, settle
from maniport.numerics.matching import Plan
from maniport.numerics.rows import sample_indices
from maniport.numerics.shapes import Shape, as_cloud, as_manifolds

#: A shape is taken from this many rows, which yields more pairs than an aligner needs.
_MOST_ROWS, _FEWEST_ROWS = 2500, 10
#: This many given pairs, and as many triplets, are plenty to tell matches apart.
_MOST_HINTS = 300
#: A pair stands for this many comparisons, and is worth this many answers. An answer that a match
#: gets wrong counts this many nats against it.
_N_IMPLIED, _PAIR_WORTH, _SURPRISE = 20, 4.0, 2.0
#: Hints pull half as hard as they can once they are worth this many answers.
_HALF_PULL = 10.0
#: Geodesics follow noise too, so their misfit counts this many times. A factor of e in the misfit
#: is worth so many nats from hints.
_HANDICAP, _MISFIT_NATS = 2.0, 10.0
#: Below this agreement, the restarts have found different matches.
AGREED = 0.8


class GuessedPairs(dict[tuple[Hashable, Hashable], Array]):
    """A dict of pairs, as `find_pairs` gives.

    Attributes
    ----------
    agreement : float
        From 0 to 1: how alike the restarts that fit about equally well are, for the two data sets
        where they differ most. It is no more than about the share of the given pairs and triplets
        that the match bears out. A high one shows that the match is stable, not that it is true.
    """

    agreement: float = 1.0


def guess_pairs(
    datasets: Any,
    *,
    pairs: Any = None,
    triplets: Any = None,
    metric: Any = "auto",
    random_state: Seed = 0,
) -> GuessedPairs:
    """Pair the rows of data sets by their shapes alone, as SCOT does.

    It assumes that the data sets hold the same mix of rows. Shapes can match in several ways, as a
    ring does in any rotation, so it warns if its restarts disagree. A few real `pairs` or
    `triplets` then settle which is meant. The time hardly grows beyond a few thousand rows.

    Parameters
    ----------
    datasets : list or dict of array-like, sparse matrix or data frame
    pairs, triplets : optional
        What is known, as in `ManifoldAligner.fit`.
    metric : str, or a list or dict with one for each data set, default="auto"
        As in `ManifoldAligner`.
    random_state : int, Generator or None, default=0

    Returns
    -------
    dict
        The guessed and the given pairs, to give to an aligner as ``pairs``. Its attribute
        ``agreement``, from 0 to 1, says how alike the best restarts are.

    Examples
    --------
    >>> X = np.random.default_rng(0).exponential(size=(300, 2)) * [3, 1]
    >>> guessed = guess_pairs([X, X[::-1] @ [[0.6, 0.8, 0], [0, 0, 1]]])
    >>> first, second = guessed[0, 1].T
    >>> bool(np.corrcoef(X[first, 0], X[::-1][second, 0])[0, 1] > 0.9), guessed.agreement > 0.8
    (True, True)
    """
    tables, layout, columns = read_tables(datasets)
    if len(tables) < 2:
        raise InputError("guess_pairs needs at least two data sets.")
    metrics, rng = read_metrics(layout, metric), generator(random_state)
    given = np.unique(np.sort(read_pairs(layout, pairs), axis=1), axis=0)
    known = [
        own[sample_indices(len(own), _MOST_HINTS, rng)]
        for own in (given, read_triplets(layout, triplets))
    ]
    named = np.union1d(*known)
    with serial_blas():
        announce("Finding the shape of each data set")
        sets = prepare_all(tables, layout, columns, metrics, rng.spawn(len(tables)))
        jobs = [
            (data, named[layout.owners(named) == s] - layout.bounds[s])
            for s, data in enumerate(sets)
        ]
        rows, shapes = zip(*map_threads(lambda job: _shape(*job), jobs), strict=True)
        announce("Matching the shapes")
        found, agreements = [given], {}
        for a, b in _edges(layout, known):
            stacked = layout.bounds[a] + rows[a], layout.bounds[b] + rows[b]
            paired, answered = (_among(own, np.concatenate(stacked)) for own in known)
            hints = _hints(Layout.of(dict(enumerate(stacked))), paired, answered, rng)
            plan, agreements[a, b] = _match(shapes[a], shapes[b], hints, rng)
            first, second = plan.pairs()
            guessed = np.column_stack([stacked[0][first], stacked[1][second]])
            settled = given[(layout.owners(given) == (a, b)).all(axis=1)]
            found.append(guessed[~np.isin(guessed, settled).any(axis=1)])
    result = _by_datasets(layout, np.concatenate(found))
    (a, b), result.agreement = min(agreements.items(), key=lambda item: item[1])
    if result.agreement < AGREED:
        warnings.warn(
            f"The shapes of {layout.names[a]!r} and {layout.names[b]!r} match in several ways: the "
            f"restarts disagree{' with one another or with what you gave' * bool(len(named))} "
            f"(agreement {result.agreement:.2f}), so these pairs may be wrong. "
            "A few more real pairs or triplets can settle it.",
            stacklevel=2,
        )
    return result


def _shape(data: Dataset, named: Array) -> tuple[Array, list[Shape]]:
    """A sample of rows that includes the `named` ones, and its shapes, the cloud first."""
    rows = data.sampled[data.distinct[:_MOST_ROWS]]
    if len(rows) < _FEWEST_ROWS:
        raise InputError(
            f"datasets[{data.name!r}] has {len(rows)} different rows, and a shape needs at least "
            f"{_FEWEST_ROWS}. Give pairs, triplets or labels to the aligner instead."
        )
    rows = np.concatenate([rows, np.setdiff1d(named, rows)])
    space = space_of(data.name, data.take(rows), data.metric, rows, data.shape[0])
    squares = stack_chunks(space.own_distances, len(rows), len(rows)).astype(np.float32)
    return rows, [as_cloud(squares), *as_manifolds(squares)]


def _edges(layout: Layout, known: list[Array]) -> list[tuple[int, int]]:
    """A tree over the data sets, so that no guess contradicts another.

    It joins those that have hints, and the rest to the first.
    """
    hinted = np.ones((len(layout.names),) * 2)
    hinted[0] += 0.5
    for owners in map(layout.owners, known):
        for column in owners.T[1:]:
            np.add.at(hinted, tuple(np.sort([owners[:, 0], column], axis=0)), 1)
    return strongest_tree(hinted)


def _among(facts: Array, rows: Array) -> Array:
    """The facts that name only these `rows`, as positions among them."""
    order = np.argsort(rows)
    return order[np.searchsorted(rows, facts[np.isin(facts, rows).all(axis=1)], sorter=order)]


def _hints(layout: Layout, pairs: Array, triplets: Array, rng: np.random.Generator) -> Hints:
    """From pairs and triplets over the stacked rows of two samples."""
    implied = triplets_from_pairs(layout, pairs, _N_IMPLIED // 2, rng)[0]
    weights = np.repeat([1, _PAIR_WORTH / _N_IMPLIED], [len(triplets), len(implied)])
    triplets = np.concatenate([triplets, implied])
    across = np.ptp(layout.owners(triplets), axis=1) > 0
    triplets, weights = triplets[across], weights[across]

    def cross(A: Array, B: Array) -> Array:
        """An answer says that the anchor goes with the closer row, and against the farther one."""
        anchor, closer, farther = block_diag(A, B)[triplets.T]
        products = (anchor.T * weights) @ (closer - farther)
        M = (products + products.T)[: A.shape[1], A.shape[1] :]
        strength = weights.sum() / (weights.sum() + _HALF_PULL)
        return (strength * M / (np.linalg.norm(M) + 1e-30)).astype(A.dtype)

    def surprise(placed: Array, B: Array) -> float:
        return _SURPRISE * float(weights @ (triplet_margins(np.vstack([placed, B]), triplets) <= 0))

    return Hints(cross, surprise, _SURPRISE * float(weights.sum()) / 2)


def _match(
    a: list[Shape], b: list[Shape], hints: Hints, rng: np.random.Generator
) -> tuple[Plan, float]:
    """As clouds, unless the fit or the hints show them to be one manifold, bent in two ways.

    A match that goes against the hints gets no more agreement than it has with them.
    """
    found = [search(*both, hints, rng) for both in zip(a, b, strict=True)]
    misfits = np.array([max(1 - own[0].fit, 1e-3) for own in found])
    misfits[1:] *= _HANDICAP
    kind = np.argmin(_MISFIT_NATS * np.log(misfits) + [own[0].surprise for own in found])
    best, agreement = settle(a[kind], b[kind], hints, found[kind])
    # Of the hints, a random match gets half wrong. One slip is forgiven.
    with_hints = 1 - max(0, best.surprise - _SURPRISE) / max(2 * hints.by_chance, _SURPRISE)
    return best.plan, min(agreement, with_hints)


def _by_datasets(layout: Layout, pairs: Array) -> GuessedPairs:
    pairs = np.unique(pairs, axis=0)
    owners = layout.owners(pairs)
    local = pairs - layout.bounds[owners]
    return GuessedPairs(
        ((layout.names[a], layout.names[b]), local[(owners == (a, b)).all(axis=1)])
        for a, b in np.unique(owners, axis=0)
    )
