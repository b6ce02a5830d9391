"""Rows of a class that the source lacks."""

import numpy as np

from maniport._types import Array, Matrix
from maniport.adapt._learners import Ensemble
from maniport.adapt._matching import Population
from maniport.adapt._self_training import neighbor_graph
from maniport.adapt._source import Source
from maniport.model.steps import Chain, Join, Linear, Log, Max, Smooth, Softmax, Step
from maniport.numerics.discrepancy import shares
from maniport.numerics.neighbors import nearest

#: What each sign adds to the log odds of being new: kernel ridge's best score for a row as given
#: and once matched, its distance to the source, the excess of the class that it is taken for, and
#: the lack of some class that the odd rows may be. Then the log odds without any sign.
_AS_GIVEN, _MATCHED, _DISTANCE, _EXCESS, _VACANCY, _BASE = -8.2, -4.5, 0.27, 2.6, -3.0, -2.8
#: A row takes its novelty from its neighbours among this many target rows, and from itself.
_N_POINTS = 2000


def fit_novelty(
    source: Source, ensemble: Ensemble, X: Matrix, *, shifted: bool = True
) -> tuple[Step, Array]:
    """From a target's encoded rows to the probabilities of a known class and of a new one.

    The learners that never saw the target judge it, as self-training would hide a new class. Each
    sign is measured from the target's most familiar quartile, so a shift of all its rows does not
    count; or, unless `shifted`, from the source's. The novelty of the rows of `X` comes too.
    """
    X, later = X[:_N_POINTS], X[_N_POINTS:]
    kernel, class_prior = ensemble.kernel, source.class_prior
    population = Population.of(X, None, source.scaling)
    given = source.standardising(source.as_given(population))
    matched = source.standardising(source.match(population, class_prior))
    to_kernel, decode = kernel.step(kernel.weights).steps
    best_score, closeness = Chain([decode, Max()]), Chain([Max(), Log(1e-30, np.zeros(1))])
    once_matched = Join([Chain([to_kernel, Join([best_score, closeness])]), Chain([])])
    measure = Join(
        [
            Chain([given, ensemble.reduce, to_kernel, best_score]),
            Chain([matched, ensemble.reduce, once_matched]),
        ]
    )
    measured = measure.run(X)
    signs, reduced = np.split(measured.astype(np.float32), [3], axis=1)
    neighbors = neighbor_graph(reduced)[1]

    def smoothed(values: Array) -> Array:
        return (values + values[neighbors].sum(axis=1)) / (1 + neighbors.shape[1])

    own_scores = kernel.held_out.max(axis=1)
    own_closeness = -nearest(ensemble.rows[:1000], kernel.centres, 2)[0][:, -1] / 2
    usual = (
        np.quantile(own_scores, 0.1),
        np.quantile(own_scores, 0.75),
        np.quantile(own_closeness, 0.75),
    )
    origin = np.minimum(np.quantile(smoothed(signs), 0.75, axis=0) if shifted else np.inf, usual)
    slopes = np.array([_AS_GIVEN, _MATCHED, -_DISTANCE / (own_closeness.std() + 0.01)])

    predicted = ensemble.step.run(matched(X)).argmax(axis=1)
    excess = np.log((shares(predicted, len(class_prior)) + 0.02) / (class_prior + 0.02))
    own = (signs - origin) @ slopes + _BASE
    log_odds = own + _EXCESS * np.clip(excess[predicted], -0.5, 0.5)
    vacancy = shifted * _VACANCY * _vacancy(smoothed(log_odds) > 0, predicted, class_prior)

    weights = np.zeros((measured.shape[1], 1 + reduced.shape[1]), np.float32)
    weights[:3, 0], weights[3:, 1:] = slopes, np.eye(reduced.shape[1])
    intercept = np.r_[_BASE + vacancy - origin @ slopes, np.zeros(reduced.shape[1])]
    ends = neighbors[:, [0, -1]].T if neighbors.size else np.zeros((2, len(reduced)), np.intp)
    first, last = np.sum((reduced - reduced[ends]) ** 2, axis=2) + 1e-4
    radius, reach = 1.5 * float(np.quantile(last, 0.9)), 2 * float(np.median(first))
    among = Smooth(reduced, log_odds + vacancy, 1 + neighbors.shape[1], radius, reach)
    finish = Chain([Linear(weights, intercept), among, Linear.of(np.eye(2)[1:]), Softmax()])
    step = Chain([measure, finish])
    found = [finish.run(measured), *([step.run(later)] if later.shape[0] else [])]
    return step, np.concatenate(found)[:, 1]


def _vacancy(odd: Array, predicted: Array, class_prior: Array) -> float:
    """From 0 to 1: how many of the `odd` rows may be a known class that has moved."""
    counts = np.bincount(predicted[~odd], minlength=len(class_prior))
    lacking = np.maximum(class_prior - 2 * counts / max(counts.sum(), 1), 0).sum()
    return min(1.0, lacking / (odd.mean() + 0.02))
