"""Seconds for every public estimator, metric and command, on small and large inputs."""

import subprocess
import sys
import tempfile
import warnings
from functools import partial

import numpy as np
import polars as pl
import scipy.sparse as sp

import maniport as mp
from benchmarks.adaptation_tasks import made_up
from benchmarks.large import rotated_surfaces
from benchmarks.timing import print_header, print_row, race, timed
from maniport.datasets import make_triplets
from maniport.numerics.neighbors import nearest


def show(name, functions):
    functions[0]()
    print_row(name, *(f"{timed(function)[0]:.3g}" if function else "" for function in functions))


def adapt(Estimator, X, y, target, _):
    model = Estimator().fit_domains(X, y, target)
    return model.predict(target) if hasattr(model, "predict") else model.transform(target)


def adapting():
    X, y, target, truth = made_up(20_000, n_features=5000)
    sparse = sp.csr_array(X * (X > 6)), y, sp.csr_array(target * (target > 6)), truth
    tasks = [made_up(200), made_up(20_000), made_up(20_000, n_classes=500), sparse]
    print_header("fit and apply", "200 rows", "20,000", "500 classes", "sparse, 5,000 wide")
    for name in mp.__all__:
        if hasattr(Estimator := getattr(mp, name), "fit_domains"):
            show(name, [partial(adapt, Estimator, *task) for task in tasks])
    model = mp.AdaptiveClassifier().fit_domains(*tasks[1][:3])
    print(f"\none row: {1e3 * race(lambda: model.predict(tasks[1][2][:1]))[0][0]:.1f} ms")


def aligning():
    rng, rows = np.random.default_rng(0), {}
    for n in (100, 10_000, 500_000):
        sets, places = rotated_surfaces(n, rng)
        triplets = make_triplets(places, min(4 * n, 40_000), random_state=rng)
        pairs = {(0, 1): np.column_stack([np.arange(50), nearest(places[0][:50], places[1], 1)[1]])}
        model = mp.ManifoldAligner().fit(sets, triplets=triplets)
        first, second = model.embeddings_
        labels = (10 * places[0][:, 0]).astype(int)
        large = n > 10_000
        for name, function in {
            "ManifoldAligner": partial(mp.ManifoldAligner().fit, sets, triplets=triplets),
            "SDMA": None if large else partial(mp.SDMA().fit, sets, triplets=triplets),
            "LaplacianAligner": None
            if large
            else partial(mp.LaplacianAligner().fit, sets, pairs=pairs),
            "match": model.match,
            "transfer": partial(model.transfer, labels),
            "suggest(20)": partial(model.suggest, 20),
            "find_pairs": partial(mp.find_pairs, sets),
            "triplet_accuracy": partial(model.score, triplets),
            "label_transfer_accuracy": partial(
                mp.metrics.label_transfer_accuracy, first, labels, second, labels
            ),
            "foscttm": None if large else partial(mp.metrics.foscttm, first, second),
        }.items():
            rows.setdefault(name, []).append(function)
    print_header("", "200 rows", "20,000", "1,000,000")
    for name, functions in rows.items():
        show(name, functions)


def commands(folder):
    for n in (200, 20_000):
        X, y, target, _ = made_up(n)
        pl.DataFrame(X).with_columns(kind=y).write_csv(f"{folder}/old{n}.csv")
        pl.DataFrame(target).write_csv(f"{folder}/new{n}.csv")

    def call(command):
        words = [sys.executable, "-m", "maniport", *command.split()]
        return partial(subprocess.run, words, cwd=folder, check=True, capture_output=True)

    print_header("command", "200 rows", "20,000")
    show("--help", [call("--help")])
    for command in (
        "adapt old{n}.csv new{n}.csv --label kind -o out.csv --save model{n}",
        "apply model{n} new{n}.csv -o out.csv",
        "align old{n}.csv new{n}.csv --shared-features -o out",
    ):
        show(command.split()[0], [call(command.format(n=n)) for n in (200, 20_000)])


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
        adapting()
        aligning()
        commands(folder)
