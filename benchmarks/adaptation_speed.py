"""Fit plus predict: AdaptiveClassifier against skada's CORAL pipelines."""

from functools import partial

import numpy as np
from skada import CORAL
from sklearn.linear_model import LogisticRegression

from benchmarks.adaptation_tasks import digits
from benchmarks.timing import print_header, print_row, race, timed
from maniport import AdaptiveClassifier


def made_up(n_rows, n_features=256, seed=0):
    """Ten classes of three clusters, and a target that is turned a little, stretched and moved."""
    rng = np.random.default_rng(seed)
    centres = 0.8 * rng.standard_normal((30, 24), np.float32)
    mixing = rng.standard_normal((24, n_features), np.float32) / np.float32(3)
    drift = 0.2 * rng.standard_normal((24, n_features), np.float32)
    offset = rng.standard_normal(n_features, np.float32)
    task = []
    for shift in (0, 1):
        clusters = rng.integers(30, size=n_rows // 2)
        X = rng.standard_normal((len(clusters), n_features), np.float32)
        for start in range(0, len(X), 10_000):
            own = centres[clusters[start : start + 10_000]]
            hidden = own + rng.standard_normal(own.shape, np.float32)
            X[start : start + 10_000] += hidden @ (mixing + shift * drift) + shift * offset
        task += [X, clusters % 10]
    return task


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


def main():
    suite = [task for _, *task in digits()]
    print(f"first call: {timed(partial(ours, suite))[0]:.2f} s")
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
