"""Put the domains' verdicts together, as the steps and attributes of one classifier."""

from contextlib import nullcontext
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from maniport._chunks import serial_blas
from maniport._types import Array
from maniport.adapt._candidates import Candidates, Teacher
from maniport.adapt._domains import Domains
from maniport.adapt._effect import Effect, doubted, measure_effect
from maniport.adapt._evidence import UNREFINED
from maniport.adapt._explanations import EXPLANATIONS
from maniport.adapt._novelty import fit_novelty
from maniport.adapt._sampling import SAMPLE_ROWS, even_order, fingerprints
from maniport.adapt._study import Study
from maniport.adapt._suggest import Doubt
from maniport.adapt._trust import estimate
from maniport.adapt._verdict import Verdict, judge, judge_with_labels, padding
from maniport.model.routes import POOLED, ByDomain
from maniport.model.steps import Chain, Join, Linear, Log, Step
from maniport.numerics.rows import fetch


@dataclass(frozen=True)
class Fitted:
    """Each output's steps, what `suggest` needs, the public attributes, and any warnings."""

    steps: dict[str, ByDomain]
    doubts: dict[int, Doubt]
    attributes: dict[str, Any]
    warnings: list[str]


def assemble(found: Study, domains: Domains, shift: str) -> Fitted:
    """Judge each target, by its given labels too."""
    teacher, encode = found.teacher, found.teacher.source.encode
    named = [np.setdiff1d(given.labels, domains.classes) for given in domains.given.values()]
    # Inside, the new classes follow the source's. Outside, all are sorted.
    inner = np.concatenate(
        [domains.classes, np.unique(np.concatenate([domains.classes[:0], *named]))]
    )
    order = np.argsort(inner)
    sort = (
        Chain([]) if len(inner) == len(domains.classes) else Linear.of(np.eye(len(inner))[:, order])
    )

    outputs, doubts, summaries, warnings = {}, {}, [], []
    with serial_blas() if teacher.estimator is None else nullcontext():
        for d in domains.sources:
            outputs[d] = _source_outputs(teacher, d, len(inner))
        for d, X in domains.targets.items():
            candidates, verdict = found.candidates[d], _judge(found, domains, d, shift, inner)
            if d not in domains.given:
                verdict, doubt = doubted(candidates, verdict, inner)
                warnings += [doubt] if doubt else []
            outputs[d] = _target_outputs(candidates, verdict, len(inner))
            labelled = domains.given[d].rows if d in domains.given else np.empty(0, np.intp)
            doubts[d] = _doubt(candidates, verdict, X.shape[0], labelled)
            summaries.append((X.shape[0], verdict, measure_effect(candidates, verdict, len(inner))))

    steps: dict[str, ByDomain] = {}
    ends: dict[str, list[Step]] = {
        "scores": [sort, Log(1e-30, np.zeros(1))],
        "ranks": [sort],
        "unadapted": [sort],
    }
    for name in outputs[domains.main_source]:
        own = {d: outputs[d][name] for d in outputs}
        own[POOLED] = found.pooled(own)
        steps[name] = {d: Chain([encode, step, *ends.get(name, [])]) for d, step in own.items()}
    attributes = _summary(summaries, order) if summaries else _source_summary(teacher)
    learners = {} if teacher.estimator is not None else teacher.ensemble.weights
    return Fitted(
        steps, doubts, attributes | {"classes_": inner[order], "learners_": learners}, warnings
    )


def _judge(found: Study, domains: Domains, d: int, shift: str, classes: Array) -> Verdict:
    candidates, X = found.candidates[d], domains.targets[d]
    if (given := domains.given.get(d)) is None:
        return judge(candidates, shift, len(classes), X.shape[0])
    order = np.argsort(classes)
    y = order[np.searchsorted(classes[order], given.labels)]
    keys = fingerprints(X[given.rows])
    chosen = even_order(keys, np.unique(y, return_inverse=True)[1], SAMPLE_ROWS, found.phase)
    rows = found.teacher.source.encode(fetch("the target", X, given.rows[chosen]))
    return judge_with_labels(candidates, shift, len(classes), X.shape[0], rows, y[chosen])


def _source_outputs(teacher: Teacher, d: int, n_classes: int) -> dict[str, Step]:
    source = teacher.source
    X, match = source.sample.sources[d][:300], source.matches[d]
    proba = Chain([teacher.predictor(match, X), padding(source.training.n_classes, n_classes)])
    outputs: dict[str, Step] = dict.fromkeys(("ranks", "scores", "unadapted"), proba)
    novelty, _ = fit_novelty(source, teacher.ensemble, X)
    return outputs | {"transform": teacher.reducing(match), "novelty": novelty}


def _target_outputs(candidates: Candidates, verdict: Verdict, n_classes: int) -> dict[str, Step]:
    pad = padding(candidates.teacher.source.training.n_classes, n_classes)
    return {
        "ranks": verdict.classify,
        "scores": verdict.proba,
        "unadapted": Chain([candidates.step(0), pad]),
        "transform": candidates.features(int(verdict.weights.argmax())),
        "novelty": verdict.novelty,
    }


def _doubt(candidates: Candidates, verdict: Verdict, n_rows: int, labelled: Array) -> Doubt:
    encode, open_ = candidates.teacher.source.encode, np.flatnonzero(verdict.open_weights)
    steps = (
        Join([candidates.step(index) for index in open_.tolist()]),
        verdict.proba,
        verdict.places,
    )
    weights = verdict.open_weights[open_] / verdict.open_weights[open_].sum()
    each, final, places = (Chain([encode, step]) for step in steps)
    return Doubt(each, final, places, weights, n_rows, labelled)


def _summary(targets: list[tuple[int, Verdict, Effect]], order: Array) -> dict[str, Any]:
    """The public attributes, in which each target counts by its rows."""
    sizes, verdicts, effects = zip(*targets, strict=True)

    def mean(values: list[Any]) -> Any:
        return np.average(values, axis=0, weights=sizes)

    weights = np.bincount(UNREFINED, mean([verdict.weights for verdict in verdicts]))
    expected, low, high = mean([astuple(verdict.estimate) for verdict in verdicts]).tolist()
    changed, before, after = mean([astuple(effect)[1:] for effect in effects]).tolist()
    return {
        "explanations_": dict(zip(EXPLANATIONS, weights.tolist(), strict=True)),
        "expected_accuracy_": expected,
        "accuracy_range_": (low, high),
        "shift_before_": before,
        "shift_after_": after,
        "class_proportions_": mean([effect.proportions for effect in effects])[order],
        "n_changed_": round(sum(sizes) * changed),
    }


def _source_summary(teacher: Teacher) -> dict[str, Any]:
    """With no target, the attributes describe other rows of the source."""
    held_out, y = teacher.ensemble.held_out, teacher.source.training.y
    own = estimate(float(np.mean(held_out.argmax(axis=1) == y[: len(held_out)])), 0, len(held_out))
    return {
        "explanations_": {name: float(name == "none") for name in EXPLANATIONS},
        "expected_accuracy_": own.expected,
        "accuracy_range_": (own.low, own.high),
        "shift_before_": 0.0,
        "shift_after_": 0.0,
        "class_proportions_": teacher.source.class_prior,
        "n_changed_": 0,
    }
