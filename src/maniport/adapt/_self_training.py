"""Rounds of training on the target's own soft labels."""

from itertools import repeat

import numpy as np
from scipy.special import softmax

from maniport._chunks import map_threads, stack_chunks
from maniport._types import Array, Matrix
from maniport.adapt._features import Shared
from maniport.adapt._kernel_ridge import KernelModel, SourceFit
from maniport.adapt._survey import Survey
from maniport.numerics.calibration import estimate_prior
from maniport.numerics.graphs import diffuse, neighbor_matrix, normalise
from maniport.numerics.kernels import leave_one_out, whitener
from maniport.numerics.neighbors import nearest

#: The soft labels have settled by then.
_ROUNDS = 8
#: Few, so that links seldom cross from one class to another.
_N_NEIGHBORS = 7
#: How far scores spread over the target's graph, at no and at full homophily.
_REACH = (0.3, 0.85)
#: Soft labels are a softmax at this temperature, in standard deviations of the scores.
_SOFTNESS = 0.3
#: The last ones are softer, so that the final probabilities still tell sure rows from doubtful.
_LAST_SOFTNESS = 0.7
#: From 0 to 1: how hard the soft labels are pulled to the expected class proportions.
_BALANCE = 0.7
#: Scores at unit spread have lost the prior, and would flood a rare class. Soft labels are sharper
#: than probabilities, so its logarithm counts this many times.
_PRIOR_WEIGHT = 2.0
#: The prior fades out as the target seems to go this share of the way to equal classes.
_EVENED = (0.03, 0.15)
#: The share of the first scores in every round, which keeps the labels from drifting.
_ANCHOR = 0.2
#: The source's weight in the rounds, and in the final model, beside the target's.
_SOURCE_WEIGHT = 0.7
_FINAL_SOURCE_WEIGHT = 0.2


def self_train(source: SourceFit, shared: Shared, found: Survey) -> KernelModel:
    """One model, fitted to the source and to the soft labels of the target's sample."""
    if not found.strength:
        return source.unadapted()
    target, prior = source.basis.in_chunks(shared.sample.target_rows()), source.prior
    first = target @ source.weights
    # However large the source, it may outweigh the target only as far as there is no shift.
    damping = min(1, 2000 / source.n_rows) ** found.strength
    gram, moment, ridge = damping * source.gram, damping * source.moment, damping * source.ridge
    target_gram = sum(map_threads(lambda X: X.T @ X, np.array_split(target, 2)))
    final = _FINAL_SOURCE_WEIGHT**found.strength
    solver, final_solver = map_threads(
        lambda share: whitener(share * gram + target_gram, share * ridge), [1, final]
    )
    hat = stack_chunks(lambda rows: target[rows] @ solver, *target.shape)
    pull = _SOURCE_WEIGHT * (solver.T @ moment)
    soft = _soft_labels(source, shared, found, first, hat, pull) - prior

    taught = (1 - _ANCHOR) * soft + _ANCHOR * soft.std() * _unit_spread(first)
    wanted = first + found.strength * (taught - first)
    weights = final_solver @ (final_solver.T @ (final * moment + target.T @ wanted))
    confidence = _confidence(source.decoder(first), source.decoder.temperature)
    return source.model(weights, _temperature_for(source.decoder(target @ weights), confidence))


def _soft_labels(
    source: SourceFit, shared: Shared, found: Survey, first: Array, hat: Array, pull: Array
) -> Array:
    """Soft labels for the target. Each row is scored without its own, so none confirms itself.

    ``hat @ hat.T`` is the ridge's hat matrix, and ``hat @ pull`` the source's part of the scores.
    """
    targets, prior, mixing = shared.sample.targets, source.prior, source.decoder.mixing
    trust = (1 - found.label_shift) * _as_skewed_as_the_source(source, first)
    bias = _PRIOR_WEIGHT * trust * np.log(prior / prior.max())
    ends = np.cumsum([len(X) for X in targets.values()])[:-1]
    graphs = [_graph(X) for X in targets.values()]
    reach = float(np.interp(shared.homophily, (0, 1), _REACH)) * found.strength

    def soften(scores: Array, softness: float) -> Array:
        smooth = map(diffuse, graphs, np.split(scores, ends), repeat(reach))
        logits = [_unit_spread(part) / softness + bias for part in smooth]
        return np.concatenate(list(map(_balance, logits, found.proportions.values())))

    anchor, without_own = _unit_spread(first @ mixing), leave_one_out(hat)
    soft = soften(anchor, _SOFTNESS)
    for softness in [_SOFTNESS] * (_ROUNDS - 1) + [_LAST_SOFTNESS]:
        wanted = soft - prior
        held_out = without_own(hat @ (pull + hat.T @ wanted), wanted) @ mixing
        soft = soften((1 - _ANCHOR) * _unit_spread(held_out) + _ANCHOR * anchor, softness)
    return soft


def _as_skewed_as_the_source(source: SourceFit, first: Array) -> float:
    """From 0 to 1: how far the source's rare classes seem to be rare in the target too."""
    prior, decoder = source.prior, source.decoder
    chances = softmax(decoder(first) / decoder.temperature, axis=1)
    surprise, seen = -np.log(prior), estimate_prior(chances, prior)
    evened = (seen - prior) @ surprise / max((1 / len(prior) - prior) @ surprise, 1e-6)
    return float(np.interp(evened, _EVENED, (1, 0)))


def _graph(X: Array) -> Matrix:
    """Neighbours, with mutual ones counting nearly three times as much."""
    indices = nearest(X, X, min(_N_NEIGHBORS, len(X) // 10), skip_self=True)[1]
    links = neighbor_matrix(indices, np.full(indices.shape, 0.5, np.float32))
    return normalise((links + links.T).power(1.5))


def _unit_spread(scores: Array) -> Array:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / max(centred.std(), np.float32(1e-12))


def _balance(logits: Array, proportions: Array) -> Array:
    """A softmax whose class totals are pulled to `proportions`, by unbalanced Sinkhorn steps."""
    odds = softmax(logits, axis=1) + 1e-20
    wanted = (proportions + 1e-4).astype(np.float32)
    boost = np.ones_like(wanted)
    # The proportions of a handful of rows are mostly chance.
    power = _BALANCE * len(odds) / (len(odds) + len(wanted))
    for _ in range(15):
        boost = (wanted * len(odds) / (1 / (odds @ boost) @ odds)) ** power
    return odds * boost / (odds @ boost)[:, None]


def _confidence(scores: Array, temperature: float) -> float:
    return float(softmax(scores / temperature, axis=1).max(axis=1).mean())


def _temperature_for(scores: Array, confidence: float) -> float:
    """The temperature that gives this mean confidence: self-training must not inflate it."""
    scores = scores[:: 1 + len(scores) // 500]
    candidates = np.geomspace(4, 0.02, 24)
    reached = [_confidence(scores, T) for T in candidates]
    return float(np.exp(np.interp(confidence, reached, np.log(candidates))))
