"""SDMA against cvxpy with SCS, on a large problem, and on its accuracy tasks."""

import numpy as np

from benchmarks.alignment_tasks import comparisons
from benchmarks.timing import print_header, print_row, race, timed
from maniport import SDMA
from maniport.metrics import triplet_accuracy, triplet_margins
from maniport.numerics.sdp import Problem, principal_components
from tests.sdp_oracle import program


def against_scs():
    sets, train, test = comparisons("surfaces", 0, 1000, n_rows=250)
    first, tuned = timed(lambda: SDMA().fit(sets, triplets=train))
    (ours, model), (choosing, _) = race(
        lambda: SDMA(alpha=tuned.alpha_).fit(sets, triplets=train),
        lambda: SDMA().fit(sets, triplets=train),
    )
    problem, K = program(model.regularizer_, train, [250, 250], model.alpha_)
    theirs, _ = timed(lambda: problem.solve(solver="SCS", eps=1e-4))
    values, vectors = np.linalg.eigh(K.value)
    # SCS's matrix is only nearly semi-definite and centred, so judge the nearest one that is.
    exact = Problem(model.regularizer_, train, np.array([0, 250, 500]), model.alpha_)
    F = exact.projected(vectors * np.sqrt(np.maximum(values, 0)))
    embedding = principal_components(F, 2)
    print(f"first call: {first:.2f} s")
    print_header(
        "solver", "seconds", "SCS's time over this", "objective", "violation", "test accuracy"
    )
    for name, seconds, objective, violation, accuracy in [
        ("SDMA, given alpha", ours, model.objective_, model.violation_, model.score(test)),
        ("SDMA, choosing alpha", choosing, tuned.objective_, tuned.violation_, tuned.score(test)),
        (
            "cvxpy with SCS",
            theirs,
            np.vdot(F, exact.cost() @ F),
            -triplet_margins(F, train).min() / np.vecdot(F, F).mean(),
            triplet_accuracy(embedding, test),
        ),
    ]:
        print_row(
            name,
            f"{seconds:.3f}",
            f"{theirs / seconds:.0f}",
            f"{objective:.5f}",
            f"{violation:.0e}",
            f"{accuracy:.3f}",
        )


def by_size():
    print_header("rows", "triplets", "seconds", "gap", "violation", "rank", "test accuracy")
    for n_rows in (5000, 24_000):
        sets, train, test = comparisons("surfaces", 0, 2 * n_rows, n_rows=n_rows // 2)
        seconds, model = timed(lambda s=sets, t=train: SDMA().fit(s, triplets=t))
        figures = f"{model.duality_gap_:.1e}", f"{model.violation_:.1e}", model.factor_.shape[1]
        print_row(n_rows, len(train), f"{seconds:.1f}", *figures, f"{model.score(test):.3f}")


def accuracy():
    print_header("task, 2,000 clean triplets", "test accuracy")
    for task, options in [("coil", {}), ("heads", {}), ("surfaces", {"n_rows": 250})]:
        draws = (comparisons(task, seed, 2000, **options) for seed in range(5))
        scores = [SDMA().fit(sets, triplets=train).score(test) for sets, train, test in draws]
        print_row(task, f"{np.mean(scores):.3f}")


if __name__ == "__main__":
    against_scs()
    accuracy()
    by_size()
