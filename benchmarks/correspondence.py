"""Alignment from pairs, beside simple baselines: ``python -m benchmarks.correspondence [PART...]``.

A part is embeddings, unequal, guessing or batches; or an npz file with two models' embeddings of
the same rows, which is scored as the embeddings are.
"""

import sys
import warnings
from itertools import combinations

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import normalize

from benchmarks import alignment_tasks as tasks
from benchmarks.timing import print_header, print_row
from maniport import ManifoldAligner, find_pairs
from maniport.align._guess import guess_pairs
from maniport.datasets._files import locate
from maniport.metrics import foscttm

SEEDS = range(5)
CASES = {f"same, {n}": (n, True) for n in (5, 20)}
CASES |= {f"other, {n:,}": (n, False) for n in (20, 100, 500, 2000)}


def top_1(first, second):
    """How often a row's nearest in the other set is its partner."""
    return np.mean(pairwise_distances_argmin(first, second) == np.arange(len(first)))


def procrustes(paired, new):
    """Within the span of the pairs, since the rotation is arbitrary outside it."""
    left, _, right = np.linalg.svd(paired[0].T @ paired[1], full_matrices=False)
    rank = len(paired[0])
    return top_1(normalize(new[0] @ left[:, :rank]), normalize(new[1] @ right[:rank].T))


def cca(paired, new, ridge):
    """Regularised, with each direction weighed by its correlation."""
    grams = [X.T @ X for X in paired]
    factors = [cholesky(G + ridge * G.trace() / len(G) * np.eye(len(G))) for G in grams]
    white = [solve_triangular(R, np.eye(len(R))) for R in factors]
    left, rho, right = np.linalg.svd((paired[0] @ white[0]).T @ (paired[1] @ white[1]), False)
    return top_1(
        *map(normalize, (new[0] @ white[0] @ left * rho, new[1] @ white[1] @ right.T * rho))
    )


def retrieve(task, n_pairs, same_rows):
    sets, new = tasks.retrieval(task, n_pairs, same_rows)
    model = ManifoldAligner().fit(sets, pairs=tasks.first_rows(n_pairs))
    translated = model.transfer(sets[1], 1, 0, rows=new[0])
    means = [X.mean(axis=0) for X in sets]
    paired = [normalize(X[:n_pairs] - mean) for X, mean in zip(sets, means, strict=True)]
    centred = [X - mean for X, mean in zip(new, means, strict=True)]
    return (
        procrustes(paired, centred),
        max(cca(paired, centred, ridge) for ridge in (0.01, 0.1, 1, 10)),
        top_1(model.transform(new[0], 0), model.transform(new[1], 1)),
        top_1(normalize(translated), normalize(new[1])),
    )


def report_embeddings(names=("news", "digits", "faces")):
    for task in names:
        n_rows = len(tasks.embeddings(task)[0][0]) - tasks.embeddings(task)[1]
        cases = {name: case for name, case in CASES.items() if case[0] < n_rows}
        print_header(task, *cases)
        scores = np.transpose([retrieve(task, *case) for case in cases.values()])
        for name, row in zip(("Procrustes", "CCA", "transform", "transfer"), scores, strict=True):
            print_row(name, *(f"{score:.3f}" for score in row))


def transfer_classes(task, seed):
    """The share of right labels: ours, and the nearest paired row's."""
    sets, (known, truth), n_pairs = tasks.unequal(task, seed)
    ours = ManifoldAligner().fit(sets, pairs=tasks.first_rows(n_pairs)).transfer(known)
    nearest = known[pairwise_distances_argmin(sets[1], sets[1][:n_pairs])]
    return np.mean(ours == truth), np.mean(nearest == truth)


def report_unequal():
    print_header("task", "ManifoldAligner", "nearest paired row")
    for task in ("snareseq", "pbmc", "digits"):
        scores = np.mean([transfer_classes(task, seed) for seed in SEEDS], axis=0)
        print_row(task, *(f"{score:.3f}" for score in scores))


def guess(task, seed, n_rows=None):
    """FOSCTTM with no supervision, and whether that drew a warning."""
    sets, order = tasks.unpaired(task, seed, n_rows)
    with warnings.catch_warnings(record=True, action="always") as caught:
        guessed = guess_pairs(sets, random_state=seed)
    first, second = ManifoldAligner().fit(sets, pairs=guessed).embeddings_
    return foscttm(first, second[order]), bool(caught)


def report_guessing():
    print_header("task", "FOSCTTM", "worst", "runs that warn", "runs over 0.2 that do not")
    for task in ("snareseq", "pbmc", "news", "digits", "faces"):
        scores, warned = np.transpose([guess(task, seed) for seed in SEEDS])
        counts = int(warned.sum()), np.sum((warned == 0) & (scores > 0.2))
        print_row(task, f"{scores.mean():.3f}", f"{scores.max():.3f}", *counts)


def batches(name):
    """Each batch's rows, and their classes."""
    with np.load(locate("batches", f"{name}.npz")) as file:
        X, y, batch = file["X"].astype(np.float32), file["label"], file["domain"]
    return ({str(own): values[batch == own] for own in np.unique(batch)} for values in (X, y))


def report_batches():
    print_header("data", "batches", "pairs", "of one class")
    for name in ("jurkat_293t", "pbmc", "cell_lines"):
        sets, classes = batches(name)
        found = find_pairs(sets)
        right = {(a, b): classes[a][p[:, 0]] == classes[b][p[:, 1]] for (a, b), p in found.items()}
        if name == "jurkat_293t":
            groups = {", ".join(key): right[key] for key in combinations(sets, 2)}
        else:
            groups = {"all": np.concatenate(list(right.values()))}
        for key, own in groups.items():
            print_row(name, key, len(own), f"{own.mean():.2f}" if len(own) else "")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["embeddings", "unequal", "guessing", "batches"]:
        report_embeddings([part]) if part.endswith(".npz") else globals()[f"report_{part}"]()
