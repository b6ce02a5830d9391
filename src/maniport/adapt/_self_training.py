"""Kernel ridge from the source, then rounds of training on the target's own soft labels."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from maniport._arrays import beside
from maniport._chunks import map_threads, stack_chunks
from maniport._types import Array, Matrix
from maniport.adapt._domains import Domains
from maniport.adapt._features import Shared
from maniport.adapt._scaling import shares
from maniport.adapt._survey import Survey
from maniport.numerics.graphs import diffuse, neighbor_matrix, normalise
from maniport.numerics.kernels import fit_temperature, gaussian, whitener
from maniport.numerics.neighbors import nearest
from maniport.numerics.rows import sample_indices

#: The fewest kernel centres, and the most that a large source gets: one for every ten rows.
_N_CENTRES = (800, 1600)
#: The ridge for 500 source rows. It grows with the square root of their number.
_RIDGE = 0.3
_ROUNDS = 8
_N_NEIGHBORS = 7
#: How far scores spread over the target's graph, at no and at full homophily.
_REACH = (0.3, 0.85)
#: Soft labels are a softmax at this temperature, in standard deviations of the scores.
_SOFTNESS = 0.3
#: The last ones are softer, so that the final probabilities still tell sure rows from doubtful.
_LAST_SOFTNESS = 0.7
#: From 0 to 1: how hard the soft labels are pulled to the expected class proportions.
_BALANCE = 0.7
#: The share of the first scores in every round, which keeps the labels from drifting.
_ANCHOR = 0.2
#: The source's weight in the rounds, and in the final model, beside the target's.
_SOURCE_WEIGHT = 0.7
_FINAL_SOURCE_WEIGHT = 0.2


@dataclass(frozen=True)
class KernelModel:
    """Class logits, ``gaussian(features, centres) @ coefficients + intercept``."""

    centres: Array
    coefficients: Array
    intercept: Array

    def __call__(self, features: Array) -> Array:
        kernel = gaussian(features, beside(features, self.centres))
        return kernel @ beside(features, self.coefficients) + beside(features, self.intercept)


@dataclass(frozen=True)
class _Basis:
    """Nystrom features: their dot products approximate the kernel."""

    centres: Array
    whitening: Array

    def __call__(self, features: Array) -> Array:
        return gaussian(features.astype(np.float32, copy=False), self.centres) @ self.whitening

    def in_chunks(self, features: Array) -> Array:
        return stack_chunks(lambda rows: self(features[rows]), len(features), len(self.centres))

    def model(self, weights: Array, prior: Array, temperature: float) -> KernelModel:
        coefficients = self.whitening @ weights / temperature
        return KernelModel(self.centres, coefficients, prior / temperature)


def fit_models(
    domains: Domains, shared: Shared, found: Survey, rng: np.random.Generator
) -> tuple[KernelModel, KernelModel]:
    """The model of the source alone, and the one that has also learnt from the target's sample."""
    sample = shared.sample
    prior = shares(domains.source_labels(), len(domains.classes)).astype(np.float32)
    basis = _choose_basis(sample, len(domains.source_labels()), rng)
    gram, moment, n_source = _source_equations(domains, shared, basis, prior)
    ridge = _RIDGE * (n_source / 500) ** 0.5
    solver = whitener(gram, ridge)
    weights = solver @ (solver.T @ moment)
    temperature = _source_temperature(sample, basis, solver, weights, prior, rng)

    plain = basis.model(weights, prior, temperature)
    if found.strength > 0:
        target = basis.in_chunks(sample.target_rows())
        first = target @ weights
        # However large the source, it may outweigh the target only as far as there is no shift.
        damping = min(1, 2000 / n_source) ** found.strength
        gram, moment, ridge = damping * gram, damping * moment, damping * ridge
        target_gram = sum(map_threads(lambda X: X.T @ X, np.array_split(target, 2)))
        final = _FINAL_SOURCE_WEIGHT**found.strength
        solver, final_solver = map_threads(
            lambda share: whitener(share * gram + target_gram, share * ridge), [1, final]
        )
        hat = stack_chunks(lambda rows: target[rows] @ solver, *target.shape)
        pull = _SOURCE_WEIGHT * (solver.T @ moment)
        soft = _self_train(shared, found, first, hat, pull, prior) - prior
        taught = (1 - _ANCHOR) * soft + _ANCHOR * soft.std() * _unit_spread(first)
        wanted = first + found.strength * (taught - first)
        weights = final_solver @ (final_solver.T @ (final * moment + target.T @ wanted))
        confidence = _confidence(first + prior, temperature)
        temperature = _temperature_for(target @ weights + prior, confidence)
    return plain, basis.model(weights, prior, temperature)


def _choose_basis(sample: Domains, n_source: int, rng: np.random.Generator) -> _Basis:
    rows = np.concatenate([*sample.sources.values(), *sample.targets.values()])
    wanted = int(np.clip(n_source // 10, *_N_CENTRES))
    picked = sample_indices(len(rows), min(max(wanted, 4 * len(sample.classes)), 2048), rng)
    firsts = np.unique(sample.source_labels(), return_index=True)[1]  # no class without a centre
    centres = rows[np.union1d(picked, firsts)]
    return _Basis(centres, whitener(gaussian(centres, centres), 1e-3 + 1e-6 * len(centres)))


def _source_equations(
    domains: Domains, shared: Shared, basis: _Basis, prior: Array
) -> tuple[Array, Array, int]:
    """The normal equations of ridge regression on the labels, and the number of rows in them."""
    sizes = {d: len(y) for d, y in domains.labels.items()}
    halves = [(d, rows) for d in sizes for rows in np.array_split(np.arange(sizes[d]), 2)]
    # The ridge grows with the source, and must not smother a rare class.
    emphasis = np.sqrt(np.clip(0.005 / prior, 1, max(1, sum(sizes.values()) / 500)))[:, None]

    def add_up(half: tuple[int, Array]) -> Array:
        d, rows = half
        X, y, mapped = domains.sources[d], domains.labels[d], shared.sample.sources[d]
        total = np.zeros((len(basis.centres), len(basis.centres) + len(prior)))
        for chunk in np.array_split(rows, 1 + len(rows) // 2048):
            features = basis(mapped[chunk] if len(mapped) == len(y) else shared.map(X[chunk], d))
            wanted = (y[chunk, None] == np.arange(len(prior))) - prior
            features *= emphasis[y[chunk]]
            wanted *= emphasis[y[chunk]]
            total[:, : len(total)] += features.T @ features
            total[:, len(total) :] += features.T @ wanted
        # A small source, such as a few labelled target rows, is not to be drowned.
        return total * min(10, (max(sizes.values()) / sizes[d]) ** 0.5)

    total = np.sum(map_threads(add_up, halves), axis=0).astype(np.float32)
    return total[:, : len(total)], total[:, len(total) :], sum(sizes.values())


def _source_temperature(
    sample: Domains,
    basis: _Basis,
    solver: Array,
    weights: Array,
    prior: Array,
    rng: np.random.Generator,
) -> float:
    """Calibrate the source model on its leave-one-out scores."""
    y = sample.source_labels()
    rows = sample_indices(len(y), 400, rng)
    features, wanted = basis(sample.source_rows()[rows]), np.eye(len(prior))[y[rows]] - prior
    hat = features @ solver
    leverage = np.minimum(np.vecdot(hat, hat), 0.99)[:, None]
    held_out = (features @ weights - leverage * wanted) / (1 - leverage)
    return fit_temperature(held_out + prior, y[rows])


def _self_train(
    shared: Shared, found: Survey, first: Array, hat: Array, pull: Array, prior: Array
) -> Array:
    """Soft labels for the target. Each row is scored without its own, so none confirms itself.

    ``hat @ hat.T`` is the ridge's hat matrix, and ``hat @ pull`` the source's part of the scores.
    """
    targets = shared.sample.targets
    ends = np.cumsum([len(X) for X in targets.values()])[:-1]
    graphs = [_graph(X) for X in targets.values()]
    reach = float(np.interp(shared.homophily, (0, 1), _REACH)) * found.strength

    def soften(scores: Array, softness: float) -> Array:
        parts = zip(targets, graphs, np.split(scores, ends), strict=True)
        return np.concatenate(
            [
                _balance(diffuse(g, part, reach), found.proportions[d], softness)
                for d, g, part in parts
            ]
        )

    leverage = np.minimum(np.vecdot(hat, hat), 0.99)[:, None]
    anchor = _unit_spread(first)
    soft = soften(anchor, _SOFTNESS)
    for softness in [_SOFTNESS] * (_ROUNDS - 1) + [_LAST_SOFTNESS]:
        wanted = soft - prior
        held_out = (hat @ (pull + hat.T @ wanted) - leverage * wanted) / (1 - leverage)
        soft = soften((1 - _ANCHOR) * _unit_spread(held_out) + _ANCHOR * anchor, softness)
    return soft


def _graph(X: Array) -> Matrix:
    """Neighbours, with mutual ones counting nearly three times as much."""
    indices = nearest(X, X, min(_N_NEIGHBORS, len(X) // 10), skip_self=True)[1]
    links = neighbor_matrix(indices, np.full(indices.shape, 0.5, np.float32))
    return normalise((links + links.T).power(1.5))


def _unit_spread(scores: Array) -> Array:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / max(centred.std(), np.float32(1e-12))


def _balance(scores: Array, proportions: Array, softness: float) -> Array:
    """A softmax whose class totals are pulled to `proportions`, by unbalanced Sinkhorn steps."""
    odds = softmax(_unit_spread(scores) / softness, axis=1) + 1e-20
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
