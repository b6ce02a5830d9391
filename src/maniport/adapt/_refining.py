"""Go further than location and scale: rotate, add geodesic features, and self-train."""

from dataclasses import dataclass

import numpy as np

from maniport.adapt._explanations import Explanation
from maniport.adapt._features import fit_geodesic, fit_rotation
from maniport.adapt._learners import Ensemble, classify_by_kernel
from maniport.adapt._recipe import Recipe
from maniport.adapt._self_training import self_train
from maniport.adapt._source import Source
from maniport.model.steps import Chain, Linear, Softmax, Step
from maniport.numerics.calibration import fit_calibration


@dataclass(frozen=True)
class Refined:
    """Steps from reduced target rows: to the main source's axes, and to class probabilities."""

    rotate: Step
    classify: Step


def refine(
    source: Source,
    ensemble: Ensemble,
    explanation: Explanation,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Refined:
    """Kernel ridge on the source's first rows, laid on the target, and on the target itself."""
    rows, target = ensemble.rows.copy(), explanation.reduced
    training, owners = source.training.first(len(rows)), source.owners[: len(rows)]
    class_prior, homophily = explanation.class_prior, ensemble.homophily
    back = np.eye(rows.shape[1], dtype=np.float32)
    for d in np.unique(owners) if recipe.rotate else ():
        own = owners == d
        rotation = fit_rotation(rows[own], training.y[own], target, class_prior, homophily, rng)
        rows[own] = rows[own] @ rotation
        back = rotation.T if d == source.sample.main_source else back

    geodesic = fit_geodesic(rows, target) if recipe.geodesic else Chain([])
    rows, target = geodesic(rows), geodesic(target)
    turns = np.concatenate([np.arange(len(X)) / len(X) for X in (rows, target)])
    fit = classify_by_kernel(rows, training, np.r_[rows, target][np.argsort(turns, kind="stable")])
    logits = Linear(*fit_calibration(fit.held_out, training.y[: len(fit.held_out)]))
    weights = fit.weights
    if recipe.self_train:
        mixing, reach = logits.weights.astype(np.float32), homophily * recipe.smooth
        weights = self_train(fit, mixing, target, class_prior, reach, explanation.proba)
    return Refined(Linear.of(back), Chain([geodesic, fit.step(weights), logits, Softmax()]))
