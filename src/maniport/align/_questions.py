"""Which comparisons to ask for."""

from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
from scipy.special import expit

from maniport._layout import Layout
from maniport._settings import check_number, generator
from maniport._types import Array, Seed
from maniport.align._basis import Basis
from maniport.align._inputs import read_tables
from maniport.numerics import ordinal
from maniport.numerics.kernels import whitener

#: Questions are chosen among this many random ones.
_POOL = 4000
MOST_QUESTIONS = 10_000
#: Random questions are the only ones that can expose an error that the model is sure of. Their
#: share falls from all to the second number as the answers for each data set pass the first.
_EXPLORE = (15, 0.03)
#: People cannot answer where the two distances differ by less than about this share.
_NEAR_TIE = 0.05
#: The posterior is narrowed along this many directions: those that the pool's answers turn on.
_N_DIRECTIONS = 150


def first_questions(datasets: Any, n: int, *, random_state: Seed = 0) -> Array:
    """Questions to ask before any answer exists; later, use `ManifoldAligner.suggest`.

    They go round the data sets, so that the first few already tie all of them together.

    Parameters
    ----------
    datasets : list or dict of array-like
    n : int
        Fewer come back only if there are not that many different questions.
    random_state : int, Generator or None, default=0

    Returns
    -------
    ndarray of shape (n, 3)
        An anchor and two candidates in random order, as indices into the stacked rows.
    """
    check_number("n", n, 1, MOST_QUESTIONS)
    _, layout, _ = read_tables(datasets)
    return random_questions(layout, n, set(), generator(random_state))


def question_keys(triplets: Array) -> list[tuple[int, ...]]:
    """What makes two questions the same: the candidates' order does not count."""
    return list(map(tuple, np.column_stack([triplets[:, 0], np.sort(triplets[:, 1:])]).tolist()))


def random_questions(
    layout: Layout, n: int, asked: set[tuple[int, ...]], rng: np.random.Generator
) -> Array:
    """Up to `n` new questions, with an anchor from one data set and candidates from another."""
    drawn = _draw(layout, 4 * n + 2 * len(asked) + 200, rng)
    return drawn[_fresh(drawn, asked)[:n]]


def informative_questions(
    problem: ordinal.Problem,
    fit: ordinal.Posterior,
    bases: list[Basis],
    layout: Layout,
    n: int,
    asked: set[tuple[int, ...]],
    rng: np.random.Generator,
) -> Array:
    """Up to `n` new questions: some at random, and the rest for what they would teach."""
    evidence = problem.votes.sum() / len(bases)
    n_random = rng.binomial(n, np.clip(2 - evidence / _EXPLORE[0], _EXPLORE[1], 1))
    landmarks = [basis.rows for basis in bases]
    rows = layout.stack(landmarks)
    pool = _draw(Layout.of(dict(enumerate(landmarks))), max(_POOL, 4 * n), rng)
    pool = pool[_fresh(rows[pool], asked)]
    on_landmarks = problem.on([basis.values for basis in bases], pool)
    chosen = rows[pool[_most_instructive(problem, on_landmarks, fit, n - n_random)]]
    extra = random_questions(layout, n - len(chosen), asked | set(question_keys(chosen)), rng)
    return rng.permutation(np.concatenate([chosen, extra]))


def _draw(layout: Layout, n: int, rng: np.random.Generator) -> Array:
    sizes = layout.sizes
    # Neighbours in the list come first, so that n_sets - 1 questions form a chain.
    orders = sorted(permutations(range(len(sizes)), 2), key=lambda ab: (ab[1] - ab[0]) % len(sizes))
    owners = np.resize(np.array(orders or [(0, 0)]), (n, 2))[:, [0, 1, 1]]
    limits = np.array(sizes)[owners]
    local = rng.integers(limits)
    local[:, 2] = (local[:, 1] + rng.integers(1, limits[:, 2])) % limits[:, 2]
    drawn = layout.bounds[owners] + local
    return drawn[(drawn[:, 1:] != drawn[:, :1]).all(axis=1)]


def _fresh(questions: Array, asked: set[tuple[int, ...]]) -> list[int]:
    """Where each question that has not been asked first occurs."""
    firsts: dict[tuple[int, ...], int] = {}
    for place, key in enumerate(question_keys(questions)):
        if key not in asked:
            firsts.setdefault(key, place)
    return list(firsts.values())


def _most_instructive(
    known: ordinal.Problem, pool: ordinal.Problem, fit: ordinal.Posterior, n: int
) -> list[int]:
    """Greedily pick the questions whose answers would most narrow the pool's doubtful margins.

    The posterior is Laplace's. Each pick narrows it, which steers the next picks elsewhere.
    """
    if not n or not len(pool.triplets):
        return []
    known = known.most_doubtful(fit, _POOL)
    # A function that the answers so far have not needed may yet be needed.
    fit = replace(
        fit, variances=fit.variances + known.prior * fit.variances.sum() / known.prior.sum()
    )
    margins, slopes = ordinal.linearise(known, fit)
    weights = known.votes.sum(axis=1) * expit(margins) * expit(-margins)
    slopes *= np.sqrt(weights)[:, None]
    root = whitener(slopes.T @ slopes, 1 + 1e-6 * float(np.vdot(slopes, slopes)))
    margins, slopes = ordinal.linearise(pool, fit)
    slopes = slopes @ root  # now the posterior is a unit sphere
    variances = np.vecdot(slopes, slopes)

    def information() -> Array:
        """What an answer is expected to add to the precision of its own margin (MacKay, 1992)."""
        damping = 1 / np.sqrt(1 + np.pi * variances / 8)
        return damping * expit(damping * margins) * expit(-damping * margins)

    lengths = ordinal.sides(pool.embed(fit.weights), pool.triplets)[1].mean(axis=1)
    open_ = np.sqrt(margins**2 + variances) > _NEAR_TIE * lengths
    stakes = (slopes.T * information()) @ slopes
    values, axes = np.linalg.eigh(stakes)
    slopes, values = slopes @ axes[:, -_N_DIRECTIONS:], np.maximum(values[-_N_DIRECTIONS:], 0)
    chosen: list[int] = []
    for _ in range(min(n, int(open_.sum()))):
        precision = information()
        gains = precision * (slopes**2 @ values) / (1 + precision * variances)
        # Answers are surer than the logistic curve says, so prefer those that could go either way.
        gains *= np.exp(-4 * margins**2 / (variances + 1e-9))
        chosen.append(best := int(np.argmax(np.where(open_, gains, -1))))
        open_[best] = False
        along = slopes[best] / np.linalg.norm(slopes[best])
        kept = 1 / np.sqrt(1 + precision[best] * variances[best])
        shares = slopes @ along
        slopes -= np.outer((1 - kept) * shares, along)
        variances = np.maximum(variances - (1 - kept**2) * shares**2, 0)
    return chosen
