"""Alignment against its peers: ``python -m benchmarks.alignment [scores|comparisons|pairs|speed]``.

cblearn needs an environment of its own; name that environment's interpreter in CBLEARN_PYTHON.
"""

import json
import os
import subprocess
import sys
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks import alignment_tasks as tasks
from benchmarks.curves import Curves
from benchmarks.large import rotated_surfaces
from benchmarks.timing import print_header, print_row, race, timed
from maniport import SDMA, LaplacianAligner, ManifoldAligner
from maniport.metrics import foscttm, triplet_accuracy
from maniport.numerics.neighbors import nearest

SEEDS = range(5)
#: The best of 2, 3 and 5 dimensions on each task, chosen on the true matches in its favour.
LAPLACIAN = {"snareseq": LaplacianAligner(3), "pbmc": LaplacianAligner(5)}


@cache
def worker():
    call = [os.environ["CBLEARN_PYTHON"], "-P", Path(__file__).with_name("cblearn_worker.py")]
    return subprocess.Popen(call, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def cblearn(sets, train, test, method="SOE", n_components=2):
    """Seconds and test accuracy."""
    job = {"method": method, "n_components": n_components, "n_rows": sum(map(len, sets))}
    print(json.dumps(job | {"triplets": train.tolist()}), file=worker().stdin, flush=True)
    seconds, embedding = json.loads(worker().stdout.readline())
    return seconds, triplet_accuracy(np.array(embedding), test)


def by_triplets(model, sets, train, test):
    try:
        with warnings.catch_warnings(action="ignore"):
            return model.fit(sets, triplets=train).score(test)
    except ValueError:  # SDMA's refusal of a collapsed solution scores as chance
        return 0.5


def by_pairs(model, sets, known, hidden):
    if model is None:
        from umap import AlignedUMAP

        with warnings.catch_warnings(action="ignore"):
            first, second = AlignedUMAP().fit(sets, relations=[dict(known.tolist())]).embeddings_
    else:
        first, second = model.fit(sets, pairs={(0, 1): known}).embeddings_
    return foscttm(first[hidden[:, 0]], second[hidden[:, 1]])


def report_scores():
    print_header("task", "ManifoldAligner", "peer")
    for task in ("coil", "heads", "surfaces"):
        for flip in (0, 0.1):
            draws = [tasks.comparisons(task, seed, flip=flip) for seed in SEEDS]
            ours = np.mean([by_triplets(ManifoldAligner(2), *draw) for draw in draws])
            print_row(
                f"{task}, {flip:.0%} wrong",
                f"{ours:.3f}",
                f"{np.mean([cblearn(*d)[1] for d in draws]):.3f}",
            )
    for n in (300, 1000, 22_801):
        draws = [tasks.material(seed, n) for seed in SEEDS]
        ours = np.mean([by_triplets(ManifoldAligner(4), *draw) for draw in draws])
        print_row(
            f"material, {n}",
            f"{ours:.3f}",
            f"{np.mean([cblearn(*d, 'TSTE', 4)[1] for d in draws]):.3f}",
        )
    for task, n in (("snareseq", 20), ("pbmc", 100)):
        draws = [tasks.pairs(task, seed, n) for seed in SEEDS]
        scores = [
            np.mean([by_pairs(m, *d) for d in draws]) for m in (ManifoldAligner(), LAPLACIAN[task])
        ]
        print_row(f"{task}, {n} pairs", *(f"{score:.4f}" for score in scores))


def report_comparisons(counts=(100, 400, 1600, 6400)):
    curves = Curves("comparisons", "comparisons", "test accuracy")
    methods = {
        "ManifoldAligner": partial(by_triplets, ManifoldAligner(2)),
        "SDMA": partial(by_triplets, SDMA()),
        "cblearn SOE": lambda *draw: cblearn(*draw)[1],
    }
    for task in ("coil", "heads", "surfaces"):
        for name, method in methods.items():
            scores = [
                [method(*tasks.comparisons(task, seed, n)) for seed in range(2)] for n in counts
            ]
            curves.add(task, name, counts, np.mean(scores, axis=1))
    curves.finish()


def report_pairs(counts=(20, 100, 500)):
    curves = Curves("pairs", "pairs", "FOSCTTM (lower is better)")
    for task in ("snareseq", "pbmc"):
        models = {
            "ManifoldAligner": ManifoldAligner(),
            "LaplacianAligner": LAPLACIAN[task],
            "AlignedUMAP": None,
        }
        for name, model in models.items():
            curves.add(
                task, name, counts, [by_pairs(model, *tasks.pairs(task, 0, n)) for n in counts]
            )
    curves.finish()


def report_speed():
    print_header("task", "peer", "our seconds", "its seconds", "ratio", "our score", "its score")

    def row(task, peer, ours, theirs):
        seconds = f"{ours[0]:.2f}", f"{theirs[0]:.1f}", f"{theirs[0] / ours[0]:.0f}"
        print_row(task, peer, *seconds, f"{ours[1]:.3f}", f"{theirs[1]:.3f}")

    draw = tasks.comparisons("surfaces", 0, 10_000, n_rows=1000)
    cblearn(*tasks.comparisons("surfaces", 0, 100))
    row(
        "2,000 rows, 10,000 triplets",
        "SOE",
        *race(partial(by_triplets, ManifoldAligner(), *draw)),
        cblearn(*draw),
    )

    by_pairs(None, *tasks.pairs("snareseq", 0, 20))  # compiles AlignedUMAP
    sets, places = rotated_surfaces(20_000, np.random.default_rng(0))
    partners = np.column_stack([np.arange(20_000), nearest(*places, 1)[1]])
    for task, draw in [
        ("pbmc, 100 pairs", tasks.pairs("pbmc", 0, 100)),
        ("2 x 20,000 rows, 100 pairs", (sets, partners[:100], partners[100:3100])),
    ]:
        (ours,) = race(partial(by_pairs, ManifoldAligner(), *draw), repeats=3)
        row(task, "AlignedUMAP", ours, timed(partial(by_pairs, None, *draw)))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["scores", "comparisons", "pairs", "speed"]:
        globals()[f"report_{part}"]()
