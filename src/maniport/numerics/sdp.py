"""The semi-definite program of Xiong, Wang and Zhang (2007), solved in low rank.

    min <M + alpha sum_c A_c, K>   s.t.   <A_c, K> <= 0,   tr K_ss = 1,   K_ss 1 = 0,   K psd

where ``<A_c, K> = |h_i - h_j|^2 - |h_i - h_k|^2``. With ``K = F F'`` (Burer and Monteiro),
centring and trace hold by projection, and the inequalities by an augmented Lagrangian.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from maniport._types import Array, Matrix
from maniport.metrics import triplet_margins
from maniport.numerics.graphs import laplacian
from maniport.numerics.sdp_kernel import minimise

Status = Literal["solved", "infeasible", "unfinished"]

#: Most optima have this rank or less, and the certificate adds what is lacking.
_FIRST_RANK = 4
#: Up to this many rows, a dense eigensolver beats Lanczos.
_DENSE_ROWS = 800
#: The most gradient steps between two updates of the multipliers.
_INNER_STEPS = 300


@dataclass(frozen=True)
class Problem:
    """`bounds` holds each data set's first row, and then the number of rows."""

    regularizer: Matrix
    triplets: Array
    bounds: Array
    alpha: float

    def cost(self, multipliers: Array | float = 0.0) -> Matrix:
        """``M + sum_c (alpha + multipliers_c) A_c``."""
        anchor, closer, farther = self.triplets.T
        weights = np.broadcast_to(self.alpha + multipliers, anchor.shape)
        places = np.append(anchor, anchor), np.append(closer, farther)
        links = sp.csr_array((np.append(weights, -weights), places), self.regularizer.shape)
        return self.regularizer + laplacian(links + links.T)

    def centred(self, F: Array) -> Array:
        means = np.add.reduceat(F, self.bounds[:-1]).T / np.diff(self.bounds)
        return F - np.repeat(means.T, np.diff(self.bounds), axis=0)

    def projected(self, F: Array) -> Array:
        """`F` with each data set centred, and of trace 1."""
        F = self.centred(F)
        traces = np.add.reduceat(np.vecdot(F, F), self.bounds[:-1])
        return F / np.repeat(np.sqrt(traces), np.diff(self.bounds))[:, None]


@dataclass(frozen=True)
class Solution:
    """How a solve went.

    Attributes
    ----------
    factor : ndarray of shape (n_rows, rank)
    objective, bound : float
        The objective at `factor`, and a proven lower bound on the SDP's optimum.
    gap : float
        Their difference, over ``tr(MK) + alpha sum |margins|``: the objective can cross 0.
    violation : float
        The worst triplet's excess, over the mean squared row norm.
    """

    factor: Array
    multipliers: Array
    objective: float
    bound: float
    gap: float
    violation: float
    n_steps: int
    status: Status


def solve(
    problem: Problem,
    tol: float,
    max_steps: int,
    rng: np.random.Generator,
    start: Solution | None = None,
    rank: int | None = None,
) -> Solution:
    """Solve until the gap and the violation are below `tol`.

    The rank grows as the certificate asks. If `rank` pins it, the problem is not convex: `start`
    must solve the relaxation, whose bound is kept, and the result is a local optimum.
    """
    n, n_sets = problem.bounds[-1], len(problem.bounds) - 1
    row_norm = n_sets / n
    F = rng.standard_normal((n, _FIRST_RANK)) if start is None else start.factor
    if rank is not None:
        noise = 1e-3 * np.sqrt(row_norm) * rng.standard_normal((n, rank))
        F = principal_components(F, rank) + noise
    F = problem.projected(F)
    multipliers = np.zeros(len(problem.triplets)) if start is None else start.multipliers
    cost, bound = problem.cost(), -np.inf if rank is None or start is None else start.bound
    arrays = cost.data, cost.indices.astype(np.uint32), cost.indptr.astype(np.uint64)
    triplets, magnitudes = problem.triplets.astype(np.uint32), abs(cost).sum(axis=1)
    ceiling = n_sets * abs(problem.regularizer).sum(axis=1).max()  # no feasible K costs more
    penalty = magnitudes.mean() / row_norm / max(1, len(triplets) / n)
    margins = triplet_margins(F, problem.triplets)
    n_steps, violation, precision, scale = 0, np.inf, 0.3, _scale(problem, F, margins)
    status: Status = "unfinished"
    while status == "unfinished" and n_steps < max_steps:
        scaling = _preconditioner(F, problem.triplets[multipliers > 0], magnitudes, penalty)
        budget = min(_INNER_STEPS, max_steps - n_steps)
        lagrangian = arrays, triplets, multipliers, penalty, problem.bounds
        taken, slope = minimise(F, *lagrangian, scaling, precision * scale, budget)
        n_steps += max(taken, 1)
        margins = triplet_margins(F, problem.triplets)
        multipliers = np.maximum(multipliers - penalty * margins, 0)
        previous, violation = violation, max(0.0, -margins.min(initial=0)) / row_norm
        objective, scale = float(np.vdot(F, cost @ F)), _scale(problem, F, margins)
        settled = violation <= tol and abs(multipliers @ margins) <= tol * scale / 2
        hopeless = multipliers.sum() * row_norm * violation > ceiling
        if rank is not None:
            status = "solved" if settled and slope <= 10 * tol * scale else status
        elif (settled and slope <= 30 * tol * scale) or hopeless or n_steps >= max_steps:
            lower, directions = _certificate(problem, F, multipliers, tol * scale, rng)
            bound = max(bound, lower)
            if settled and objective - bound <= tol * scale:
                status = "solved"
            elif bound > ceiling:
                status = "infeasible"
            elif n_steps < max_steps:
                F = _grown(problem, F, directions)
        if violation > max(tol, previous / 2) and (taken < budget or slope < violation * scale):
            penalty *= 1.5
        if slope <= 3 * precision * scale:
            precision = max(precision / 2, tol / 10)
    gap = max(objective - bound, 0) / scale
    return Solution(F, multipliers, objective, bound, gap, violation, n_steps, status)


def principal_components(F: Array, n_components: int) -> Array:
    """The leading principal components of centred rows, padded with zeros if they run out."""
    leading = F @ np.linalg.eigh(F.T @ F)[1][:, ::-1][:, :n_components]
    return np.pad(leading, ((0, 0), (0, n_components - leading.shape[1])))


def _scale(problem: Problem, F: Array, margins: Array) -> float:
    smoothness = np.vdot(F, problem.regularizer @ F)
    floor = 1e-9 * problem.regularizer.diagonal().mean()
    return float(max(smoothness + problem.alpha * np.abs(margins).sum(), floor))


def _preconditioner(F: Array, active: Array, magnitudes: Array, penalty: float) -> Array:
    """The reciprocal of each row's typical curvature."""
    sides = F[np.roll(active, 1, axis=1)] - F[np.roll(active, 2, axis=1)]
    pulls = np.bincount(active.ravel(), np.vecdot(sides, sides).ravel(), len(F))
    return np.repeat(1 / (magnitudes + 2 * penalty * pulls), F.shape[1])


def _certificate(
    problem: Problem, F: Array, multipliers: Array, precision: float, rng: np.random.Generator
) -> tuple[float, Array]:
    """A lower bound from the dual slack matrix, and the directions that would lower the cost.

    For any trace multipliers ``y``, the optimum is at least ``sum y + n_sets lambda_min``, where
    the eigenvalue is that of ``cost(multipliers) - diag(y)`` on the centred subspace.
    """
    cost, sizes = problem.cost(multipliers), np.diff(problem.bounds)
    traces = np.add.reduceat(np.vecdot(F, cost @ F), problem.bounds[:-1])
    slack = cost - sp.diags_array(np.repeat(traces, sizes))
    n, top = len(F), abs(slack).sum(axis=1).max()
    if n <= _DENSE_ROWS:
        matrix = problem.centred(problem.centred(slack.toarray()).T)
        values, vectors = eigh(matrix, subset_by_index=(0, min(n, 4) - 1), check_finite=False)
    else:
        # ARPACK's tolerance is relative, so move the eigenvalues away from 0.
        def apply(v: Array) -> Array:
            return problem.centred(slack @ problem.centred(v)) - top * v

        accuracy = precision / (8 * len(sizes))
        operator = LinearOperator((n, n), apply, dtype=np.float64)
        values, vectors = eigsh(
            operator, 1, which="SA", v0=rng.random(n), ncv=40, tol=accuracy / top
        )
        values = values + top - accuracy
    bound = traces.sum() + len(sizes) * min(values[0], 0)
    outside = np.linalg.norm(vectors - F @ np.linalg.lstsq(F, vectors, rcond=1e-2)[0], axis=0)
    return float(bound), vectors[:, (values < -precision / (2 * len(sizes))) & (outside > 0.5)]


def _grown(problem: Problem, F: Array, directions: Array) -> Array:
    """`F` without its idle columns, and with a small step in each of `directions`."""
    if not directions.size:
        return F
    components = principal_components(F, F.shape[1])
    busy = np.linalg.norm(components, axis=0) > 1e-3
    return problem.projected(np.hstack([components[:, busy], 0.03 * directions]))
