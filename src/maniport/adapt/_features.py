"""The features that `AdaptiveClassifier` learns on: reduced, rotated and geodesic."""

from dataclasses import dataclass, replace

import numpy as np

from maniport._arrays import beside, namespace
from maniport._chunks import map_threads
from maniport._types import Array, Matrix
from maniport.adapt._domains import Domains
from maniport.adapt._scaling import Scaling
from maniport.adapt._survey import Survey
from maniport.numerics.discrepancy import class_weights, disagreement
from maniport.numerics.neighbors import nearest
from maniport.numerics.procrustes import matching_rotation
from maniport.numerics.rows import (
    reciprocal,
    sample_indices,
    squared_norms,
    stack_rows,
    unit_rows,
)
from maniport.numerics.subspaces import flow_factor, leading_subspace, principal_axes

#: More axes add time, and no accuracy.
_N_AXES = 160
#: Under a shift each axis is scaled by its variance to minus half this power.
_WHITENING = 0.2
#: Later axes are mostly noise, and would need more rows to rotate.
_ROTATED_AXES = 64
#: The dimension of the subspaces that the geodesic joins, and its share of a row's energy.
_FLOW_DIMENSION = 24
_FLOW_SHARE = 0.35


@dataclass(frozen=True)
class FeatureMap:
    """Raw rows to shared features.

    Attributes
    ----------
    scaling : Scaling
    axes : ndarray of shape (n_features, n_axes)
    rotations : dict
        For some sources, the rotation of the leading axes that lays them on the target.
    flow : ndarray of shape (n_axes, n_flow)
        A factor of the geodesic flow kernel. It may have no columns.
    unit : float
        Makes a kernel of width 1 suit the features.
    """

    scaling: Scaling
    axes: Array
    rotations: dict[int, Array]
    flow: Array
    unit: float

    @property
    def n_features_out(self) -> int:
        return self.axes.shape[1] + self.flow.shape[1]

    def __call__(self, X: Matrix, domain: int) -> Array:
        return self.finish(_reduce(self.scaling(X, domain), self.axes), domain)

    def finish(self, reduced: Array, domain: int) -> Array:
        """Rotate reduced rows, and append their projections along the geodesic."""
        xp = namespace(reduced)
        if (rotation := self.rotations.get(domain)) is not None:
            k = len(rotation)
            reduced = xp.concat(
                [reduced[:, :k] @ beside(reduced, rotation), reduced[:, k:]], axis=1
            )
        if not self.flow.size:
            return reduced * self.unit
        along = _reduce(reduced, self.flow) * (self.unit * _FLOW_SHARE**0.5)
        return xp.concat([reduced * (self.unit * (1 - _FLOW_SHARE) ** 0.5), along], axis=1)


@dataclass(frozen=True)
class Shared:
    """A sample's rows in the shared features, and how far neighbours there share a class."""

    map: FeatureMap
    sample: Domains
    homophily: float


def fit_features(
    sample: Domains, scaling: Scaling, found: Survey, rng: np.random.Generator
) -> Shared:
    """Learn the shared features from a sample."""
    parts = scaling.of(sample).rows
    axes, energies = principal_axes(stack_rows(list(parts.values())), _N_AXES, n_passes=2)
    if not len(energies):  # every row is the same
        axes, energies = np.eye(sample.n_features, 1), np.ones(1)
    axes = axes * (energies / energies[0] + 0.01) ** (-_WHITENING * found.strength / 2)
    reduced = map_threads(lambda X: _reduce(X, axes).astype(np.float32), list(parts.values()))
    rows = dict(zip(parts, reduced, strict=True))
    sample = sample.with_rows(rows)

    homophily = _homophily(sample, rng)
    features = FeatureMap(scaling, axes, {}, np.empty((axes.shape[1], 0)), 1.0)
    # Matching rows by position finds the rotation only where neighbours share a class.
    freedom = homophily**4 * (1 - found.label_shift) * found.strength
    if freedom > 0.05:
        features = replace(features, rotations=_rotations(sample, found, 1 / freedom - 0.8, rng))
    if found.strength > 0 and axes.shape[1] >= 2 * _FLOW_DIMENSION:
        source = stack_rows([features.finish(X, d) for d, X in sample.sources.items()])
        start = leading_subspace(source, _FLOW_DIMENSION)
        end = leading_subspace(sample.target_rows(), _FLOW_DIMENSION, start)
        features = replace(features, flow=flow_factor(start, end))
    energy = np.concatenate([squared_norms(X) for X in reduced]).mean()
    features = replace(features, unit=float(np.sqrt(found.sharpness / max(energy, 1e-12))))
    finished = {d: features.finish(X, d) for d, X in rows.items()}
    return Shared(features, sample.with_rows(finished), homophily)


def _reduce(X: Matrix, axes: Array) -> Array:
    """Project rows on `axes`, and give each its former length back."""
    projected = X @ beside(X, axes)
    projected *= (squared_norms(X) * reciprocal(squared_norms(projected)))[:, None] ** 0.5
    return projected


def _homophily(sample: Domains, rng: np.random.Generator) -> float:
    """How often a source row's five nearest share its class: 0 at chance, 1 if always."""
    y = sample.source_labels()
    rows = sample_indices(len(y), max(1000, 6 * len(sample.classes)), rng)
    X, y = sample.source_rows()[rows], y[rows]
    neighbors = nearest(X, X, 5, skip_self=True)[1]
    return max(0.0, 1 - disagreement(y, neighbors))


def _rotations(
    sample: Domains, found: Survey, stiffness: float, rng: np.random.Generator
) -> dict[int, Array]:
    fixed = unit_rows(sample.target_rows()[:, :_ROTATED_AXES])
    wanted = found.mean_proportions
    rotations = {}
    for d, X in sample.sources.items():
        y = sample.labels[d]
        # A rotation needs more rows than it has axes, and a source that has the target's classes.
        if min(len(y), len(fixed)) > fixed.shape[1] and wanted[np.unique(y)].sum() > 0.9:
            moving, weights = unit_rows(X[:, :_ROTATED_AXES]), class_weights(y, wanted)
            rotations[d] = matching_rotation(moving, weights, fixed, stiffness, rng)
    return rotations
