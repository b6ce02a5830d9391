"""The real shifts, and the harder variants of them on which the coefficients are fitted."""

import os
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import adaptation_tasks as classic

#: Suites that share their data count as one family when a family is left out.
_SAME_DATA = {
    "pbmc_chemistries": "cells",
    "pancreas": "cells",
    "cell_lines": "cells",
    "typed": "digits",
    "table1": "surf",
    "missing classes": "googlenet",
}


@dataclass(frozen=True)
class Task:
    """`kind` is "real", "classic", or how the task was derived. `origin` names its data."""

    kind: str
    family: str
    origin: str
    X: object
    y: np.ndarray
    target: object
    truth: np.ndarray
    unadapted: float = np.nan

    @property
    def known(self):
        return np.isin(self.truth, self.y)


@cache
def load(path):
    """Features, as a data frame or an array, with labels and domains."""
    if path.suffix == ".csv":
        table = pd.read_csv(path)
        labels, domains = table.pop("label"), table.pop("domain")
        return table, labels.to_numpy(), domains.to_numpy()
    with np.load(path) as arrays:
        return arrays["X"].astype(np.float32), arrays["label"], arrays["domain"]


def real(suite="shifts"):
    """The tasks that the folder's ``tasks.csv`` lists."""
    folder = Path(os.environ["MANIPORT_DATA"], suite)
    for row in pd.read_csv(folder / "tasks.csv", keep_default_na=False, dtype=str).itertuples():
        X, y, domain = load(folder / row.file)
        source, target = (np.isin(domain, names.split()) for names in (row.source, row.target))
        source &= ~np.isin(y.astype(str), getattr(row, "source_lacks", "").split())
        if kept := getattr(row, "target_has", "").split():
            target &= np.isin(y.astype(str), kept)
        stem = Path(row.file).stem
        origin = _SAME_DATA.get(stem) or _SAME_DATA.get(first := stem.split("_")[0], first)
        data = X[source], y[source], X[target], y[target]
        yield Task("real", row.family, origin, *data, float(row.unadapted))


def classics():
    """The image, sensor and review suites, with fewer draws."""
    suites = classic.SUITES | {
        "table1": lambda: classic.table1(range(2)),
        "missing classes": lambda: classic.missing_classes(range(2)),
        "typed": classic.typed,
    }
    for name, tasks in suites.items():
        for _, *data in tasks():
            yield Task("classic", name, _SAME_DATA.get(name, name), *data)


def variants(tasks, seed=0):
    """From up to three tasks of each family, others whose shift is of a known kind."""
    rng, families = np.random.default_rng(seed), {}
    for task in tasks:
        if task.family not in ("new classes", "parts", "missing classes", "table1"):
            families.setdefault(task.family, []).append(replace(task, unadapted=np.nan))
    for own in families.values():
        for turn, task in enumerate(own[:: -(-len(own) // 3)]):
            for variant in _variants_of(task, turn, rng):
                if len(variant.truth) > 25 and len(set(variant.y)) > 1:
                    yield variant


def _variants_of(task, turn, rng):
    yield _cut(task, "skewed", _skewed(task.truth, rng))
    classes, half = np.unique(task.truth), rng.random(len(task.y)) < 0.6
    still = replace(task, X=task.X[half], y=task.y[half], target=task.X[~half], truth=task.y[~half])
    if turn == 0:
        yield replace(still, kind="no shift")
        yield _cut(still, "part", _upper_part(still.target, rng))
    else:
        yield _cut(still, "proportions", _skewed(still.truth, rng))
    if turn == 1 and isinstance(task.X, np.ndarray):
        yield replace(still, kind="units", target=_converted(still.target, rng))
    if turn == 2 and isinstance(task.X, np.ndarray):
        yield replace(still, kind="drift", target=_drifted(still.target, rng))
    if len(classes) > 4:
        for _ in range(1 + 3 * (task.family == "typed")):
            few = rng.choice(classes, rng.integers(1, 4), replace=False)
            yield _cut(task, "few classes", np.isin(task.truth, few))
        kept = ~np.isin(task.y, rng.choice(classes, rng.integers(1, 3), replace=False))
        yield replace(task, kind="new classes", X=task.X[kept], y=task.y[kept])


def small_sets(seed=0):
    """scikit-learn's small sets: split at random, cut to a part, and in other units."""
    rng = np.random.default_rng(seed)
    for number, (name, *data) in enumerate(classic.no_shift(range(2))):
        task = Task("no shift", name, "small sets", *data)
        yield task
        yield _cut(task, "part", _upper_part(task.target, rng))
        yield _cut(task, "few rows", rng.permutation(len(task.truth))[: rng.integers(3, 12)])
        yield _cut(task, "proportions", _skewed(task.truth, rng))
        yield replace(task, kind="drift", target=_drifted(task.target, rng))
        for convert in list(classic.CONVERSIONS.values())[1 + number % 2 :: 2]:
            yield replace(task, kind="units", target=convert(task.target))
        yield replace(task, kind="units", target=_converted(task.target, rng))


def made_up(seed=0):
    """Overlapping Gaussian classes, whose features drift, whose shares change, or both."""
    rng = np.random.default_rng(seed)
    for n_features, n_classes in product((5, 30), (2, 4)):
        X, later = rng.standard_normal((2, 500, n_features))
        weights = rng.standard_normal((3, n_classes))
        y, truth = ((rows[:, :3] @ weights).argmax(axis=1) for rows in (X, later))
        task = Task("drift", "made up", "made up", X, y, _drifted(later, rng), truth)
        yield task
        yield _cut(task, "skewed", _skewed(truth, rng))
        yield _cut(replace(task, target=later), "proportions", _skewed(truth, rng))


def development():
    """Every task that the coefficients are fitted on."""
    tasks = [*real(), *classics()]
    return [*tasks, *variants(tasks), *small_sets(), *made_up()]


def _cut(task, kind, rows):
    return replace(task, kind=kind, target=task.target[rows], truth=task.truth[rows])


def _skewed(y, rng):
    classes, codes = np.unique(y, return_inverse=True)
    chances = np.exp(1.2 * rng.standard_normal(len(classes)))
    if len(classes) > 2 and rng.random() < 0.5:
        chances = 1.0 * (rng.permutation(len(classes)) < (len(classes) + 1) // 2)
    return rng.random(len(y)) < (chances / chances.max())[codes]


def _upper_part(X, rng):
    """The rows above the median of a column with many values."""
    X = np.nan_to_num(X.select_dtypes("number").to_numpy() if hasattr(X, "columns") else X)
    varied = np.flatnonzero((np.median(X, axis=0) < X).mean(axis=0) > 0.3)
    column = X[:, rng.choice(varied)] if len(varied) else rng.random(len(X))
    return column > np.median(column)


def _drifted(X, rng):
    """All features with one other gain, and moved one way by about half a deviation."""
    mean, deviation = X.mean(axis=0), X.std(axis=0)
    return mean + rng.uniform(0.6, 1.3) * (X - mean) + rng.uniform(0.3, 0.8) * deviation


def _converted(X, rng):
    noise = rng.standard_normal(X.shape[1])
    halves = np.where(np.arange(X.shape[1]) % 2, X, 1.8 * X + 32)
    return [X / 1000, halves, X + noise * X.std(axis=0), X * np.exp(noise / 2)][rng.integers(4)]
