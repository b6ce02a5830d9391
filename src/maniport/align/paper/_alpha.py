"""Choosing SDMA's alpha by cross-validation."""

from dataclasses import replace

import numpy as np

from maniport._chunks import map_threads
from maniport._types import Array
from maniport.metrics import triplet_margins
from maniport.numerics.sdp import Problem, principal_components, solve

#: Values of alpha to try, in units of a data set's rows for each triplet.
_ALPHAS = 3.0 ** np.arange(1, -10, -1)
#: Choosing alpha needs only rough solutions.
_SEARCH_TOL, _SEARCH_STEPS = 3e-2, 400


def choose_alpha(
    problem: Problem, n_components: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The alpha whose embedding best predicts held-out triplets, and the share that it predicts."""
    n_triplets, n_sets = len(problem.triplets), len(problem.bounds) - 1
    unit = problem.bounds[-1] / n_sets / max(n_triplets, 1)
    if n_triplets < 20:
        return float(0.03 * unit), np.nan
    folds = rng.permutation(n_triplets) % 5

    def path(job: tuple[int, np.random.Generator]) -> Array:
        fold, own_rng = job
        kept, held_out = problem.triplets[folds != fold], problem.triplets[folds == fold]
        scores, solution = np.zeros(len(_ALPHAS)), None
        for step, alpha in enumerate(_ALPHAS * unit / 0.8):
            smaller = replace(problem, triplets=kept, alpha=alpha)
            solution = solve(smaller, _SEARCH_TOL, _SEARCH_STEPS, own_rng, solution)
            margins = triplet_margins(principal_components(solution.factor, n_components), held_out)
            # A soft count is less noisy than a hard one.
            scores[step] = np.tanh(margins / (0.1 * np.abs(margins).mean() + 1e-300)).mean()
            if scores[step] < scores.max() - max(0.08, 2 / np.sqrt(len(held_out))):
                scores[step:] = scores[step]
                break
        return scores

    n_folds = 2 if n_triplets >= 1000 else 4
    scores = np.mean(map_threads(path, list(enumerate(rng.spawn(n_folds)))), axis=0)
    return float(_ALPHAS[scores.argmax()] * unit), float(scores.max() + 1) / 2
