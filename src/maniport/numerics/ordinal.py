"""Bayesian ordinal embedding: coordinates ``H_s = B_s W_s`` that explain weighted comparisons.

The chance of an answer is the logistic function of ``|h_i - h_k| - |h_i - h_j|``. Each basis
function has a Gaussian prior, whose variance is learnt by maximising the evidence (MacKay, 1992).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numba import njit
from scipy.linalg import block_diag
from scipy.optimize import minimize

from maniport._types import Array
from maniport.numerics.kernels import whitener

#: Added to squared distances, which rounds off their kink at 0.
_ROUNDING = 0.1
#: Data sets are expected to fill the embedding alike. The pull is this strong while they nearly
#: do, and lets go after a few nats, because they may overlap only in part.
_LIKENESS, _LIKENESS_NATS = 40.0, 1.0
#: A dimension this much thinner than the widest has been switched off by the prior.
_IDLE = 0.02
#: L-BFGS steps in a round. They start from Laplace's curvature, so few are needed.
_STEPS = 15
#: Choosing questions costs the square of the number of weights that it considers.
_MOST_SLOPES = 500


@dataclass(frozen=True)
class Problem:
    """Comparisons among some rows, and those rows' basis functions.

    Attributes
    ----------
    features : list of ndarray of shape (n_rows, n_functions)
        For each data set. Triplets index these rows, stacked.
    moments : list of ndarray of shape (n_functions, n_functions)
        The mean of ``b b'`` over each whole data set.
    prior, families : ndarray of shape (n_stacked_functions,)
        Each function's first variance, and the family whose scale it shares.
    triplets, votes : ndarray of shape (n_triplets, 3) and (n_triplets, 2)
    inertia : ndarray of shape (n_families,)
        How many observations it takes to move a function's variance from its family's. Half as
        many move a family's.
    """

    features: list[Array]
    moments: list[Array]
    prior: Array
    families: Array
    triplets: Array
    votes: Array
    inertia: Array

    @cached_property
    def blocks(self) -> list[tuple[slice, slice]]:
        """Each data set's rows and functions, among the stacked ones."""
        bounds = np.cumsum([(0, 0)] + [B.shape for B in self.features], axis=0).tolist()
        return [(slice(a[0], b[0]), slice(a[1], b[1])) for a, b in pairwise(bounds)]

    def only(self, kept: Array) -> "Problem":
        return replace(self, triplets=self.triplets[kept], votes=self.votes[kept])

    def on(self, features: list[Array], triplets: Array) -> "Problem":
        """Unanswered comparisons among other rows."""
        votes = np.zeros((len(triplets), 2))
        return replace(self, features=features, triplets=triplets, votes=votes)

    def most_doubtful(self, fit: "Posterior", limit: int) -> "Problem":
        """At most `limit` comparisons: those nearest a tie, which hold most of the information."""
        certainty = np.abs(margins(self.embed(fit.weights), self.triplets))
        return self.only(np.argsort(certainty)[:limit])

    def embed(self, W: Array) -> Array:
        parts = zip(self.features, self.blocks, strict=True)
        return np.concatenate([B @ W[own] for B, (_, own) in parts])

    def information(self, slopes: Array) -> Array:
        """``B' J' J B``, where ``J`` holds each triplet's `slopes` at its three rows."""
        parts = list(zip(self.features, self.blocks, strict=True))
        result = np.empty((len(self.prior), len(self.prior)), np.float32)
        for s, (B, (rows, own)) in enumerate(parts):
            pulled = _pull(B, rows.start, self.triplets, slopes)
            for other, (its_rows, its) in parts[: s + 1]:
                result[its, own] = other.T @ pulled[its_rows]
                result[own, its] = result[its, own].T
        return result

    def spreads(self, W: Array) -> Array:
        """Each data set's mean of ``h h'``."""
        parts = zip(self.moments, self.blocks, strict=True)
        return np.array([W[own].T @ M @ W[own] for M, (_, own) in parts])


@dataclass(frozen=True)
class Posterior:
    """The most probable weights, and the variances of their prior: each function's and family's."""

    weights: Array
    variances: Array
    family_variances: Array


def first_fit(
    problem: Problem, rank: int, rng: np.random.Generator, earlier: Posterior | None = None
) -> Posterior:
    """Fit under the first prior, with spare dimensions through which wrong folds can undo.

    The start is tiny and random, or else an `earlier` fit. Its prior is learnt afresh, or
    what a few early answers suggested would never be unlearnt.
    """
    prior = problem.prior
    W = (0.1 * np.sqrt(prior)[:, None] * rng.standard_normal((len(prior), rank))).astype(np.float32)
    if earlier is not None:
        shrunk = earlier.weights[:, :rank] * np.sqrt(prior / earlier.variances).clip(max=1)[:, None]
        W[:, : shrunk.shape[1]] += shrunk
    # At the start no direction is known, so assume the curvature of a typical one.
    guess = rng.standard_normal((sum(len(B) for B in problem.features), 1)).astype(np.float32)
    root = _posterior_roots(problem, guess, prior, 1 / rank)
    W = _minimise(problem, W, prior, root, 0.0, 3 * _STEPS)
    return Posterior(W, prior, prior)


def refine(problem: Problem, fit: Posterior, n_rounds: int, rank: int) -> Posterior:
    """Keep at most `rank` dimensions, then alternate between the prior and the weights."""
    W, variances, family = fit.weights, fit.variances, fit.family_variances
    for step in range(n_rounds + 1):
        W = principal_weights(problem, W, rank)
        roots = _posterior_roots(problem, problem.embed(W), variances)
        if step:
            # How many of a function's weights the data determine, rather than the prior.
            determined = np.maximum(1 - np.vecdot(roots, roots) / variances, 0).sum(axis=0)
            squares = np.vecdot(W, W)
            seen, expected = (
                np.bincount(problem.families, part) + problem.inertia / 2
                for part in (squares / variances, determined)
            )
            family = family * (seen / expected)[problem.families]
            inertia = problem.inertia[problem.families]
            variances = (squares + inertia * family) / (determined + inertia)
        W = _minimise(problem, W, variances, roots, _LIKENESS, _STEPS)
    return Posterior(principal_weights(problem, W, rank), variances, family)


def principal_weights(problem: Problem, W: Array, rank: int) -> Array:
    """`W` turned to the embedding's principal axes, and cut to those in use, at most `rank`."""
    # The last function of each data set is the constant, so that row of its moments is the mean.
    parts = zip(problem.moments, problem.blocks, strict=True)
    mean = np.mean([M[-1] @ W[own] for M, (_, own) in parts], axis=0)
    energies, axes = np.linalg.eigh(problem.spreads(W).mean(axis=0) - np.outer(mean, mean))
    n_used = max(1, np.count_nonzero(energies > _IDLE**2 * energies[-1]))
    return W @ axes[:, ::-1][:, : min(rank, n_used)]


def margins(H: Array, triplets: Array) -> Array:
    """The log odds that the model gives each triplet."""
    _, lengths = sides(H, triplets)
    return lengths[:, 1] - lengths[:, 0]


def sides(H: Array, triplets: Array) -> tuple[Array, Array]:
    """The vectors from each candidate to its anchor, (n, 2, rank), and their rounded lengths."""
    vectors = H[triplets[:, :1]] - H[triplets[:, 1:]]
    return vectors, np.sqrt(np.einsum("tsr,tsr->ts", vectors, vectors) + _ROUNDING)


def linearise(problem: Problem, fit: Posterior) -> tuple[Array, Array]:
    """The margins, and their slopes in the weights, scaled so that the prior is a unit sphere.

    Only the weights with the largest prior variance are kept, which bounds the cost.
    """
    rank = fit.weights.shape[1]
    kept = np.sort(np.argsort(-fit.variances)[: _MOST_SLOPES // rank])
    vectors, lengths = sides(problem.embed(fit.weights), problem.triplets)
    pairs = zip(problem.features, problem.blocks, strict=True)
    B = block_diag(
        *(own[:, kept[(kept >= at.start) & (kept < at.stop)] - at.start] for own, (_, at) in pairs)
    )
    B *= np.sqrt(fit.variances[kept])
    differences = B[problem.triplets[:, :1]] - B[problem.triplets[:, 1:]]
    slopes = differences.mT @ (vectors / lengths[..., None] * np.array([[-1], [1]], np.float32))
    return lengths[:, 1] - lengths[:, 0], slopes.reshape(len(slopes), -1)


def _posterior_roots(problem: Problem, H: Array, variances: Array, share: float = 1.0) -> Array:
    """For each dimension, ``R`` with ``R R'`` the covariance of its weights, after Laplace.

    Dimensions are taken as independent. The information is gathered on the rows first, so a
    triplet costs no more than a row of functions.
    """
    vectors, lengths = sides(H, problem.triplets)
    doubt = 1 / (2 * np.cosh(np.minimum(np.abs(lengths[:, 1] - lengths[:, 0]), 50) / 2))
    stakes = doubt * np.sqrt(share * problem.votes.sum(axis=1))
    slopes = vectors * (stakes[:, None] / lengths)[..., None]
    deviations = np.sqrt(variances).astype(np.float32)
    roots = np.empty((H.shape[1], len(variances), len(variances)), np.float32)
    for r in range(H.shape[1]):
        near, far = slopes[..., r].T
        entries = np.column_stack([far - near, near, -far]).astype(np.float32)
        information = problem.information(entries)
        information *= deviations * deviations[:, None]
        # The ridge is the prior, and a little more for the rounding of float32 products.
        ridge = 1 + 1e-6 * information.trace()
        roots[r] = deviations[:, None] * whitener(information, ridge)
    return roots


def _minimise(
    problem: Problem, W: Array, variances: Array, roots: Array, likeness: float, n_steps: int
) -> Array:
    """The most probable weights near `W`, by L-BFGS in the coordinates that `roots` whiten."""
    precision = (1 / variances).astype(np.float32)[:, None]
    parts = list(zip(problem.features, problem.moments, problem.blocks, strict=True))
    spread = max(float(problem.spreads(W).mean(axis=0).trace()) / W.shape[1], 1e-3)
    likeness *= (len(parts) > 1) / spread**2

    def weights(x: Array) -> Array:
        return W + (roots @ x.astype(np.float32).reshape(W.shape[1], -1, 1))[..., 0].T

    def objective(x: Array) -> tuple[float, Array]:
        V = weights(x)
        H = problem.embed(V)
        pulls = np.zeros_like(H)
        gradient = precision * V
        value = _loss(H, problem.triplets, problem.votes, pulls) + float(np.vdot(V, gradient)) / 2
        for B, _, (rows, own) in parts:
            gradient[own] += B.T @ pulls[rows]
        if likeness:
            spreads = problem.spreads(V)
            for (_, M, (_, own)), excess in zip(parts, spreads - spreads.mean(axis=0), strict=True):
                strain = likeness * float(np.vdot(excess, excess)) / _LIKENESS_NATS
                value -= _LIKENESS_NATS * np.expm1(-strain)
                gradient[own] += M @ (V[own] @ (4 * likeness * np.exp(-strain) * excess))
        return value, (gradient.T[:, None] @ roots).ravel().astype(np.float64)

    options = {"maxiter": n_steps, "maxcor": 6, "ftol": 1e-6, "maxls": 10}
    found = minimize(objective, np.zeros(W.size), jac=True, method="L-BFGS-B", options=options)
    return weights(found.x)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _loss(H: Array, triplets: Array, votes: Array, gradient: Array) -> float:
    """The negative log likelihood. Its gradient is added to `gradient`."""
    total, one = 0.0, np.float32(1)
    for t in range(len(triplets)):
        i, j, k = triplets[t, 0], triplets[t, 1], triplets[t, 2]
        near = far = np.float32(_ROUNDING)
        for r in range(H.shape[1]):
            near += (H[i, r] - H[j, r]) * (H[i, r] - H[j, r])
            far += (H[i, r] - H[k, r]) * (H[i, r] - H[k, r])
        near, far = np.sqrt(near), np.sqrt(far)
        margin, weight = far - near, votes[t, 0] + votes[t, 1]
        odds = np.exp(-abs(margin))
        total += weight * np.log(one + odds) + abs(margin) * votes[t, 1 if margin > 0 else 0]
        force = votes[t, 0] - weight * (one if margin > 0 else odds) / (one + odds)
        near, far = force / near, force / far
        for r in range(H.shape[1]):
            pull, push = near * (H[i, r] - H[j, r]), far * (H[i, r] - H[k, r])
            gradient[i, r] += pull - push
            gradient[j, r] -= pull
            gradient[k, r] += push
    return total


@njit(cache=True, nogil=True, fastmath=True)
def _pull(B: Array, start: int, triplets: Array, slopes: Array) -> Array:
    """``J' J B``, for a block `B` of the stacked rows that begins at `start`, up to its end."""
    n_rows, width = B.shape
    pulled, along = np.zeros((start + n_rows, width), B.dtype), np.empty(width, B.dtype)
    for t in range(len(triplets)):
        touched = False
        for side in range(3):
            row, slope = triplets[t, side] - start, slopes[t, side]
            if 0 <= row < n_rows:
                for f in range(width):
                    along[f] = along[f] + slope * B[row, f] if touched else slope * B[row, f]
                touched = True
        for side in range(3 if touched else 0):
            row, slope = triplets[t, side], slopes[t, side]
            for f in range(width if row < len(pulled) else 0):
                pulled[row, f] += slope * along[f]
    return pulled
