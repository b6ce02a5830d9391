"""All that the explanations share: the sources on one scale, and the learners fitted to them."""

from dataclasses import dataclass

import numpy as np

from maniport._types import Array, Matrix
from maniport.adapt._domains import Domains
from maniport.adapt._matching import Match, Population, fit_match
from maniport.adapt._sampling import SAMPLE_ROWS
from maniport.adapt._scaling import Scaling, fit_scaling
from maniport.adapt._training import Training
from maniport.model.steps import Chain, OneHot, Step
from maniport.numerics.discrepancy import shares
from maniport.numerics.moments import count_blanks, tame_rows
from maniport.numerics.rows import stack_rows


@dataclass(frozen=True)
class Source:
    """The labelled domains, matched to the main one.

    Attributes
    ----------
    encode : Step
        From categories' codes to indicators. All else here takes rows after it.
    sample : Domains
        Each domain's encoded rows, without the wild ones.
    scaling : Scaling
    matches : dict
        For each source.
    population : Population
        Of all the sources, once matched.
    training : Training
    owners : ndarray
        The domain of each row of `training`.
    """

    encode: Step
    sample: Domains
    scaling: Scaling
    matches: dict[int, Match]
    population: Population
    training: Training
    owners: Array

    @property
    def class_prior(self) -> Array:
        return shares(self.training.y, self.training.n_classes)

    def standardising(self, match: Match) -> Step:
        return match.standardising(self.scaling)

    def match(self, target: Population, class_prior: Array) -> Match:
        """Lay a target that has these class proportions on the source."""
        return fit_match(target, self.population, self.scaling, class_prior)

    def matched(self, X: Matrix) -> Matrix:
        """A target's rows, standardised as if it had the source's class proportions."""
        match = self.match(Population.of(X, None, self.scaling), self.class_prior)
        return self.standardising(match)(X)

    def as_given(self, target: Population) -> Match:
        """Take a target's rows for those of the source whose mean is nearest."""

        def distance(match: Match) -> float:
            mean = target.means[0] * match.factors + match.offsets
            return float(np.abs(mean - self.scaling.mean) @ self.scaling.gain)

        return min(self.matches.values(), key=distance)


def prepare_source(drawn: Domains, *, roots: bool) -> Source:
    """Encode and scale the `drawn` rows, and match the other sources to the main one."""
    n_levels = drawn.columns.n_levels
    encode = OneHot(n_levels) if (n_levels >= 0).any() else Chain([])
    presence = _presence(drawn.target_rows()[:SAMPLE_ROWS], n_levels) if drawn.targets else 1.0
    sample = drawn.with_rows({d: encode(X) for d, X in drawn.rows.items()})
    sample = sample.selected({d: _tame(X, sample.labels.get(d)) for d, X in sample.rows.items()})
    main, n_classes = sample.main_source, len(sample.classes)
    first = sample.selected(dict.fromkeys(sample.rows, slice(max(SAMPLE_ROWS, n_classes))))
    others = [X for d, X in first.rows.items() if d != main]
    scaling = fit_scaling(first.sources[main], first.labels[main], others, presence, roots=roots)

    populations = {d: Population.of(X, first.labels[d], scaling) for d, X in first.sources.items()}
    population, matches = populations.pop(main), {main: Match.identity(scaling)}
    for d, own in populations.items():
        counts = (np.bincount(p.labels, p.counts, n_classes) for p in (own, population))
        shared = np.minimum(*counts)
        matches[d] = matches[main]
        if shared.any():
            matches[d] = fit_match(own, population, scaling, shared, labelled=True)
        population = population.joined(own, matches[d])
    return Source(encode, sample, scaling, matches, population, *_pooled(sample, scaling, matches))


def _presence(X: Matrix, n_levels: Array) -> Array:
    """For each encoded column, the share of these rows in which it is not blank."""
    presence, coded = 1 - count_blanks(X) / X.shape[0], n_levels >= 0
    return np.r_[presence[~coded], np.repeat(presence[coded], n_levels[coded])]


def _tame(X: Matrix, y: Array | None) -> Array | slice:
    """The rows without wild cells, and the first of each class if it has no other."""
    tame = tame_rows(X)
    if y is not None:
        classes, firsts = np.unique(y, return_index=True)
        tame[firsts[~np.isin(classes, y[tame])]] = True
    return slice(None) if tame.all() else np.flatnonzero(tame)


def _pooled(sample: Domains, scaling: Scaling, matches: dict[int, Match]) -> tuple[Training, Array]:
    """All sources' standardised rows, dealt out so that the first few are a fair sample."""
    X = stack_rows([matches[d].standardising(scaling)(X) for d, X in sample.sources.items()])
    sizes, y = np.array([len(own) for own in sample.labels.values()]), sample.source_labels()
    owners = np.repeat(list(sample.labels), sizes)
    # A small source, such as a few labelled target rows, is not to be drowned.
    emphasis = np.minimum(np.sqrt(sizes.max() / sizes), 10)
    weights = np.repeat(emphasis, sizes)
    if len(sizes) > 1:
        turns = np.concatenate([np.arange(n) / n for n in sizes]) / weights
        turns[np.unique(y, return_index=True)[1]] = -1
        order = np.argsort(turns, kind="stable")
        X, y, weights, owners = X[order], y[order], weights[order], owners[order]
    return Training(X, y, weights, len(sample.classes)), owners
