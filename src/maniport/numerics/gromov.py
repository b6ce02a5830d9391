"""Match two shapes by entropic Gromov-Wasserstein transport (Peyre, Cuturi and Solomon, 2016).

With similarities of low rank, ``F F'``, a plan ``P`` enters only through the small matrix
``M = F_a' P F_b``, and the loss is a constant less ``2 |M|^2``. That *fit*, ``|M|^2``, is 1 for
equal shapes. A search on a few cluster centres then carries over to all rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from maniport._types import Array
from maniport.numerics.matching import Plan, transport
from maniport.numerics.shapes import Shape

#: The search restarts so often, and refines its best few different results on all rows.
_N_RESTARTS, _N_FINALISTS = 48, 3
#: The entropy's weight in each step of a search, and of a refinement.
_SEARCH, _REFINEMENT = (0.04,) * 20, (0.04,) * 4 + (0.03,) * 4
#: A step that moves ``M`` by less than this ends the descent.
_AT_REST = 0.005
#: Two results that correlate by this much are one.
_SAME = 0.9
#: The most that hints pull, beside the shapes' 1.
_PULL = 0.15
#: A fit that is better by this much is worth one nat of evidence from hints. Results within so
#: many nats of the best are its rivals.
_NAT, _RIVALS = 0.004, 3.0


@dataclass(frozen=True)
class Hints:
    """What is known of the true match.

    Attributes
    ----------
    cross : callable
        From two factors, a rough ``M`` of norm up to 1, which is 0 if nothing is known.
    surprise : callable
        The nats against a match, from where it puts the first set's rows, and the second's factor.
    by_chance : float
        The surprise at a random match.
    """

    cross: Callable[[Array, Array], Array]
    surprise: Callable[[Array, Array], float]
    by_chance: float


@dataclass(frozen=True)
class Match:
    """A local optimum, and the hints' `surprise` at it."""

    M: Array
    plan: Plan
    surprise: float

    @property
    def fit(self) -> float:
        return float(np.vdot(self.M, self.M))

    @property
    def nats(self) -> float:
        """All that counts against it."""
        return self.surprise - self.fit / _NAT

    def likeness(self, other: "Match") -> float:
        """The correlation of two matches of the same factors."""
        return min(1.0, float(np.vdot(self.M, other.M)) / ((self.fit * other.fit) ** 0.5 + 1e-30))


def search(a: Shape, b: Shape, hints: Hints, rng: np.random.Generator) -> list[Match]:
    """Matches of the outlines' cluster centres from many starts, the best first."""
    A, B, masses = a.centres(a.outline), b.centres(b.outline), (a.masses, b.masses)
    cross, scales = (
        hints.cross(a.outline, b.outline),
        np.outer(*(s.outline.std(axis=0) for s in (a, b))),
    )
    found = []
    for restart in range(_N_RESTARTS):
        # A random rotation that tends to keep wide axes wide. Some follow the hints, some do not.
        noisy = rng.standard_normal(scales.shape) * scales + 2 * (restart % 4) ** 2 * cross
        left, _, right = np.linalg.svd(noisy.astype(np.float32), full_matrices=False)
        M, plan = _descend(A, B, masses, left @ right * scales, cross, _SEARCH)
        placed = (plan @ B / masses[0][:, None])[a.clusters]
        found.append(Match(M, plan, hints.surprise(placed, b.outline)))
    return sorted(found, key=lambda match: match.nats)


def settle(a: Shape, b: Shape, hints: Hints, found: list[Match]) -> tuple[Match, float]:
    """The best match of all rows, after a `search`; and how well the restarts agree on it.

    That is its lowest correlation with a rival. The restart that is most like it always counts as
    one, so a match that was reached only once does not pass for certain.
    """
    finalists: list[Match] = []
    for match in found:
        if len(finalists) < _N_FINALISTS and all(match.likeness(own) < _SAME for own in finalists):
            finalists.append(match)
    refined = [_refine(a, b, hints, match) for match in finalists]
    best, start = min(zip(refined, finalists, strict=True), key=lambda both: both[0].nats)
    rivals = [best.likeness(own) for own in refined if own.nats <= best.nats + _RIVALS]
    repeated = sorted(map(start.likeness, found))[-2]
    return best, max(0.0, min(*rivals, repeated))


def _refine(a: Shape, b: Shape, hints: Hints, match: Match) -> Match:
    A, B = a.detail, b.detail
    M = a.centres(A).T @ (match.plan @ b.centres(B))
    masses = np.full(len(A), 1 / len(A), A.dtype), np.full(len(B), 1 / len(B), B.dtype)
    M, plan = _descend(A, B, masses, M, hints.cross(A, B), _REFINEMENT, b.clusters)
    return Match(M, plan, hints.surprise(plan @ B * len(A), B))


def _descend(
    A: Array,
    B: Array,
    masses: tuple[Array, Array],
    M: Array,
    cross: Array,
    epsilons: Sequence[float],
    clusters: Array | None = None,
) -> tuple[Array, Plan]:
    """From `M`, with a step for each of `epsilons`, until the last is reached and `M` rests."""
    potential = np.zeros_like(masses[1])
    for epsilon in epsilons:
        scaled = A @ ((M + _PULL * cross) / epsilon)
        plan, potential = transport(scaled, B, masses, potential / epsilon, clusters)
        earlier, M, potential = M, A.T @ (plan @ B), potential * epsilon
        if epsilon == epsilons[-1] and np.linalg.norm(M - earlier) < _AT_REST:
            break
    return M, plan
