"""The default's scaling, for the classifiers that take raw features too."""

from maniport._types import Seed
from maniport.adapt._domains import Domains
from maniport.adapt._evidence import weigh
from maniport.adapt._recipe import Recipe
from maniport.adapt._study import study
from maniport.model.routes import POOLED, ByDomain
from maniport.model.steps import Chain, Normalise
from maniport.numerics.scaling import SOFTENING


def default_scaling(domains: Domains, random_state: Seed) -> ByDomain:
    """Each domain's rows, standardised under its weightiest explanation and shorter than 1."""
    found = study(domains, None, Recipe(learners=("kernel", "logistic")), random_state)
    source = found.teacher.source
    matches = dict(source.matches)
    for d in domains.targets:
        candidates = found.candidates[d]
        matches[d] = candidates.explanation(int(weigh(candidates.signs, "auto").argmax())).match
    steps: ByDomain = {
        d: Chain([source.standardising(match), Normalise(SOFTENING)])
        for d, match in matches.items()
    }
    return steps | {POOLED: found.pooled(steps)}


def scaled(domains: Domains, scaling: ByDomain) -> Domains:
    return domains.with_rows({d: scaling[d](X) for d, X in domains.rows.items()})
