"""A target's candidate predictions, each of which is fitted only if it is asked for."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from maniport._chunks import serial_blas
from maniport._progress import announce
from maniport._types import Array, Matrix
from maniport.adapt._evidence import CANDIDATES, measure_outside, read_signs
from maniport.adapt._explanations import Explanation, Target, explain, reweighing
from maniport.adapt._foreign import fit_foreign
from maniport.adapt._learners import Ensemble
from maniport.adapt._matching import Match
from maniport.adapt._novelty import fit_novelty
from maniport.adapt._recipe import Recipe
from maniport.adapt._refining import Refined, refine
from maniport.adapt._source import Source
from maniport.model.steps import Chain, Mix, Step
from maniport.numerics.rows import stack_rows


@dataclass(frozen=True)
class Teacher:
    """The source and its learners. With a user's `estimator`, ours only weigh and judge."""

    source: Source
    ensemble: Ensemble
    recipe: Recipe
    estimator: Any = None

    def predictor(self, match: Match, X: Matrix) -> Step:
        """From encoded rows like `X`, which `match` lays on the source, to probabilities."""
        if self.estimator is None:
            return Chain([self.source.standardising(match), self.ensemble.step])
        return Chain([match.converting(X), self._foreign])

    def reducing(self, match: Match) -> Step:
        """From encoded rows to the shared axes."""
        return Chain([self.source.standardising(match), self.ensemble.reduce])

    def fit_foreign(self, rows: list[Matrix], labels: list[Array]) -> Step:
        """The user's estimator on the sources, in the main one's units, and on further rows."""
        sample, matches = self.source.sample, self.source.matches
        own = [matches[d].converting(X)(X) for d, X in sample.sources.items()]
        y = np.concatenate([sample.source_labels(), *labels])
        return fit_foreign(self.estimator, stack_rows(own + rows), y, sample.classes)

    @cached_property
    def _foreign(self) -> Step:
        return self.fit_foreign([], [])


@dataclass
class Candidates:
    """One target's encoded rows `X`, their novelty, and all the ways to classify them."""

    teacher: Teacher
    X: Matrix
    novelty: Step
    new: Array
    target: Target
    signs: dict[str, Array]
    outside: float
    seed: int
    _refined: dict[str, tuple[Refined, Step]] = field(default_factory=dict)
    _proba: dict[int, Array] = field(default_factory=dict)
    _learners_proba: dict[int, Array] = field(default_factory=dict)

    @classmethod
    def fit(cls, teacher: Teacher, X: Matrix, seed: int) -> "Candidates":
        source, ensemble = teacher.source, teacher.ensemble
        novelty, new = fit_novelty(source, ensemble, X)
        known = new <= 0.5
        screened = teacher.recipe.screen_novelty and known.any() and not known.all()
        target = explain(source, ensemble, X[known] if screened else X)
        outside = measure_outside(source, ensemble, target.explanations["none"])
        signs = read_signs(source, ensemble, target, 1 - known.mean(), outside)
        return cls(teacher, X, novelty, new, target, signs, outside, seed)

    def explanation(self, index: int) -> Explanation:
        return self.target.explanations[CANDIDATES[index][0]]

    def step(self, index: int) -> Step:
        """From encoded rows to the probabilities of one of `CANDIDATES`."""
        name, is_refined = CANDIDATES[self._first_alike(index)]
        explanation = self.explanation(index)
        if is_refined:
            return self._refine(name)[1]
        predictor = self.teacher.predictor(explanation.match, self.X)
        return Chain([predictor, self._reweighing(index)])

    def proba(self, index: int) -> Array:
        """That candidate's probabilities for `X`."""
        if self.teacher.estimator is None and not CANDIDATES[index][1]:
            return self.learners_proba(index)
        if index not in self._proba:
            self._proba[index] = self.step(index).run(self.X)
        return self._proba[index]

    def learners_proba(self, index: int) -> Array:
        """Our own learners' probabilities for `X` under an explanation, the new rows included."""
        if index not in self._learners_proba:
            explanation, new = self.explanation(index), self.new > 0.5
            proba = explanation.proba
            if len(proba) < len(new):
                standardise = self.teacher.source.standardising(explanation.match)
                step = Chain([standardise, self.teacher.ensemble.step, self._reweighing(index)])
                proba = np.empty((len(new), proba.shape[1]), proba.dtype)
                proba[~new], proba[new] = explanation.proba, step.run(self.X[new])
            self._learners_proba[index] = proba
        return self._learners_proba[index]

    def mixed_proba(self, weights: Array) -> Array:
        return np.sum(
            [weights[i] * self.proba(i) for i in np.flatnonzero(weights).tolist()], axis=0
        )

    def mixture(self, weights: Array) -> Step:
        """The weighted mean of the candidates. The first two share their learners' work."""
        weights = np.bincount([self._first_alike(i) for i in range(len(weights))], weights, 2)
        steps = [self.step(i) for i in np.flatnonzero(weights).tolist()]
        shares = weights[weights > 0]
        if weights[:2].all():
            total = weights[:2].sum()
            priors = Mix([self._reweighing(0), self._reweighing(1)], (weights[:2] / total).tolist())
            steps, shares = [Chain([steps[0], priors]), *steps[2:]], np.r_[total, shares[2:]]
        return Mix(steps, shares.tolist())

    def features(self, index: int) -> Step:
        """From encoded rows to the main source's axes, as that candidate sees it."""
        name, is_refined = CANDIDATES[self._first_alike(index)]
        reducing = self.teacher.reducing(self.explanation(index).match)
        return Chain([reducing, self._refine(name)[0].rotate]) if is_refined else reducing

    def _first_alike(self, index: int) -> int:
        """The first candidate that is the same as this one, as "both" may be "features"."""
        own, kind = self.explanation(index), CANDIDATES[index][1]
        return next(
            i
            for i, (_, other) in enumerate(CANDIDATES)
            if other == kind and self.explanation(i) is own
        )

    def _reweighing(self, index: int) -> Step:
        return reweighing(self.explanation(index).class_prior, self.teacher.source.class_prior)

    def _refine(self, name: str) -> tuple[Refined, Step]:
        if name not in self._refined:
            announce("Training on the target")
            teacher, explanation = self.teacher, self.target.explanations[name]
            rng = np.random.default_rng(self.seed)
            with serial_blas():
                refined = refine(teacher.source, teacher.ensemble, explanation, teacher.recipe, rng)
                step = Chain([teacher.reducing(explanation.match), refined.classify])
            if teacher.estimator is not None:
                convert, X = explanation.match.converting(self.X), self.target.X
                labels = step.run(X).argmax(axis=1)
                step = Chain([convert, teacher.fit_foreign([convert(X)], [labels])])
            self._refined[name] = refined, step
        return self._refined[name]
