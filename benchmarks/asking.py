"""Suggested against random comparisons, with simulated answers."""

import numpy as np
from joblib import Parallel, delayed

from benchmarks.alignment_tasks import comparisons, shuffled
from benchmarks.curves import Curves
from benchmarks.timing import print_header, print_row
from maniport import ManifoldAligner, first_questions
from maniport.metrics import triplet_margins

BATCH = 20
TASKS = ("coil", "heads", "surfaces")


def ask(task, seed, counts, flip=0.0, warm_start=True):
    """Test accuracy after each of `counts` answers. Ties are skipped, as in random draws."""
    rng = np.random.default_rng(seed)
    sets, hidden, test = shuffled(task, rng)
    model = ManifoldAligner(2, warm_start=warm_start, random_state=seed)
    questions = first_questions(sets, 2 * BATCH, random_state=seed)
    answers = ties = np.empty((0, 3), int)
    scores = []
    while len(scores) < len(counts):
        margins = triplet_margins(np.vstack(hidden), questions)
        turned = (margins < 0) != (rng.random(len(questions)) < flip)
        answered = np.where(turned[:, None], questions[:, [0, 2, 1]], questions)
        tied = np.abs(margins) < 1e-9
        answers = np.vstack([answers, answered[~tied]])[: counts[len(scores)]]
        ties = np.vstack([ties, questions[tied]])
        model.fit(sets, triplets=answers)
        if len(answers) == counts[len(scores)]:
            scores.append(model.score(test))
        questions = model.suggest(BATCH, exclude=ties)
    return scores


def at_random(task, seed, counts, flip=0.0):
    sets, train, test = comparisons(task, seed, max(counts), flip)
    return [ManifoldAligner(2).fit(sets, triplets=train[:n]).score(test) for n in counts]


def main(seeds=range(10)):
    curves = Curves("asking", "simulated answers", "test accuracy")
    rivals = {
        "suggested": (ask, [100, 200, 400]),
        "random": (at_random, [100, 200, 400, 800, 1600]),
    }
    for flip in (0.0, 0.1):
        for task in TASKS:
            for name, (method, counts) in rivals.items():
                runs = Parallel(-1)(delayed(method)(task, seed, counts, flip) for seed in seeds)
                curves.add(f"{task}, {flip:.0%} wrong", name, counts, np.mean(runs, axis=0))
    curves.finish()


def few_answers(seeds=range(10, 70)):
    """At 100 answers, scores vary too much for ten seeds to rank the rivals."""
    print_header("100 answers", "suggested", "random")
    for task in TASKS:
        runs = [
            np.ravel(Parallel(-1)(delayed(method)(task, seed, [100]) for seed in seeds))
            for method in (ask, at_random)
        ]
        print_row(task, *(f"{r.mean():.3f} ± {r.std(ddof=1) / len(r) ** 0.5:.3f}" for r in runs))


if __name__ == "__main__":
    main()
    few_answers()
