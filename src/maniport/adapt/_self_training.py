"""Rounds of training on the target's own soft labels."""

import numpy as np
from scipy.special import softmax

from maniport._chunks import map_threads, stack_chunks
from maniport._types import Array, Matrix
from maniport.adapt._kernel_ridge import KernelRidge
from maniport.numerics.graphs import diffuse, neighbor_matrix, normalise
from maniport.numerics.kernels import leave_one_out, whitener
from maniport.numerics.neighbors import nearest

#: Each round's soft labels are a softmax at this temperature, in deviations of the scores. Cooling
#: slowly lets whole clusters change class before the labels harden.
_TEMPERATURES = np.geomspace(1, 0.3, 12).tolist()
#: Few, so that links seldom cross from one class to another.
_N_NEIGHBORS = 6
#: How far scores spread over the target's graph, where neighbours always share a class.
_REACH = 0.95
#: From 0 to 1: how hard the soft labels are pulled to the expected class proportions.
_BALANCE = 0.6
#: The share of the first scores in every round, which keeps the labels from drifting.
_ANCHOR = 0.1
#: The share of the first scores that is the learners'. The rest is kernel ridge's, after rotating.
_LEARNERS_SHARE = 0.35
#: The source's weight in the rounds, and in the final model, beside the target's.
_SOURCE_WEIGHT, _FINAL_SOURCE_WEIGHT = 0.8, 0.2
#: However large the source, it weighs no more than this many rows.
_MOST_SOURCE_ROWS = 2000


def neighbor_graph(X: Array) -> tuple[Matrix, Array]:
    """A normalised graph in which mutual neighbours count nearly thrice, and the neighbours."""
    indices = nearest(X, X, min(_N_NEIGHBORS, len(X) // 10), skip_self=True)[1]
    links = neighbor_matrix(indices, np.full(indices.shape, 0.5, np.float32))
    return normalise((links + links.T).power(1.5)), indices


def smooth(graph: Matrix, scores: Array, homophily: float) -> Array:
    """Scores spread over the graph, as far as neighbours share a class."""
    return diffuse(graph, scores, _REACH * homophily)


def self_train(
    fit: KernelRidge,
    mixing: Array,
    target: Array,
    class_prior: Array,
    homophily: float,
    proba: Array,
) -> Array:
    """The weights of kernel ridge on the source and on soft labels for the `target`.

    `fit` is that of the source alone, and `mixing` takes its scores to logits. `proba` is what the
    learners make of the target. Each round scores every row without its own label, so that none
    confirms itself.
    """
    damping = min(1, _MOST_SOURCE_ROWS / fit.n_rows)
    gram, moment, ridge = damping * fit.gram, damping * fit.moment, damping * fit.ridge
    features, graph = fit.features(target), neighbor_graph(target)[0]
    first = features @ fit.weights
    target_gram = np.add(*map_threads(lambda X: X.T @ X, np.array_split(features, 2)))
    solver, final_solver = map_threads(
        lambda share: whitener(share * gram + target_gram, share * ridge),
        [1, _FINAL_SOURCE_WEIGHT],
    )
    # hat @ hat.T is the ridge's hat matrix, and hat @ pull the source's part of the scores.
    hat = stack_chunks(lambda rows: features[rows] @ solver, *features.shape)
    pull, without_own = _SOURCE_WEIGHT * (solver.T @ moment), leave_one_out(hat)

    own, others = _unit_spread(first @ mixing), _unit_spread(proba.astype(np.float32))
    scores = anchor = _unit_spread(own + _LEARNERS_SHARE * (others - own))
    for temperature in _TEMPERATURES:
        logits = _unit_spread(smooth(graph, scores, homophily)) / temperature
        wanted = balance(logits, class_prior) - fit.mean
        held_out = without_own(hat @ (pull + hat.T @ wanted), wanted) @ mixing
        scores = (1 - _ANCHOR) * _unit_spread(held_out) + _ANCHOR * anchor

    wanted = (1 - _ANCHOR) * wanted + _ANCHOR * wanted.std() * anchor
    return final_solver @ (final_solver.T @ (_FINAL_SOURCE_WEIGHT * moment + features.T @ wanted))


def balance(logits: Array, class_prior: Array) -> Array:
    """A softmax whose class totals are pulled to `class_prior`, by unbalanced Sinkhorn steps."""
    odds = softmax(logits, axis=1) + 1e-20
    wanted = (class_prior + 1e-4).astype(np.float32)
    boost = np.ones_like(wanted)
    # The proportions of a handful of rows are mostly chance.
    power = _BALANCE * len(odds) / (len(odds) + len(wanted))
    for _ in range(15):
        boost = (wanted * len(odds) / (1 / (odds @ boost) @ odds)) ** power
    return odds * boost / (odds @ boost)[:, None]


def _unit_spread(scores: Array) -> Array:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / max(centred.std(), np.float32(1e-12))
