"""The features that kernels are taken on: reduced, rotated and geodesic."""

import numpy as np
from scipy.linalg import block_diag

from maniport._types import Array, Matrix
from maniport.model.steps import Chain, Join, Linear, Normalise, Project, Step
from maniport.numerics.discrepancy import class_weights, disagreement
from maniport.numerics.neighbors import nearest
from maniport.numerics.procrustes import matching_rotation
from maniport.numerics.rows import as_dtype, squared_norms, stack_rows, unit_rows
from maniport.numerics.scaling import SOFTENING
from maniport.numerics.subspaces import flow_factor, leading_subspace, principal_axes

#: More axes add time, and no accuracy.
N_AXES = 160
#: Each axis is scaled by its variance to minus half this power.
_WHITENING = 0.25
#: Later axes are mostly noise, and would need more rows to rotate.
_ROTATED_AXES = 40
#: The dimension of the subspaces that the geodesic joins, and its share of a row's energy.
_FLOW_DIMENSION, _FLOW_SHARE = 24, 0.5


def fit_reduction(parts: list[Matrix], gamma: float) -> Step:
    """From standardised rows to principal axes in which a kernel has width 1.

    The first of the `parts` is the source.
    """
    soften = Normalise(SOFTENING)
    parts = [soften(as_dtype(X, np.float32)) for X in parts]
    axes, energies = principal_axes(stack_rows(parts), N_AXES, n_passes=2)
    if not len(energies):  # every row is the same
        axes, energies = np.eye(parts[0].shape[1], 1, dtype=np.float32), np.ones(1, np.float32)
    axes = axes * (energies / energies[0] + 0.01) ** (-_WHITENING / 2)
    length = float(np.sqrt(gamma / max(squared_norms(parts[0]).mean(), 1e-12)))
    return Chain([soften, Project(axes, length)])


def measure_homophily(X: Array, y: Array) -> float:
    """How often a row's five nearest share its class: 0 at chance, 1 if always."""
    return max(0.0, 1 - disagreement(y, nearest(X, X, 5, skip_self=True)[1]))


def fit_rotation(
    source: Array,
    y: Array,
    target: Array,
    class_prior: Array,
    homophily: float,
    rng: np.random.Generator,
) -> Array:
    """The rotation of the leading axes that lays reduced source rows on the target's.

    Matching rows by position finds it only where neighbours share a class, so it stiffens as
    `homophily` falls. It needs more rows than axes, and a source that has the target's classes.
    """
    identity, freedom = np.eye(source.shape[1], dtype=np.float32), homophily**4
    k = min(_ROTATED_AXES, source.shape[1])
    if freedom < 0.05 or min(len(y), len(target)) <= k or class_prior[np.unique(y)].sum() < 0.9:
        return identity
    moving, fixed = unit_rows(source[:, :k]), unit_rows(target[:, :k])
    weights, stiffness = class_weights(y, class_prior), 1 / freedom - 0.8
    return block_diag(matching_rotation(moving, weights, fixed, stiffness, rng), identity[k:, k:])


def fit_geodesic(source: Array, target: Array) -> Step:
    """Append each row's projections along the geodesic between the domains' leading subspaces."""
    if source.shape[1] < 2 * _FLOW_DIMENSION:
        return Chain([])
    start = leading_subspace(source, _FLOW_DIMENSION)
    flow = flow_factor(start, leading_subspace(target, _FLOW_DIMENSION, start))
    kept = Linear.of(np.eye(source.shape[1], dtype=np.float32) * (1 - _FLOW_SHARE) ** 0.5)
    return Join([kept, Project(flow.astype(np.float32), _FLOW_SHARE**0.5)])
