"""The adaptation suites. Each yields ``(name, X_source, y_source, X_target, y_target)``."""

from functools import cache
from itertools import permutations

import numpy as np
from sklearn import datasets as bundled
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize, scale

from maniport import datasets

office = cache(datasets.fetch_office_caltech)

TABLE1_PAIRS = [
    ("caltech", "amazon"),
    ("caltech", "dslr"),
    ("amazon", "caltech"),
    ("amazon", "webcam"),
    ("webcam", "caltech"),
    ("webcam", "amazon"),
    ("dslr", "amazon"),
    ("dslr", "webcam"),
]


def published_features(X):
    """What published results on SURF start from: rows that sum to 1, then z-scored columns."""
    return scale(normalize(X, "l1"))


def table1(seeds=range(20)):
    for source, target in TABLE1_PAIRS:
        X, y = office(source)
        per_class = 20 if source in ("amazon", "caltech") else 8
        for seed in seeds:
            rng = np.random.default_rng(seed)
            rows = [rng.choice(np.flatnonzero(y == c), per_class, replace=False) for c in set(y)]
            rows = np.concatenate(rows)
            yield f"{source} to {target}", X[rows], y[rows], *office(target)


def surf():
    for source, target in permutations(["amazon", "caltech", "dslr", "webcam"], 2):
        yield f"{source} to {target}", *office(source), *office(target)


def googlenet():
    for source, target in permutations(["amazon", "dslr", "webcam"], 2):
        yield f"{source} to {target}", *office(source, "googlenet"), *office(target, "googlenet")


def missing_classes(seeds=range(5)):
    for pair, (name, X_source, y_source, X, y) in enumerate(googlenet()):
        for seed in seeds:
            kept = np.random.default_rng([seed, pair]).choice(np.unique(y), 4, replace=False)
            rows = np.isin(y, kept)
            yield name, X_source, y_source, X[rows], y[rows]


def digits():
    fetch = datasets.fetch_usps_mnist
    for source, target in permutations(["usps", "mnist"]):
        yield f"{source} to {target}", *fetch(source), *fetch(target)


def gas():
    for batch in (2, 3, 6):
        yield f"1 to {batch}", *datasets.fetch_gas_drift(1), *datasets.fetch_gas_drift(batch)


def reviews():
    fetch = datasets.fetch_reviews
    for pair in (["books", "elec"], ["dvd", "kitchen"]):
        for source, target in permutations(pair):
            yield f"{source} to {target}", *fetch(source), *fetch(target)


def typed():
    X, y = bundled.load_digits(return_X_y=True)
    handwritten, printed = (X / 16, y), datasets.make_typed_digits()
    yield "handwritten to typed", *handwritten, *printed
    yield "typed to handwritten", *printed, *handwritten


def uneven(tasks, seeds=range(2)):
    """The same tasks, with half of the target's classes removed at random."""
    for number, (name, X_source, y_source, X, y) in enumerate(tasks):
        for seed in seeds:
            classes = np.random.default_rng([seed, number]).permutation(np.unique(y))
            rows = np.isin(y, classes[len(classes) // 2 :])
            yield name, X_source, y_source, X[rows], y[rows]


def no_shift(seeds=range(5)):
    """Ordinary data sets, split in half at random."""
    iris, species = bundled.load_iris(return_X_y=True)
    sets = {
        "iris": (iris, species),
        "iris petals": (iris[:, 2:], species),
        "wine": bundled.load_wine(return_X_y=True),
        "breast cancer": bundled.load_breast_cancer(return_X_y=True),
        "digits": bundled.load_digits(return_X_y=True),
        "moons": bundled.make_moons(400, noise=0.2, random_state=0),
        "circles": bundled.make_circles(400, noise=0.1, factor=0.5, random_state=0),
    }
    for name, (X, y) in sets.items():
        for seed in seeds:
            X_source, X_target, y_source, y_target = train_test_split(
                X, y, test_size=0.5, random_state=seed
            )
            yield name, X_source, y_source, X_target, y_target


def parts(seeds=range(5)):
    """No feature drifts, but the target holds only the rows with a high value of one."""
    for name, X_source, y_source, X, y in no_shift(seeds):
        column = X[:, X.var(axis=0).argmax()]
        rows = column > np.median(column)
        yield name, X_source, y_source, X[rows], y[rows]


CONVERSIONS = {
    "none": lambda X: X,
    "all times 1,000": lambda X: 1000 * X,
    "one times 1,000": lambda X: np.c_[X[:, :-1], 1000 * X[:, -1]],
    "one as °F": lambda X: np.c_[X[:, :-1], 1.8 * X[:, -1] + 32],
    "all plus 273": lambda X: X + 273,
    "all plus a deviation": lambda X: X + X.std(axis=0),
    "all squeezed to a quarter": lambda X: (X + 3 * X.mean(axis=0)) / 4,
}


def in_other_units(convert):
    """The sets with no shift, after `convert` has changed the target's features."""
    for name, X_source, y_source, X, y in no_shift():
        yield name, X_source, y_source, convert(X), y


def made_up(n_rows, n_features=256, n_classes=10, seed=0):
    """Classes of three clusters, and a target that is turned a little, stretched and moved."""
    rng = np.random.default_rng(seed)
    centres = 0.8 * rng.standard_normal((3 * n_classes, 24), np.float32)
    mixing = rng.standard_normal((24, n_features), np.float32) / np.float32(3)
    drift = 0.2 * rng.standard_normal((24, n_features), np.float32)
    offset = rng.standard_normal(n_features, np.float32)
    task = []
    for shift in (0, 1):
        clusters = rng.integers(3 * n_classes, size=n_rows // 2)
        X = rng.standard_normal((len(clusters), n_features), np.float32)
        for start in range(0, len(X), 10_000):
            own = centres[clusters[start : start + 10_000]]
            hidden = own + rng.standard_normal(own.shape, np.float32)
            X[start : start + 10_000] += hidden @ (mixing + shift * drift) + shift * offset
        task += [X, clusters % n_classes]
    return task


SUITES = {
    "table1": table1,
    "surf": surf,
    "googlenet": googlenet,
    "missing classes": missing_classes,
    "digits": digits,
    "gas": gas,
    "reviews": reviews,
}
