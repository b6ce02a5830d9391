"""Four explanations of why a target differs, and what the source's learners predict under each.

- none: these are other rows of the same population.
- proportions: the classes' shares changed, so the prior is estimated anew (Saerens et al. 2002).
- features: units, gain, offset or style changed, so location and scale are matched.
- both: the same, on a source that is weighted to the estimated shares (Zhang et al. 2013).
"""

from dataclasses import dataclass

import numpy as np

from maniport._types import Array, Matrix
from maniport.adapt._learners import Ensemble
from maniport.adapt._matching import Match, Population
from maniport.adapt._self_training import neighbor_graph, smooth
from maniport.adapt._source import Source
from maniport.model.steps import Chain, Log, Softmax, Step
from maniport.numerics.calibration import estimate_prior
from maniport.numerics.discrepancy import shares
from maniport.numerics.rows import squared_norms

EXPLANATIONS = ("none", "proportions", "features", "both")
#: Rounds of matching the features and counting the classes, for "both", and the rows counted.
_ROUNDS, _COUNTED_ROWS = 3, 1000
#: The share of the source's proportions that any estimate keeps, so that no class is ruled out.
_KEPT = 0.07
#: Proportions that differ in less than this share of the rows are not worth a fit of their own.
_SAME = 0.05
#: Rows whose squared lengths are this many times the source's say little, as given, of classes.
_FAR = 10.0


@dataclass(frozen=True)
class Explanation:
    """One way to read a target.

    Attributes
    ----------
    match : Match
    class_prior : ndarray of shape (n_classes,)
        The class proportions that it assumes.
    reduced, proba : ndarray of shape (n_rows, n_axes) and (n_rows, n_classes)
        The target's matched rows in the shared axes, and what the learners make of them.
    """

    match: Match
    class_prior: Array
    reduced: Array
    proba: Array


@dataclass(frozen=True)
class Target:
    """A target's encoded rows of known classes, the first rows' neighbours, and explanations."""

    X: Matrix
    neighbors: Array
    explanations: dict[str, Explanation]


def explain(source: Source, ensemble: Ensemble, X: Matrix) -> Target:
    """Fit all four explanations to a target's encoded rows."""
    population, class_prior = Population.of(X, None, source.scaling), source.class_prior

    def read(match: Match, assumed: Array) -> Explanation:
        Z = source.standardising(match)(X)
        proba = reweighing(assumed, class_prior)(ensemble.step.run(Z))
        return Explanation(match, assumed, ensemble.reduced(Z), proba)

    none = read(source.as_given(population), class_prior)
    estimate = estimate_prior(none.proba, class_prior)
    proba = reweighing(estimate, class_prior)(none.proba)
    proportions = Explanation(none.match, estimate, none.reduced, proba)
    features = read(source.match(population, class_prior), class_prior)
    graph, neighbors = neighbor_graph(features.reduced[:_COUNTED_ROWS])

    # Start half-way: to match with too few classes is as self-confirming as with too many.
    credit = 0.5 / (1 + (_remoteness(source, none.match, X) / _FAR) ** 2)
    estimate = class_prior + credit * (estimate - class_prior)
    for _ in range(_ROUNDS):
        Z = source.standardising(source.match(population, estimate))(X[:_COUNTED_ROWS])
        predicted = smooth(graph, ensemble.step.run(Z), ensemble.homophily).argmax(axis=1)
        estimate = (1 - _KEPT) * shares(predicted, len(class_prior)) + _KEPT * class_prior
    is_same = np.abs(estimate - class_prior).sum() / 2 < _SAME
    both = features if is_same else read(source.match(population, estimate), estimate)
    found = none, proportions, features, both
    return Target(X, neighbors, dict(zip(EXPLANATIONS, found, strict=True)))


def reweighing(assumed: Array, class_prior: Array) -> Step:
    """From probabilities under the source's `class_prior` to those under the `assumed` one."""
    if np.array_equal(assumed, class_prior):
        return Chain([])
    return Chain([Log(1e-12, np.log(assumed / class_prior + _KEPT)), Softmax()])


def _remoteness(source: Source, match: Match, X: Matrix) -> float:
    """The median squared length of the standardised rows, beside the source's."""
    own, theirs = source.standardising(match)(X[:500]), source.training.X[:500]
    return float(np.median(squared_norms(own))) / max(float(np.mean(squared_norms(theirs))), 1e-9)
