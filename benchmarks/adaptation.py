"""Accuracy on the adaptation suites: ``python -m benchmarks.adaptation [ours|peers]``."""

import sys
import warnings

import numpy as np
import skada
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC

from benchmarks.adaptation_tasks import (
    CONVERSIONS,
    SUITES,
    digits,
    gas,
    in_other_units,
    missing_classes,
    no_shift,
    parts,
    published_features,
    reviews,
    surf,
    table1,
    typed,
    uneven,
)
from benchmarks.timing import print_header, print_row
from maniport import AdaptiveClassifier

#: Fewer draws, for the peers.
SHORT = SUITES | {
    "table1": lambda: table1(range(3)),
    "missing classes": lambda: missing_classes(range(1)),
}


def mean_over(tasks, function, *args):
    results = Parallel(-1)(delayed(function)(*task[1:], *args) for task in tasks)
    with warnings.catch_warnings(action="ignore"):
        return np.nanmean(results, axis=0)


def ours(X, y, target, truth):
    """Accuracy, how well confidence ranks errors, and the expected calibration error."""
    model = AdaptiveClassifier().fit_domains(X, y, target)
    chances = model.predict_proba(target)
    confidence, right = chances.max(axis=1), model.classes_[chances.argmax(axis=1)] == truth
    bins = np.array_split(np.argsort(confidence), 10)
    miscalibration = sum(abs(np.sum(confidence[b] - right[b])) for b in bins) / len(right)
    return (
        100 * right.mean(),
        roc_auc_score(right, confidence) if 0 < right.mean() < 1 else np.nan,
        miscalibration,
    )


def scaled(X, target, scaling):
    if scaling == "standard":
        return map(StandardScaler().fit(X).transform, (X, target))
    return map(normalize if scaling == "l2" else published_features, (X, target))


def unadapted(X, y, target, truth, scalings=("standard", "l2")):
    models = LogisticRegression(max_iter=1000), SVC()
    pairs = (tuple(scaled(X, target, scaling)) for scaling in scalings)
    return [100 * model.fit(a, y).score(b, truth) for a, b in pairs for model in models]


def with_skada(X, y, target, truth, scalings=("standard", "l2")):
    domain, labels = (
        np.repeat([1, -1], [len(X), len(target)]),
        np.append(y, np.full(len(target), -1)),
    )
    scores = []
    for a, b in (scaled(X, target, scaling) for scaling in scalings):
        for model in (skada.CORAL(), skada.SubspaceAlignment(n_components=30), skada.OTMapping()):
            with warnings.catch_warnings(action="ignore"):
                model.fit(np.vstack([a, b]), labels, sample_domain=domain)
            scores.append(100 * np.mean(model.predict(b) == truth))
    return scores


def report_ours():
    print_header("suite", "accuracy", "AUROC of confidence", "calibration error")
    for name, tasks in SUITES.items():
        accuracy, ranking, miscalibration = mean_over(tasks(), ours)
        print_row(name, f"{accuracy:.1f}", f"{ranking:.2f}", f"{miscalibration:.2f}")
    for title, suite in ("no shift", no_shift), ("a part of the source", parts):
        print_header(title, "standardised RBF SVC", "maniport")
        for name in dict.fromkeys(task[0] for task in suite()):
            tasks = [task for task in suite() if task[0] == name]
            plain, adapted = mean_over(tasks, unadapted)[1], mean_over(tasks, ours)[0]
            print_row(name, f"{plain:.1f}", f"{adapted:.1f}")
    print_header("conversion", "standardised RBF SVC", "maniport", "with half of the classes")
    for name, convert in CONVERSIONS.items():
        tasks = list(in_other_units(convert))
        adapted = (mean_over(some, ours)[0] for some in (tasks, uneven(tasks, range(1))))
        print_row(name, *(f"{cell:.1f}" for cell in (mean_over(tasks, unadapted)[1], *adapted)))
    print_header("suite, with half of the target's classes removed", "unadapted", "maniport")
    for suite in (surf, digits, gas, reviews, typed):
        name, tasks = suite.__name__, list(uneven(suite()))
        print_row(
            name, f"{mean_over(tasks, unadapted).max():.1f}", f"{mean_over(tasks, ours)[0]:.1f}"
        )


def report_peers():
    print_header(
        "suite", "unadapted", "skada", "unadapted, published features", "skada, published features"
    )
    for name, tasks in SHORT.items():
        cells = [mean_over(tasks(), peer).max() for peer in (unadapted, with_skada)]
        if name in ("table1", "surf"):
            cells += [
                mean_over(tasks(), peer, ["published"]).max() for peer in (unadapted, with_skada)
            ]
        print_row(name, *(f"{cell:.1f}" for cell in cells))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["ours", "peers"]:
        globals()[f"report_{part}"]()
