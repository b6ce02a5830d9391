"""Affine maps that lay several sets of rows on one another, from rows that correspond.

Orthogonal Procrustes and canonical correlation analysis are two ends of one family: whiten, turn,
and weigh each direction by how well the sets agree on it (Artetxe, Labaka and Agirre, 2018).
"""

from dataclasses import dataclass

import numpy as np

from maniport._types import Array
from maniport.numerics.kernels import whitener
from maniport.numerics.subspaces import fix_signs

#: A direction whose singular value is below this share of the first is rounding.
_ROUNDING = 1e-5
#: Half-whitening adds this share of the mean variance to each, so that it amplifies no noise.
_FLOOR = 0.3
#: Normalising rows adds this many typical dimensions to their squared length.
_SOFTENING = 4.0


@dataclass(frozen=True)
class Link:
    """The moments of the rows of two sets that correspond."""

    means: tuple[Array, Array]
    covariances: tuple[Array, Array]
    cross: Array

    @classmethod
    def of(cls, A: Array, B: Array) -> "Link":
        """From row i of `A` and row i of `B`."""
        means = A.mean(axis=0), B.mean(axis=0)
        A, B = A - means[0], B - means[1]
        return cls(means, (A.T @ A / len(A), B.T @ B / len(B)), A.T @ B / len(A))

    @classmethod
    def soft(cls, A: Array, B: Array, carried: Array, mass: Array) -> "Link":
        """From a `Plan` whose rows each send 1: ``plan @ B`` and its column mass."""
        shares = mass / mass.sum()
        means = A.mean(axis=0), shares @ B
        A, B = A - means[0], (B - means[1]) * np.sqrt(shares)[:, None]
        return cls(means, (A.T @ A / len(A), B.T @ B), A.T @ carried / len(A))


@dataclass(frozen=True)
class Recipe:
    """One member of the family.

    Attributes
    ----------
    ridge : float or None
        Whiten by the linked rows' covariance, plus this share of its mean variance, as in CCA.
        None whitens half-way by the whole set's, which a few pairs cannot make singular.
    power : float
        A direction is weighed by its singular value to this power.
    """

    ridge: float | None
    power: float


def half_whitening(variances: Array) -> Array:
    """Gains that halve the slope of a spectrum."""
    return (variances + _FLOOR * variances.mean()) ** -0.25


def softening(variances: Array) -> float:
    """The epsilon of ``h / sqrt(|h|^2 + epsilon)``, for rows whose dimensions vary so much.

    In many dimensions that compares directions, and in few it keeps what a row's length says.
    """
    return _SOFTENING * float(variances @ variances / max(variances.sum(), 1e-30))


def shared_maps(
    links: dict[tuple[int, int], Link], variances: list[Array], recipe: Recipe
) -> list[tuple[Array, Array]]:
    """Each set's weights and intercept. The directions that agree best come first.

    The sets are in their principal components, whose `variances` these are.
    """
    whiteners = []
    for s, own in enumerate(variances):
        seen = [link.covariances[ends.index(s)] for ends, link in links.items() if s in ends]
        if recipe.ridge is None or not seen:
            whiteners.append(np.diag(half_whitening(own)))
        else:
            whiteners.append(whitener(np.mean(seen, axis=0), recipe.ridge * own.mean()))
    crosses = {(a, b): whiteners[a].T @ link.cross @ whiteners[b] for (a, b), link in links.items()}
    frames, strengths = _frames(crosses, list(map(len, variances)))
    gains = (strengths / max(strengths[0], 1e-30)) ** recipe.power
    weights = [own @ frame * gains for own, frame in zip(whiteners, frames, strict=True)]
    return _placed(weights, links)


def _frames(crosses: dict[tuple[int, int], Array], widths: list[int]) -> tuple[list[Array], Array]:
    """Orthonormal frames under which the sets covary most, and how much along each direction."""
    if len(widths) == 2:
        left, strengths, right = np.linalg.svd(crosses[0, 1], full_matrices=False)
        vectors = np.vstack([left, right.T])
    else:
        at = np.cumsum([0, *widths])
        joint = np.zeros((at[-1], at[-1]), np.float32)
        for (a, b), cross in crosses.items():
            joint[at[b] : at[b + 1], at[a] : at[a + 1]] = cross.T
        strengths, vectors = np.linalg.eigh(joint)
        strengths, vectors = strengths[::-1][: sorted(widths)[-2]], vectors[:, ::-1]
    n_kept = max(1, np.count_nonzero(strengths > _ROUNDING * strengths[0]))
    frames = np.split(fix_signs(vectors[:, :n_kept]), np.cumsum(widths)[:-1])
    if len(widths) > 2:
        frames = [_nearest_frame(frame * strengths[:n_kept]) for frame in frames]
    return frames, np.maximum(strengths[:n_kept], 0)


def _nearest_frame(matrix: Array) -> Array:
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left * (values > _ROUNDING * values[0]) @ right


def _placed(weights: list[Array], links: dict[tuple[int, int], Link]) -> list[tuple[Array, Array]]:
    """Scale and shift the sets so that linked rows have one spread and one mean.

    The links decide this, and not the whole sets, which may hold different mixes of rows.
    """
    incidence = np.zeros((len(links), len(weights)), np.float32)
    for row, ends in zip(incidence, links, strict=True):
        row[list(ends)] = -1, 1
    solver = np.linalg.pinv(incidence)

    def spread(s: int, covariance: Array) -> float:
        return float(np.log(max(np.vdot(weights[s], covariance @ weights[s]), 1e-12))) / 2

    spreads = np.array([list(map(spread, ends, link.covariances)) for ends, link in links.items()])
    logs = solver @ (spreads[:, 0] - spreads[:, 1]) - spreads.mean()
    weights = [own * float(np.exp(log)) for own, log in zip(weights, logs, strict=True)]
    gaps = [
        link.means[0] @ weights[a] - link.means[1] @ weights[b] for (a, b), link in links.items()
    ]
    return list(zip(weights, solver @ np.array(gaps), strict=True))
