"""Semi-definite manifold alignment."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from maniport._chunks import serial_blas
from maniport._errors import InputError
from maniport._progress import announce
from maniport._settings import check_choice, check_number, generator
from maniport._types import Array, Seed
from maniport.align._base import Aligner
from maniport.align._implied import triplets_from_labels
from maniport.align._inputs import read_datasets, read_metrics
from maniport.align._supervision import read_supervision
from maniport.align.paper._alpha import choose_alpha
from maniport.align.paper._regularizer import check_graph_size, pair_penalty, roughness
from maniport.metrics import triplet_margins
from maniport.numerics.sdp import Problem, Solution, principal_components, solve

#: Shares of its own triplets below which an embedding draws a warning; is refused, where no
#: alpha did better; and is refused even with an alpha that the caller chose.
_DOUBTFUL, _USELESS, _HOPELESS = 0.8, 0.7, 0.6


class CollapseWarning(UserWarning):
    """The solution fills fewer dimensions than were asked for, or fails many of its triplets."""


class SDMA(Aligner):
    """Semi-definite manifold alignment (Xiong, Wang and Zhang, 2007), with a certified optimum.

    With ``<A_c, K> = |h_i - h_j|^2 - |h_i - h_k|^2`` for triplet c, it solves::

        min <M + alpha sum_c A_c, K>   s.t.   <A_c, K> <= 0,  tr K_ss = 1,  K_ss 1 = 0,  K psd

    Every triplet is a hard constraint, so the answers must be many and right. Otherwise, or to
    place new rows, use `ManifoldAligner`.

    Parameters
    ----------
    n_components : int, default=2
    alpha : float or "auto", default="auto"
        The reward for margins. Too little leaves each data set in dimensions of its own, and too
        much lays all on a line. "auto" chooses by cross-validation on the triplets.
    mu : float, default=1
        Each pair adds ``mu |h_i - h_j|^2``. A row's neighbours have a total weight of about 1.
    regularizer : {"laplacian", "lle"}, default="laplacian"
    n_neighbors : int, default=5
    metric : str, or a list or dict with one for each data set, default="auto"
        As in `ManifoldAligner`.
    rank : int, optional
        Pins the rank of ``K``. At `n_components` that is the poster's QCQP, which is not convex:
        the result is a local optimum, and ``duality_gap_`` bounds how far it is from the best.
    tol : float, default=1e-3
        The largest relative duality gap, and the largest violation of a triplet as a share of the
        mean squared row norm.
    max_iter : int, default=100_000
        The most gradient steps.
    random_state : int, Generator or None, default=0

    Attributes
    ----------
    embeddings_ : list of ndarray of shape (n_rows, n_components)
        The leading principal components of ``factor_``, for each data set.
    factor_ : ndarray of shape (n_stacked_rows, rank)
        ``F``, with ``K = F F'``.
    regularizer_ : sparse matrix of shape (n_stacked_rows, n_stacked_rows)
        ``M``, pairs included.
    alpha_, objective_ : float
    lower_bound_ : float
        No feasible ``K`` has a lower objective.
    duality_gap_ : float
        ``objective_ - lower_bound_``, over ``tr(MK) + alpha sum |margins|``.
    violation_ : float
    converged_ : bool
    n_iter_ : int

    Examples
    --------
    >>> from maniport.datasets import make_surfaces, make_triplets
    >>> surfaces, places = make_surfaces(250, random_state=0)
    >>> model = SDMA().fit(surfaces, triplets=make_triplets(places, 2000, random_state=0))
    >>> model.duality_gap_ < 1e-3, model.score(make_triplets(places, 1000, random_state=1)) > 0.85
    (True, True)
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        alpha: float | str = "auto",
        mu: float = 1.0,
        regularizer: str = "laplacian",
        n_neighbors: int = 5,
        metric: Any = "auto",
        rank: int | None = None,
        tol: float = 1e-3,
        max_iter: int = 100_000,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.mu = mu
        self.regularizer = regularizer
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.rank = rank
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(
        self, datasets: Any, *, triplets: Any = None, pairs: Any = None, labels: Any = None
    ) -> Self:
        """Solve the program. The arguments are those of `ManifoldAligner.fit`."""
        sets, layout = read_datasets(datasets)
        n_rows = layout.n_rows
        self._check_settings(n_rows)
        metrics = read_metrics(layout, self.metric)
        known = read_supervision(layout, triplets, pairs, labels)
        rng = generator(self.random_state)
        with serial_blas():
            announce("Building the neighbour graphs")
            M = roughness(sets, metrics, layout, self.regularizer, self.n_neighbors)
            M = M + self.mu * pair_penalty(known.pairs, n_rows)
            implied = triplets_from_labels(known, 4 * known.n_labelled, rng)
            problem = Problem(M, np.concatenate([known.triplets, implied]), layout.bounds, 0.0)
            if self.alpha == "auto":
                announce("Choosing alpha")
                alpha, foresight = choose_alpha(problem, self.n_components, rng)
            else:
                alpha, foresight = float(self.alpha), np.nan
            announce("Solving")
            problem = replace(problem, alpha=alpha)
            solution = solve(problem, self.tol, self.max_iter, rng)
            if self.rank is not None and solution.status != "infeasible":
                solution = solve(problem, self.tol, self.max_iter, rng, solution, self.rank)
        embedding = principal_components(solution.factor, self.n_components)
        self._judge(problem, solution, embedding, foresight)
        self._keep(layout, layout.split(embedding))
        self.factor_, self.regularizer_, self.alpha_ = solution.factor, M, alpha
        self.objective_, self.lower_bound_ = solution.objective, solution.bound
        self.duality_gap_, self.violation_ = solution.gap, solution.violation
        self.converged_, self.n_iter_ = solution.status == "solved", solution.n_steps
        return self

    def _check_settings(self, n_rows: int) -> None:
        check_graph_size("SDMA", n_rows)
        check_number("n_components", self.n_components, 1, n_rows - 1)
        check_number("alpha", self.alpha, 0, integer=False, also=("auto",))
        check_number("mu", self.mu, 0, integer=False, above=True)
        check_number("n_neighbors", self.n_neighbors, 1)
        check_number("rank", self.rank, self.n_components, n_rows, also=(None,))
        check_number("tol", self.tol, 0, 1, integer=False, above=True)
        check_number("max_iter", self.max_iter, 1)
        check_choice("regularizer", self.regularizer, ("laplacian", "lle"))

    def _judge(
        self, problem: Problem, solution: Solution, embedding: Array, foresight: float
    ) -> None:
        """Refuse a solution that is of no use, and warn of one that is doubtful.

        `foresight` is the share of held-out triplets that this alpha predicted, if that is known.
        """
        advice = "If some answers may be wrong, use ManifoldAligner, which can overrule them."
        if solution.status == "infeasible":
            raise InputError(f"The problem is infeasible: the triplets cannot all hold. {advice}")
        if solution.status == "unfinished":
            warnings.warn(
                f"SDMA did not converge in {solution.n_steps} steps: the gap is {solution.gap:.1e} "
                f"and the worst violation {solution.violation:.1e}, against tol={self.tol}. Raise "
                f"max_iter{' or rank' if self.rank else ''}. {advice}",
                ConvergenceWarning,
                stacklevel=3,
            )
            return
        tie = min(self.tol, 1e-2) * np.mean(np.vecdot(solution.factor, solution.factor))
        margins = triplet_margins(embedding, problem.triplets)
        held = np.mean((margins > tie) + 0.5 * (np.abs(margins) <= tie)) if len(margins) else 1
        spans = np.linalg.norm(embedding, axis=0)
        n_used = np.count_nonzero(spans > 0.02 * spans[0])
        if held < _DOUBTFUL or foresight < _HOPELESS:
            auto = self.alpha == "auto"
            unseen = f", and {foresight:.0%} of held-out ones" if np.isfinite(foresight) else ""
            message = (
                f"The solution has collapsed: in {self.n_components} dimensions it satisfies "
                f"{held:.0%} of its own triplets, with ties as half{unseen}. SDMA needs many "
                f"answers{'' if auto else ', and an alpha that suits them'}. {advice}"
            )
            blind = foresight < _HOPELESS and len(margins) >= 300  # with fewer, that may be luck
            if blind or held < (_USELESS if auto else _HOPELESS):
                raise InputError(message)
            warnings.warn(message, CollapseWarning, stacklevel=3)
        elif n_used < self.n_components:
            warnings.warn(
                f"The solution has collapsed to {n_used} of the {self.n_components} dimensions "
                "asked for. More triplets, or a smaller alpha, would spread it out.",
                CollapseWarning,
                stacklevel=3,
            )
