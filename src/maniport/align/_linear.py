"""The linear regime: data sets that are nearly rotations of one another, in many dimensions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.isotonic import isotonic_regression

from maniport._types import Array
from maniport.align._exam import Exam
from maniport.align._placement import padded
from maniport.align._views import View
from maniport.model.steps import Chain, Linear, Normalise, Step
from maniport.numerics.canonical import Link, Recipe, shared_maps, softening
from maniport.numerics.graphs import strongest_tree
from maniport.numerics.self_learning import SelfLearner

#: The first is near Procrustes, and needs the fewest pairs. The others are CCA, which also
#: stretches, and so suits data sets that differ more.
RECIPES = (Recipe(None, 0.25), Recipe(0.3, 1.0), Recipe(0.02, 2.0))
#: Self-learning is for two data sets with fewer pairs than this for each dimension.
_FEW_PAIRS = 2
#: "auto" keeps the dimensions that hold this share of held-out partners' covariance.
_COVERED = 0.995

Ends = tuple[int, int]
Links = dict[Ends, Link]


@dataclass(frozen=True)
class LinearFit:
    """For each data set, the step from its view to the embedding; and the last step, for all."""

    views: list[View]
    maps: list[Linear]
    normalise: Normalise

    @classmethod
    def of(cls, views: list[View], links: Links, recipe: Recipe, n_components: int) -> "LinearFit":
        """With at most `n_components`, and centred."""
        found = shared_maps(links, [view.variances for view in views], recipe)
        centre = np.mean([shift for _, shift in found], axis=0)
        maps = [Linear(W[:, :n_components], (shift - centre)[:n_components]) for W, shift in found]
        parts = zip(views, maps, strict=True)
        variances = np.mean([view.variances @ own.weights**2 for view, own in parts], axis=0)
        return cls(views, maps, Normalise(softening(variances)))

    def points(self) -> Array:
        """The embedding of the named rows and the landmarks, for an `Exam`."""
        parts = list(zip(self.views, self.maps, strict=True))
        named = [own(view.named) for view, own in parts]
        landmarks = [own(view.sample[: view.n_landmarks]) for view, own in parts]
        return self.normalise(np.concatenate(named + landmarks))

    def steps(self, n_components: int) -> list[Step]:
        """Each data set's steps from its prepared rows. Dimensions that are lacking are 0."""
        chains: list[Step] = []
        for view, own in zip(self.views, self.maps, strict=True):
            weights = padded(view.components.weights @ own.weights, n_components)
            shift = padded(own(view.components.intercept), n_components)
            chains.append(Chain([view.coordinates, Linear(weights, shift), self.normalise]))
        return chains


class Linker:
    """Links between the data sets, from the pairs outside a fold or, with None, from all."""

    def __init__(self, views: list[View], exam: Exam) -> None:
        self.views, self._folds = views, exam.comparisons.pair_folds
        self._pairs = exam.pairs - np.cumsum([0, *(len(own.named) for own in views)])[exam.owners]
        joined = {(a, b) for a, b in exam.owners.tolist() if a != b}
        self._members = {ends: (exam.owners == ends).all(axis=1) for ends in sorted(joined)}
        self._learners: dict[Ends, SelfLearner] = {}
        self._starts: dict[Ends, list[Array]] = {}

    @cached_property
    def scarce(self) -> list[Ends]:
        """The links that must join the data sets, and have too few pairs for a rotation."""
        counts, widths = np.zeros((len(self.views),) * 2), [len(v.variances) for v in self.views]
        for ends, members in self._members.items():
            counts[ends] = members.sum()
        tree = strongest_tree(counts)
        return [(a, b) for a, b in tree if counts[a, b] < _FEW_PAIRS * min(widths[a], widths[b])]

    def given(self, fold: int | None) -> Links:
        """From the pairs alone."""
        return {ends: Link.of(*rows) for ends, rows in self._rows(fold).items()}

    def learnt(self, fold: int | None) -> Links:
        """With self-learning where pairs are scarce. The last fit starts from the folds' mean."""
        links = {}
        for ends, rows in self._rows(fold).items():
            if ends not in self.scarce:
                links[ends] = Link.of(*rows)
                continue
            if ends not in self._learners:
                both = [self.views[s] for s in ends]
                learner = SelfLearner([v.sample for v in both], [v.variances for v in both])
                self._learners[ends], self._starts[ends] = learner, []
            starts = self._starts[ends]
            start = np.mean(starts, axis=0) if fold is None and starts else None
            links[ends], start = self._learners[ends].learn(rows, start)
            starts.append(start)
        return links

    def _rows(self, fold: int | None) -> dict[Ends, list[Array]]:
        chosen = {ends: own & (self._folds != fold) for ends, own in self._members.items()}
        return {
            ends: [self.views[s].named[self._pairs[own, side]] for side, s in enumerate(ends)]
            for ends, own in chosen.items()
            if own.any()
        }


def _partner_moments(exam: Exam, points: dict[int, Array]) -> tuple[Array, Array]:
    """For each dimension, the mean product of held-out partners, and their variance."""
    width = max(own.shape[1] for own in points.values())
    ends = [
        padded(own[exam.pairs[exam.tested_pairs(fold)]] - exam.landmarks(own).mean(axis=0), width)
        for fold, own in points.items()
    ]
    both = np.concatenate(ends).astype(np.float64)
    return both.prod(axis=1).mean(axis=0), np.square(both).mean(axis=(0, 1))


def supported_dimension(exam: Exam, points: dict[int, Array]) -> int:
    """The fewest dimensions, but at least 2, beyond which partners hardly covary."""
    totals = np.cumsum(_partner_moments(exam, points)[0])
    return max(2, 1 + int(np.argmax(totals >= _COVERED * totals.max())))


def correlations(exam: Exam, points: dict[int, Array]) -> Array:
    """How well partners agree in each dimension, smoothed so that it never rises."""
    products, squares = _partner_moments(exam, points)
    squares += 1e-30
    return isotonic_regression(
        products / squares, sample_weight=squares, y_min=0, y_max=1, increasing=False
    )
