"""From a target's candidates, and any labels that it was given, to its final predictions."""

from dataclasses import dataclass

import numpy as np

from maniport._types import Array, Matrix
from maniport.adapt._candidates import Candidates
from maniport.adapt._evidence import FEATURES, IS_REFINED, allowed_by, measure_weakness, weigh
from maniport.adapt._labelled import fit_correction, revived, reweigh
from maniport.adapt._learners import without_negligible
from maniport.adapt._trust import (
    Estimate,
    checked_estimate,
    corrected_accuracy,
    estimate,
    half_width,
    known_accuracy,
    power_for,
    read_trust,
)
from maniport.model.steps import Blend, Chain, Join, Linear, Log, Softmax, Standardise, Step, Take

#: Labelled rows are checked in this many folds, each by a fit without it.
_N_FOLDS = 10


@dataclass(frozen=True)
class Verdict:
    """A target's weights and steps. The steps take encoded rows; new classes come last.

    Attributes
    ----------
    weights, open_weights : ndarray of shape (n_candidates,)
        Those of the mixture, and those of the candidates that further labels could still favour.
    classify, proba : Step
        Both rank the classes alike, but only the second, which takes longer, is calibrated.
    novelty : Step
        To the probabilities of a known class and of an unknown one.
    places : Step
        To features in which rows that are likely to share a class lie within about 1.
    predicted : ndarray
        The classes of the candidates' own rows.
    estimate : Estimate
    """

    weights: Array
    open_weights: Array
    classify: Step
    proba: Step
    novelty: Step
    places: Step
    predicted: Array
    estimate: Estimate


def judge(candidates: Candidates, shift: str, n_classes: int, n_rows: int) -> Verdict:
    """The verdict on a target of `n_rows` rows, from no labels."""
    prior = weigh(candidates.signs, shift)
    weights = without_negligible(prior)
    signs, proba = read_trust(candidates, weights), candidates.mixed_proba(weights)
    accuracy, mixture = known_accuracy(signs), candidates.mixture(weights)
    calibrate = _sharpening(power_for(proba, accuracy, 1 - candidates.new))
    known = Chain([mixture, calibrate, padding(proba.shape[1], n_classes)])
    return Verdict(
        weights,
        revived(prior, allowed_by(shift)) * ((weights > 0) | ~IS_REFINED),
        Chain([mixture, known.steps[-1]]),
        even_if_new(candidates.novelty, known, n_classes),
        candidates.novelty,
        _places(candidates),
        proba.argmax(axis=1),
        estimate((1 - signs["new rows"]) * accuracy, half_width(signs), n_rows),
    )


def judge_with_labels(
    candidates: Candidates, shift: str, n_classes: int, n_rows: int, X: Matrix, y: Array
) -> Verdict:
    """The verdict on a target whose encoded rows `X` have the labels `y`."""
    allowed, places = allowed_by(shift), _places(candidates)
    prior = revived(weigh(candidates.signs, shift), allowed)
    n_known = candidates.teacher.source.training.n_classes
    weakness = measure_weakness(candidates.teacher.source, candidates.teacher.ensemble)
    each = np.zeros((len(prior), len(y), n_known))
    for index in np.flatnonzero(allowed).tolist():
        each[index] = candidates.step(index).run(X)
    # A row's state is the mixture's probabilities, its novelty, and its place.
    others = Join([candidates.novelty, places])
    rest = others.run(X)

    def learn(rows: Array) -> tuple[Array, "_Heads", Array]:
        posterior = reweigh(prior, each[:, rows], y[rows])
        states = np.c_[np.tensordot(without_negligible(posterior), each, 1), rest]
        return posterior, _fit_heads(states[rows], y[rows], n_known, n_classes, weakness), states

    posterior, heads, _ = learn(np.arange(len(y)))
    weights = without_negligible(posterior)
    signs, mixed = read_trust(candidates, weights), candidates.mixed_proba(weights)
    proba = heads.proba(np.c_[mixed, 1 - candidates.new, candidates.new, places.run(candidates.X)])
    expected, width = corrected_accuracy(signs, proba.max(axis=1)), half_width(signs)
    confidence = _sharpening(power_for(proba, expected, np.ones(len(proba))))(proba).max(axis=1)

    folds, held_out = np.arange(len(y)) % _N_FOLDS, np.empty((len(y), n_classes))
    for fold in np.unique(folds):
        _, own, states = learn(np.flatnonzero(folds != fold))
        held_out[folds == fold] = own.proba(states[folds == fold])
    right = held_out.argmax(axis=1) == y
    checked = checked_estimate(confidence, width, held_out.max(axis=1), right, n_rows)
    state = Join([candidates.mixture(weights), others])
    calibrate = _sharpening(power_for(proba, checked.expected, np.ones(len(proba))))
    final, novelty = Chain([state, heads.proba, calibrate]), Chain([state, heads.novelty])
    return Verdict(weights, posterior, final, final, novelty, places, proba.argmax(axis=1), checked)


@dataclass(frozen=True)
class _Heads:
    """Steps from a row's state, to its class and to its novelty."""

    classes: Step
    novelty: Step
    n_classes: int

    @property
    def proba(self) -> Step:
        return even_if_new(self.novelty, self.classes, self.n_classes)


def _fit_heads(states: Array, y: Array, n_known: int, n_classes: int, weakness: float) -> _Heads:
    mixed = Chain([Take(0, n_known), padding(n_known, n_classes)])
    novelty: Step = Take(n_known, n_known + 2)
    if not len(y):
        return _Heads(mixed, novelty, n_classes)
    places, is_new = Join([Take(0, n_known), Take(n_known + 2, states.shape[1])]), y >= n_known
    novelty = fit_correction(novelty, places, states, is_new.astype(np.intp))
    if not is_new.any():
        return _Heads(fit_correction(mixed, places, states, y, weakness), novelty, n_classes)
    # A novel row is as likely to be of a class that was named as of any other.
    named = np.isin(np.arange(n_classes), y[is_new])
    base = Blend(novelty, mixed, named / (2 * named.sum()) + 1 / (2 * n_classes))
    classes = fit_correction(base, places, states, y, weakness)
    unnamed = Chain([classes, Linear.of(np.c_[named, ~named].astype(float))])
    swapped = Chain([novelty, Linear.of(np.eye(2)[::-1].copy())])
    return _Heads(classes, Blend(swapped, unnamed, np.array([1.0, 0.0])), n_classes)


def _places(candidates: Candidates) -> Step:
    reduced = candidates.explanation(FEATURES).reduced
    spread = np.sqrt(reduced.var(axis=0).sum() / 2) + 1e-6
    gain = np.full(reduced.shape[1], 1 / spread)
    return Chain([candidates.features(FEATURES), Standardise(reduced.mean(axis=0), gain)])


def _sharpening(power: float) -> Step:
    return Chain([Log(1e-12, np.zeros(1), power), Softmax()])


def even_if_new(novelty: Step, proba: Step, n_classes: int) -> Step:
    """`proba`, which gives way to even odds as far as a row seems to be of no known class."""
    return Blend(novelty, proba, np.full(n_classes, 1 / n_classes))


def padding(n_known: int, n_classes: int) -> Step:
    """Columns of 0 for the classes that only target labels name."""
    return Chain([]) if n_known == n_classes else Linear.of(np.eye(n_known, n_classes))
