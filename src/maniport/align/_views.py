"""Each data set's principal components, on which the linear regime works."""

from dataclasses import dataclass

import numpy as np

from maniport._types import Array, Matrix
from maniport.align._basis import Basis
from maniport.align._dataset import Dataset
from maniport.align._placement import Coordinates
from maniport.model.steps import Linear
from maniport.numerics.graphs import kernel_components
from maniport.numerics.rows import centre, reciprocal, scale_rows, squared_norms
from maniport.numerics.subspaces import principal_axes

#: Under a metric that is not Euclidean, components come from distances to this many landmarks.
_N_PIVOTS = 300
#: In fitting, a row counts as no longer than this many times the median one.
_LONGEST = 3.0


@dataclass(frozen=True)
class View:
    """Components with a total variance of about 1.

    Attributes
    ----------
    coordinates, components : Step
        One after the other, they take prepared rows to the components.
    sample : ndarray of shape (n_sampled, n_components)
        Different rows, the landmarks first.
    named : ndarray of shape (n_named, n_components)
    variances : ndarray of shape (n_components,)
    n_landmarks : int
    """

    coordinates: Coordinates
    components: Linear
    sample: Array
    named: Array
    variances: Array
    n_landmarks: int


def fit_view(data: Dataset, basis: Basis, named: Matrix, n_rows: int, n_axes: int) -> View:
    """From at most `n_rows` of the sample, but all landmarks."""
    space, n_landmarks = basis.map.space, len(basis.rows)
    coordinates = Coordinates(space.first(1 if space.is_euclidean else _N_PIVOTS))
    X = coordinates(data.sample[data.distinct[: max(n_rows, n_landmarks)]])
    if space.is_euclidean:
        weights = _taming(X)
        mean = X.T @ (weights / weights.sum())
        X = centre(X, mean)
        axes = principal_axes(scale_rows(X, _taming(X)), n_axes, n_passes=2)[0]
    else:  # classical scaling (Torgerson), extended by Nystrom's method
        mixing, energies = kernel_components(-X.astype(np.float64), n_axes)
        mean, axes = X.mean(axis=0), -mixing * np.sqrt(energies)
        X = X - mean
    sample = X @ axes
    sample *= _taming(sample)[:, None]
    unit = 1 / np.sqrt(squared_norms(sample).mean())
    sample, axes = (sample * unit).astype(np.float32), axes * unit
    components = Linear(axes, -mean @ axes)
    own = components(coordinates(named)) if named.shape[0] else sample[:0]
    own = own * _taming(own, np.sqrt(squared_norms(sample).max()))[:, None]
    variances = np.square(sample).mean(axis=0) + 1e-12
    return View(coordinates, components, sample, own.astype(np.float32), variances, n_landmarks)


def _taming(X: Matrix, limit: float | None = None) -> Array:
    """The factors that shorten outlying rows to `limit`."""
    lengths = np.sqrt(squared_norms(X))
    limit = limit or _LONGEST * np.median(lengths[lengths > 0])
    return limit * reciprocal(np.maximum(lengths, limit))
