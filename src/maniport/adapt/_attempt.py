"""One run of adapting, and the choice between two that expect different class proportions."""

from dataclasses import dataclass

import numpy as np

from maniport._progress import announce
from maniport._types import Array
from maniport.adapt._domains import Domains
from maniport.adapt._features import Shared, fit_features
from maniport.adapt._kernel_ridge import KernelModel, SourceFit, fit_source
from maniport.adapt._scaling import fit_scaling
from maniport.adapt._self_training import self_train
from maniport.adapt._survey import Survey
from maniport.numerics.discrepancy import disagreement
from maniport.numerics.neighbors import nearest
from maniport.numerics.rows import map_rows

#: Neighbours can judge predictions only where they share a class this often in the source.
_HOMOPHILY = 0.7
#: The rival must bring the disagreement between neighbours down to this share. Below the second
#: number, no cluster has been split.
_CLEANER, _CLEAN = 0.8, 0.03
#: The fewest and the most neighbours that judge a row. Few rows for each class allow few.
_N_NEIGHBORS = (3, 20)


@dataclass(frozen=True)
class Attempt:
    """The outcome of each step, and the classes that it predicts for the target's sample."""

    found: Survey
    shared: Shared
    source: SourceFit
    model: KernelModel
    predicted: Array


def attempt(domains: Domains, sample: Domains, found: Survey, rng: np.random.Generator) -> Attempt:
    """Adapt as the survey calls for."""
    announce("Laying the source on the target")
    shared = fit_features(sample, fit_scaling(sample, found), found, rng)
    announce("Training")
    source = fit_source(domains, shared, rng)
    model = self_train(source, shared, found)
    scores = map_rows(model, shared.sample.target_rows(), len(model.centres))
    return Attempt(found, shared, source, model, scores.argmax(axis=1))


def reconsider(
    first: Attempt, domains: Domains, sample: Domains, rng: np.random.Generator
) -> Attempt:
    """Try the rival proportions, and keep them if their classes follow the target's clusters.

    To expect a class that the target lacks is to cut other classes' clusters in pieces.
    """
    rival, target = first.found.rival, first.shared.sample.target_rows()
    k = min(len(target) // (3 * len(sample.classes)), _N_NEIGHBORS[1])
    can_judge = first.shared.homophily >= _HOMOPHILY and k >= _N_NEIGHBORS[0]
    if not (rival and first.found.strength and can_judge):
        return first
    neighbors = nearest(target, target, k, skip_self=True)[1]
    if (before := disagreement(first.predicted, neighbors)) < _CLEAN:
        return first
    second = attempt(domains, sample, rival, rng)
    return second if disagreement(second.predicted, neighbors) < _CLEANER * before else first
