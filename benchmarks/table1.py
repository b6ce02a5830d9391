"""Table 1 of Shrivastava, Shekhar and Patel (2014), rebuilt: mean and deviation over 20 draws."""

from itertools import product

import numpy as np
from joblib import Parallel, delayed
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import maniport as mp
from benchmarks.adaptation_tasks import TABLE1_PAIRS, published_features, table1
from benchmarks.timing import print_header, print_row

PUBLISHED = {
    "K-SVD": [20.5, 19.8, 20.2, 16.9, 13.2, 14.2, 14.3, 46.8],
    "interpolation": [45.4, 42.3, 40.4, 37.9, 36.3, 38.3, 39.1, 86.2],
    "SGF": [36.8, 32.6, 35.3, 31.0, 21.7, 27.5, 32.0, 66.0],
    "GFK": [40.5, 41.1, 37.9, 35.7, 29.3, 35.5, 36.1, 79.1],
    "parallel transport": [49.4, 48.2, 41.4, 40.4, 37.1, 38.7, 38.2, 84.8],
}
NAMES = ["unadapted SVM", *PUBLISHED, "AdaptiveClassifier"]
#: The paper chose d from 5 to 15 and K from 6 to 12 for each pair.
GRID = list(product((5, 8, 15), (6, 12)))


def scores(X, y, target, truth):
    a, b = published_features(X), published_features(target)
    svm, neighbour = LinearSVC(C=1e-3), KNeighborsClassifier(1)
    found = [svm.fit(a, y).score(b, truth)]
    for step, classifier in [
        (mp.KSVD(), svm),
        (mp.DictionaryInterpolation(), svm),
        (mp.SampledGeodesicFlow(), neighbour),
        (mp.GeodesicFlowKernel(), neighbour),
    ]:
        step.fit_domains(a, y, b)
        found.append(classifier.fit(step.transform(a, 0), y).score(step.transform(b), truth))
    models = [mp.ParallelTransportClassifier(), mp.AdaptiveClassifier()]
    models += [mp.ParallelTransportClassifier(d, n_transported=K) for d, K in GRID]
    return found + [model.fit_domains(X, y, target).score(target, truth) for model in models]


def main():
    results = Parallel(-1)(delayed(scores)(*task) for _, *task in table1())
    results = 100 * np.reshape(results, (len(TABLE1_PAIRS), 20, -1))
    tuned = [own[:, len(NAMES) + own[:, len(NAMES) :].mean(axis=0).argmax()] for own in results]
    rows = dict(zip(NAMES, np.moveaxis(results, 2, 0), strict=False))
    rows["parallel transport, tuned on target labels"] = np.array(tuned)
    print_header("method", *(f"{a[0]}→{b[0]}".upper() for a, b in TABLE1_PAIRS), "mean")
    for name, draws in rows.items():
        print_row(
            name,
            *(f"{own.mean():.1f} ± {own.std():.1f}" for own in draws),
            f"**{draws.mean():.1f}**",
        )
        if name in PUBLISHED:
            print_row(
                "*published*", *(f"*{x:.1f}*" for x in (*PUBLISHED[name], np.mean(PUBLISHED[name])))
            )


if __name__ == "__main__":
    main()
