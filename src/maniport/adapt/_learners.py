"""A few learners, weighed by cross-validation on the source."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from maniport._chunks import map_threads
from maniport._types import Array, Matrix
from maniport.adapt._features import fit_reduction, measure_homophily
from maniport.adapt._forest import fit_forest
from maniport.adapt._kernel_ridge import KernelRidge, fit_kernel_ridge, n_centres
from maniport.adapt._linear import fit_discriminant, fit_logistic
from maniport.adapt._sampling import SAMPLE_ROWS
from maniport.adapt._source import Source
from maniport.adapt._training import Learner, Training, calibrated
from maniport.model.steps import Chain, Mix, Step
from maniport.numerics.calibration import brier
from maniport.numerics.discrepancy import shares

#: Each learner's log odds before cross-validation. The last two suffer more from a shift.
_LOG_ODDS = {"kernel": 0.0, "logistic": 0.0, "discriminant": -1.0, "forest": -1.0}
#: A learner's weight falls by a factor of e for this much more Brier score. Learners that are
#: nearly as good as each other on the source fail on different rows under a shift.
_TOLERANCE = 0.03
#: A part of a mixture with less than this share of the largest weight is not worth its time.
_NEGLIGIBLE = 0.2
#: The most source rows that are laid on a target, or that LDA learns from.
_LAID_ROWS = 20_000


@dataclass(frozen=True)
class Ensemble:
    """What is learnt from the source alone, in axes that suit the targets too.

    Attributes
    ----------
    learners, weights : dict
        All that were tried, and the weights of those that count.
    reduce : Step
        From standardised rows to the shared axes.
    kernel : KernelRidge
        On a sample in those axes, whether it counts or not.
    rows : ndarray
        The source's first rows in those axes.
    homophily : float
        How often neighbours among them share a class: 0 at chance, 1 if always.
    """

    learners: dict[str, Learner]
    weights: dict[str, float]
    reduce: Step
    kernel: KernelRidge
    rows: Array
    homophily: float

    def reduced(self, Z: Matrix) -> Array:
        return self.reduce.run(Z).astype(np.float32, copy=False)

    def familiarity(self, reduced: Array) -> Array:
        """Kernel ridge's best score: near 1 amid one class of the source, and low far from all."""
        return self.kernel.step(self.kernel.weights)(reduced).max(axis=1)

    @property
    def step(self) -> Step:
        return Mix([self.learners[name].step for name in self.weights], [*self.weights.values()])

    @property
    def held_out(self) -> Array:
        parts = [weight * self.learners[name].held_out for name, weight in self.weights.items()]
        return np.sum(parts, axis=0)


def fit_learners(source: Source, names: tuple[str, ...], rng: np.random.Generator) -> Ensemble:
    """Weigh the learners on a sample, and refit those that count to all rows."""
    training, sample = source.training, source.training.first(SAMPLE_ROWS)
    share = max(SAMPLE_ROWS // max(len(source.sample.targets), 1), 200)
    targets = [source.matched(X[:share]) for X in source.sample.targets.values()]
    reduce = fit_reduction([sample.X, *targets], source.scaling.gamma)
    kernels: list[KernelRidge] = []

    def fit_kernel(own: Training) -> Learner:
        rows = reduce.run(own.X).astype(np.float32, copy=False)
        kernels.append(fit := classify_by_kernel(rows, own, rows))
        return calibrated(Chain([reduce, fit.step(fit.weights)]), fit.held_out, own)

    fitters: dict[str, Callable[[Training], Learner | None]] = {
        "kernel": fit_kernel,
        "logistic": fit_logistic,
        "discriminant": lambda own: fit_discriminant(own.first(_LAID_ROWS)),
        "forest": lambda own: fit_forest(own, rng),
    }
    wanted = list(dict.fromkeys(["kernel", *names]))
    fitted = zip(wanted, map_threads(lambda name: fitters[name](sample), wanted), strict=True)
    learners = {name: one for name, one in fitted if one}
    weights = _weigh({name: learners[name] for name in names if name in learners}, training.y)
    if sample is not training:
        learners |= {name: fitters[name](training) or learners[name] for name in weights}
        weights = _weigh({name: learners[name] for name in weights}, training.y)
    rows = reduce.run(training.first(_LAID_ROWS).X).astype(np.float32)
    n = min(len(rows), training.n_held_out)
    homophily = measure_homophily(rows[:n], training.y[:n])
    return Ensemble(learners, weights, reduce, kernels[0], rows, homophily)


def classify_by_kernel(rows: Array, training: Training, candidates: Array) -> KernelRidge:
    """Kernel ridge on the indicators of the classes, centred on the first `candidates`."""
    class_prior = shares(training.y, training.n_classes)
    # The ridge grows with the source, and must not smother a rare class.
    emphasis = np.clip(0.005 / class_prior, 1, max(1, len(rows) / 500))[training.y]
    centres = candidates[: n_centres(len(rows), training.n_classes)].copy()
    weights = emphasis * training.sample_weight
    return fit_kernel_ridge(
        rows, training.indicators, class_prior, weights, centres, training.n_held_out
    )


def _weigh(learners: dict[str, Learner], y: Array) -> dict[str, float]:
    losses = [brier(one.held_out, y[: len(one.held_out)]).mean() for one in learners.values()]
    weights = without_negligible(
        softmax([_LOG_ODDS[name] for name in learners] - np.array(losses) / _TOLERANCE)
    )
    return {name: float(w) for name, w in zip(learners, weights, strict=True) if w}


def without_negligible(weights: Array) -> Array:
    """Weights with sum 1, of which the small ones have become 0. No weight jumps."""
    kept = np.clip(3 * (weights - _NEGLIGIBLE * weights.max()), 0, weights)
    return kept / kept.sum()
