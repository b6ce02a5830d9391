"""A million rows: time beside one plain product, memory above the input, and accuracy."""

import tracemalloc
from functools import partial

import numpy as np

from benchmarks.adaptation_tasks import made_up
from benchmarks.timing import print_header, print_row, race
from maniport import AdaptiveClassifier, ManifoldAligner
from maniport.datasets import make_surfaces, make_triplets


def product(*sets):
    """Every row against 2,048 others, a chunk at a time."""
    others, out = np.ascontiguousarray(sets[0][:2048].T), np.empty((2000, 2048), np.float32)
    for X in sets:
        for start in range(0, len(X), 2000):
            np.matmul(X[start : start + 2000], others, out=out)


def adapt(n_rows):
    X, y, target, truth = made_up(n_rows)
    return (X, target), lambda: np.mean(
        AdaptiveClassifier().fit_domains(X, y, target).predict(target) == truth
    )


def rotated_surfaces(n_rows, rng):
    surfaces, places = make_surfaces(n_rows, random_state=rng)
    turns = np.linalg.qr(rng.normal(size=(2, 50, 3)))[0].astype(np.float32)
    return [X.astype(np.float32) @ turn.T for X, turn in zip(surfaces, turns, strict=True)], places


def align(n_rows):
    rng = np.random.default_rng(0)
    sets, places = rotated_surfaces(n_rows // 2, rng)
    train, test = (make_triplets(places, 5000, random_state=rng) for _ in range(2))
    return sets, lambda: ManifoldAligner().fit(sets, triplets=train).score(test)


def main():
    print_header("job", "rows", "seconds", "in products", "GiB above the input", "accuracy")
    for job in (adapt, align):
        for n_rows in (100_000, 1_000_000):
            sets, run = job(n_rows)
            (seconds, accuracy), (unit, _) = race(run, partial(product, *sets), repeats=1)
            tracemalloc.start()
            run()
            peak = tracemalloc.get_traced_memory()[1] / 2**30
            tracemalloc.stop()
            print_row(
                job.__name__,
                f"{n_rows:,}",
                f"{seconds:.2f}",
                f"{seconds / unit:.1f}",
                f"{peak:.2f}",
                f"{accuracy:.3f}",
            )


if __name__ == "__main__":
    main()
