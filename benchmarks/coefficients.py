"""Fit the coefficients of the evidence and of the expected accuracy, and judge them.

``python -m benchmarks.coefficients [CACHE]``. Each figure is given twice: fitted on all tasks, and
with each task's family of data left out of the fit. CACHE keeps the fitted candidates.
"""

import pickle
import sys
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.optimize import least_squares, minimize
from scipy.special import expit, softmax

from benchmarks.shift_tasks import development
from benchmarks.timing import print_header, print_row
from maniport.adapt import _evidence, _trust
from maniport.adapt._domains import from_separate
from maniport.adapt._learners import without_negligible
from maniport.adapt._recipe import Recipe
from maniport.adapt._study import study

#: What a point below not adapting costs beside a point of regret, and the pull to the first guess.
HARM, RIDGE = 1.3, 0.1
#: The rows of each task that the fit sees.
ROWS = 250
#: Set by hand. Too few tasks drift while they stay within the source for a fit to find it.
GIVEN = {"matched only, mean moved": 15.0}


class Record(SimpleNamespace):
    """As much of a target's `Candidates` as `read_trust` reads, and the truth."""

    def learners_proba(self, index):
        return self.proba[index]

    def mixed_proba(self, weights):
        return np.tensordot(weights, self.proba, 1)

    def accuracy(self, proba):
        return 100 * np.mean((proba.argmax(axis=1) == self.truth)[self.truth >= 0])


def record(task):
    domains = from_separate(task.X, task.y, task.target, "classes", mixed=True)
    found = study(domains, None, Recipe(), 0)
    candidates, X = found.candidates[-1], found.teacher.source.encode(domains.targets[-1])
    steps = map(candidates.step, range(len(_evidence.CANDIDATES)))
    return Record(
        **{name: getattr(task, name) for name in ("kind", "family", "origin", "unadapted")},
        proba=np.array([step.run(X) for step in steps], np.float32),
        truth=np.where(task.known, np.searchsorted(domains.classes, task.truth), -1),
        new=candidates.novelty.run(X)[:, 1],
        signs=candidates.signs,
        outside=candidates.outside,
        teacher=SimpleNamespace(ensemble=SimpleNamespace(weights=found.teacher.ensemble.weights)),
    )


def task_weights(records):
    """A family counts for less than the sum of its tasks, and a derived task for a quarter."""
    table = pd.DataFrame([(r.kind, r.family) for r in records], columns=["kind", "family"])
    sizes = table.groupby(["kind", "family"]).kind.transform("size").to_numpy()
    weights = sizes**-0.7 * np.where(table.kind.isin(["real", "classic"]), 4, 1)
    weights *= np.where(table.family == "made up", 2, 1)
    return weights / weights.sum()


def fit_evidence(records, names):
    """Maximise the mixture's accuracy, smoothed, with a cost for falling below not adapting."""
    given = {name: value for name, value in GIVEN.items() if name in names}
    names = [name for name in names if name not in given]
    X = np.array([[r.signs[name] for name in names] for r in records]).mT
    scale, task_weight = (X - X.mean(axis=1, keepdims=True)).std(axis=(0, 1)), task_weights(records)
    leads = np.array([r.leads for r in records])
    alone = 100 * expit(leads.min(axis=3)).mean(axis=2)
    bar = alone[:, 0] + np.fmax(0, [r.unadapted - r.accuracies[0] for r in records])
    leads = leads.reshape(*leads.shape[:2], -1)

    def loss(b):
        w = softmax(X @ (b / scale), axis=1)
        mixed = (w[:, None].astype(np.float32) @ leads).reshape(len(w), ROWS, -1)
        rival = mixed.argmin(axis=2)[..., None]
        right = expit(np.take_along_axis(mixed, rival, 2))
        accuracy, slopes = 100 * right.mean(axis=(1, 2)), np.zeros_like(mixed)
        np.put_along_axis(slopes, rival, right * (1 - right) * 100 / ROWS, 2)
        regret, harm = np.maximum(alone.max(axis=1) - accuracy + 2, 0), bar - accuracy - 2
        cost = 8 * np.log1p(regret / 8) + HARM * np.logaddexp(0, harm)
        pull = -task_weight * ((regret > 0) / (1 + regret / 8) + HARM * expit(harm))
        by_weight = pull[:, None] * (leads @ slopes.reshape(len(w), -1, 1))[..., 0]
        by_odds = w * (by_weight - np.vecdot(w, by_weight)[:, None])
        gradient = np.einsum("tc,tcf->f", by_odds, X) / scale
        return task_weight @ cost + RIDGE * np.sum((b - start) ** 2), gradient + 2 * RIDGE * (
            b - start
        )

    start = 0.4 * _best_candidates(X / scale, alone, task_weight)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 40}).x
    return dict(zip(names, found / scale, strict=True)) | given


def _best_candidates(X, accuracies, task_weight):
    """A conditional logit on the nearly best candidates. Unlike accuracy, it is nowhere flat."""
    worth = np.exp((accuracies - accuracies.max(axis=1, keepdims=True)) / 3)

    def loss(b):
        w = softmax(X @ b, axis=1)
        gained = np.vecdot(w, worth)
        slopes = task_weight[:, None] * w * (1 - worth / gained[:, None])
        return 0.002 * b @ b - task_weight @ np.log(gained), np.einsum(
            "tc,tcf->f", slopes, X
        ) + 0.004 * b

    return minimize(loss, np.zeros(X.shape[2]), jac=True, method="L-BFGS-B").x


def leads_of(r):
    """For some rows, each candidate's lead of the true class over its three likeliest rivals."""
    rows = np.resize(np.random.default_rng(0).permutation(np.flatnonzero(r.truth >= 0)), ROWS)
    proba, is_true = r.proba[:, rows], r.truth[rows, None] == np.arange(r.proba.shape[2])
    rivals = np.argsort(np.where(is_true, 1, -proba.max(axis=0)), axis=1)[:, :-1]
    rivals = rivals[:, np.minimum(np.arange(3), rivals.shape[1] - 1)]
    return 10 * (proba[:, is_true, None] - np.take_along_axis(proba, rivals[None], 2))


def fit_trust(records):
    """The median accuracy, and the narrowest range that holds nearly nine real tasks in ten."""
    signs = pd.DataFrame([r.trust for r in records])
    right, X = np.array([r.right for r in records]), signs[list(_trust.ACCURACY)].to_numpy()
    weights = np.array([3 if r.kind == "real" else 1 for r in records])

    def expected(b):
        return (1 - signs["new rows"].to_numpy()) * expit(X @ b)

    def misses(b):
        return np.repeat(expected(b) - right, weights)

    slopes = least_squares(misses, np.zeros(X.shape[1]), loss="soft_l1", f_scale=0.05).x
    real = [(r, e) for r, e in zip(records, expected(slopes), strict=True) if r.kind == "real"]

    def cost(widths):
        ranges = [
            _trust.estimate(e, _trust.half_width(r.trust, widths), len(r.truth)) for r, e in real
        ]
        within = np.mean(
            [e.low <= r.right <= e.high for (r, _), e in zip(real, ranges, strict=True)]
        )
        return within < 0.87, np.mean([e.high - e.low for e in ranges])

    grid = product(np.arange(0.08, 0.24, 0.02), np.arange(0.1, 0.6, 0.1))
    widths = min((dict(zip(_trust.HALF_WIDTH, own, strict=True)) for own in grid), key=cost)
    return dict(zip(_trust.ACCURACY, slopes, strict=True)), widths


def fitted_for(records, fit, leave_out):
    """For each record, what `fit` gives on all records or on those of the other families."""
    if not leave_out:
        return [fit(records)] * len(records)
    origins = {r.origin for r in records}
    fits = {origin: fit([r for r in records if r.origin != origin]) for origin in origins}
    return [fits[r.origin] for r in records]


def mix(records, coefficients):
    for r, own in zip(records, coefficients, strict=True):
        weights = without_negligible(_evidence.weigh(r.signs, "auto", own))
        r.mixed, r.trust = r.accuracy(r.mixed_proba(weights)), _trust.read_trust(r, weights)
        r.right = np.mean(r.mixed_proba(weights).argmax(axis=1) == r.truth)


def accuracy_cells(records):
    table = pd.DataFrame([vars(r) for r in records])[["kind", "family", "unadapted", "mixed"]]
    real, classic = (table[table.kind == kind] for kind in ("real", "classic"))
    families, loss = real.groupby("family").mean(numeric_only=True), real.unadapted - real.mixed
    derived = table.drop([*real.index, *classic.index]).groupby("kind").mixed.mean().mean()
    others = classic.groupby("family").mixed.mean().mean(), derived
    figures = families.mixed.mean(), 100 * np.mean(loss > 5), loss.max()
    return [f"{x:.1f}" for x in (*figures, (families.unadapted - families.mixed).max(), *others)]


def trust_cells(records, fits):
    rows = []
    for r, (slopes, widths) in zip(records, fits, strict=True):
        expected = (1 - r.trust["new rows"]) * _trust.known_accuracy(r.trust, slopes)
        e = _trust.estimate(expected, _trust.half_width(r.trust, widths), len(r.truth))
        rows += [(abs(expected - r.right), e.low <= r.right <= e.high, e.high - e.low)] * (
            r.kind == "real"
        )
    return [f"{100 * x:.1f}" for x in np.mean(rows, axis=0)]


def load_records(cache=None):
    if cache and Path(cache).exists():
        return [Record(**fields) for fields in pickle.loads(Path(cache).read_bytes())]
    records = Parallel(-1)(delayed(record)(task) for task in development())
    for r in records:
        r.accuracies = [r.accuracy(proba) for proba in r.proba]
        r.leads = leads_of(r)
    if cache:
        Path(cache).write_bytes(pickle.dumps([vars(r) for r in records]))
    return records


def main(cache=None):
    records, names = load_records(cache), list(_evidence.COEFFICIENTS)
    columns = "accuracy", "% harmed", "worst loss", "worst family", "classic", "derived"
    print_header("fitted on", *columns, "estimate's error", "% in range", "width")
    for title, leave_out in ("other families", True), ("all tasks", False):
        evidence = fitted_for(records, lambda own: fit_evidence(own, names), leave_out)
        mix(records, evidence)
        trust = fitted_for(records, fit_trust, leave_out)
        print_row(title, *accuracy_cells(records), *trust_cells(records, trust))
    for own in (evidence[0], *trust[0]):
        print({name: round(float(value), 2) for name, value in own.items()})
    print_header("other families, without the sign", *columns)
    for name in names:
        rest = [other for other in names if other != name]
        mix(records, fitted_for(records, lambda own, rest=rest: fit_evidence(own, rest), True))
        print_row(name, *accuracy_cells(records))


if __name__ == "__main__":
    main(*sys.argv[1:])
