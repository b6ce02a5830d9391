"""Times of the aligner: ``python -m benchmarks.correspondence_speed [small|large|guessing]``.

`small` uses only what every release has, so running it with another release first on PYTHONPATH
compares the two.
"""

import sys
import tracemalloc
import warnings
from functools import partial

import numpy as np
from scipy.sparse.csgraph import shortest_path
from sklearn.neighbors import kneighbors_graph

from benchmarks import alignment_tasks as tasks
from benchmarks.large import product
from benchmarks.timing import print_header, print_row, race, timed
from maniport import ManifoldAligner
from maniport.datasets import make_surfaces, make_triplets
from maniport.metrics import foscttm


def fit(sets, **supervision):
    return ManifoldAligner().fit(sets, **supervision)


def report_small():
    sets, places = make_surfaces(100, random_state=0)
    answers = make_triplets(places, 400, random_state=0)
    faces, on_faces, _ = tasks.comparisons("heads", 0)
    jobs = {
        "200 rows, 400 triplets": partial(fit, sets, triplets=answers),
        "suggest(20) after that": partial(fit(sets, triplets=answers).suggest, 20),
        "heads, 400 triplets": partial(fit, faces, triplets=on_faces),
    }
    for task, n_pairs in ("snareseq", 20), ("pbmc", 20), ("pbmc", 100):
        sets, known, _ = tasks.pairs(task, 0, n_pairs)
        jobs[f"{task}, {n_pairs} pairs"] = partial(fit, sets, pairs={(0, 1): known})
    print_header("job", "seconds")
    for name, (seconds, _) in zip(jobs, race(*jobs.values(), repeats=3), strict=True):
        print_row(name, f"{seconds:.3f}")


def made_up_embeddings(n_rows, n_features=384):
    """Two noisy linear views of the same clustered rows, whose spectrum falls as a model's does."""
    rng = np.random.default_rng(0)
    scales = np.arange(5, 133, dtype=np.float32) ** -0.5
    centres = rng.standard_normal((50, 128), np.float32)
    hidden = (
        centres[rng.integers(50, size=n_rows)] + rng.standard_normal((n_rows, 128), np.float32)
    ) * scales
    views = []
    for _ in range(2):
        X = rng.random((n_rows, n_features), np.float32)
        X *= 0.2
        X += hidden @ np.linalg.qr(rng.normal(size=(n_features, 128)))[0].T.astype(np.float32)
        views.append(X)
    return views, hidden


def report_large(n_rows=1_000_000):
    sets, hidden = made_up_embeddings(n_rows // 2)
    supervision = {
        "100 pairs": {"pairs": tasks.first_rows(100)},
        "2,000 pairs": {"pairs": tasks.first_rows(2000)},
        "5,000 triplets": {"triplets": make_triplets([hidden[:, :3]] * 2, 5000, random_state=0)},
    }
    fit([X[:300] for X in sets], pairs=tasks.first_rows(20))  # compiles the kernels
    unit, _ = timed(partial(product, *sets))
    print_header(
        "supervision", "regime", "seconds", "in products", "GiB above the input", "FOSCTTM"
    )
    for name, told in supervision.items():
        tracemalloc.start()
        seconds, model = timed(partial(fit, sets, **told))
        peak = tracemalloc.get_traced_memory()[1] / 2**30
        tracemalloc.stop()
        score = foscttm(*(own[-2000:] for own in model.embeddings_))
        figures = f"{seconds:.1f}", f"{seconds / unit:.1f}", f"{peak:.2f}", f"{score:.3f}"
        print_row(name, model.regime_, *figures)
        del model


def by_pot(sets):
    """SCOT's recipe: steps over a neighbour graph, and the plan's barycentres of the second set.

    It stops at a tolerance of 1e-6, well before POT's default would.
    """
    from ot.gromov import entropic_gromov_wasserstein

    costs = []
    for X in sets:
        hops = shortest_path(kneighbors_graph(X, 50), directed=False, unweighted=True)
        hops[np.isinf(hops)] = hops[np.isfinite(hops)].max()
        costs.append(hops / hops.max())
    with warnings.catch_warnings(action="ignore"):
        plan = entropic_gromov_wasserstein(*costs, epsilon=5e-3, tol=1e-6)
    return plan @ sets[1] / plan.sum(axis=1, keepdims=True)


def report_guessing():
    from maniport.align._guess import guess_pairs

    sets, order = tasks.unpaired("pbmc", 0, 2000)
    ((seconds, guessed),) = race(partial(guess_pairs, sets), repeats=3)
    first, second = fit(sets, pairs=guessed).embeddings_
    its_seconds, placed = timed(partial(by_pot, sets))
    print_header("2,000 pbmc cells", "seconds", "times ours", "FOSCTTM")
    print_row("guess_pairs", f"{seconds:.2f}", "1.0", f"{foscttm(first, second[order]):.3f}")
    ratio, score = its_seconds / seconds, foscttm(placed, sets[1][order])
    print_row("POT", f"{its_seconds:.1f}", f"{ratio:.1f}", f"{score:.3f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["small", "large", "guessing"]:
        globals()[f"report_{part}"]()
