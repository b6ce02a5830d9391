"""Fit plus predict: AdaptiveClassifier against skada's CORAL pipelines."""

from functools import partial

import numpy as np
from skada import CORAL
from sklearn.linear_model import LogisticRegression

from benchmarks.adaptation_tasks import digits, made_up
from benchmarks.timing import print_header, print_row, race, timed
from maniport import AdaptiveClassifier


def ours(tasks):
    return np.mean([AdaptiveClassifier().fit_domains(*t[:3]).score(*t[2:]) for t in tasks])


def coral(classifier, tasks):
    scores = []
    for X, y, target, truth in tasks:
        domain = np.repeat([1, -1], [len(X), len(target)])
        labels = np.append(y, np.full(len(target), -1))
        pipeline = CORAL(classifier).fit(np.vstack([X, target]), labels, sample_domain=domain)
        scores.append(np.mean(pipeline.predict(target) == truth))
    return np.mean(scores)


def report_labelling():
    """A first fit of USPS to MNIST, and then rounds of five suggested labels."""
    _, X, y, target, truth = next(digits())
    model, given = AdaptiveClassifier(warm_start=True), np.full(len(truth), np.nan)
    print_header("labels", "fit, s", "suggest(5), s")
    for n_labels in range(0, 20, 5):
        fitting = timed(partial(model.fit_domains, X, y, target, given))[0]
        suggesting, rows = timed(partial(model.suggest, target, 5))
        given[rows] = truth[rows]
        print_row(n_labels, f"{fitting:.2f}", f"{suggesting:.2f}")


def main():
    suite = [task for _, *task in digits()]
    print(f"first call: {timed(partial(ours, suite))[0]:.2f} s")
    report_labelling()
    print_header("data", "method", "seconds", "its time over ours", "accuracy")
    for name, tasks, repeats in [("digits suite", suite, 5), ("40,000 rows", [made_up(40_000)], 1)]:
        rivals = {
            "AdaptiveClassifier": ours,
            "CORAL, default SVC": partial(coral, None),
            "CORAL, logistic regression": partial(coral, LogisticRegression(max_iter=1000)),
        }
        results = race(*(partial(rival, tasks) for rival in rivals.values()), repeats=repeats)
        for method, (seconds, accuracy) in zip(rivals, results, strict=True):
            ratio = seconds / results[0][0]
            print_row(name, method, f"{seconds:.2f}", f"{ratio:.1f}", f"{100 * accuracy:.1f}")


if __name__ == "__main__":
    main()
