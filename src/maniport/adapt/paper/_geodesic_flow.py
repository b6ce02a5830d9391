"""Two baselines that join the domains' principal subspaces by one geodesic."""

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from maniport import grassmann
from maniport._errors import InputError
from maniport._settings import check_number
from maniport._types import Array, Matrix
from maniport.adapt._base import DomainTransformer
from maniport.adapt._domains import Domains
from maniport.numerics.rows import centre, stack_rows
from maniport.numerics.subspaces import flow_factor, leading_subspace

#: The range in which the subspace disagreement measure is searched.
_MOST_DIMENSIONS = 100
#: The measure is a sine, and counts as having reached 1 from here.
_DISAGREEING = 0.99


def _principal_subspace(X: Matrix, dimension: int, filler: Array | None = None) -> Array:
    return leading_subspace(centre(X), dimension, filler)


def _largest_dimension(domains: Domains) -> int:
    n_rows = min(domains.source_rows().shape[0], domains.target_rows().shape[0])
    return max(1, min(domains.n_features // 2, n_rows - 1))


def subspace_disagreement(source: Array, target: Array, both: Array) -> Array:
    """For d = 1, 2, ..., the mean sine of the largest angles from two subspaces to a third.

    Each is spanned by the first d columns of its basis (Gong et al., 2012, section 3.4).
    """
    ends = np.array([source, target])
    sizes = range(1, both.shape[1] + 1)
    widest = [grassmann.principal_angles(ends[..., :d], both[:, :d])[:, -1] for d in sizes]
    return np.sin(widest).mean(axis=1)


class GeodesicFlowKernel(DomainTransformer):
    """The geodesic flow kernel, GFK (Gong, Shi, Sha and Grauman, 2012).

    With ``F(t)`` the geodesic between the domains' principal subspaces, dot products of the
    transformed rows are ``x' (integral of F F' over [0, 1]) y``. The paper classifies them by the
    nearest neighbour, after z-scoring each domain. Rows are not scaled here, and `y` is not used.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The subspaces' dimension. "auto" takes the first at which the subspace disagreement measure
        reaches 1: there, a direction of each domain is at right angles to the pooled subspace.

    Attributes
    ----------
    n_components_ : int
    components_ : ndarray of shape (n_features_out, n_features)
        Up to twice `n_components_` rows.
    """

    def __init__(self, n_components: int | str = "auto") -> None:
        self.n_components = n_components

    def _fit(self, domains: Domains) -> None:
        check_number("n_components", self.n_components, 1, domains.n_features, also=("auto",))
        source, target = domains.source_rows(), domains.target_rows()
        auto = self.n_components == "auto"
        d = min(_largest_dimension(domains), _MOST_DIMENSIONS) if auto else int(self.n_components)
        start = _principal_subspace(source, d)
        end = _principal_subspace(target, d, start)
        if auto:
            both = _principal_subspace(stack_rows([source, target]), d, start)
            reached = np.flatnonzero(subspace_disagreement(start, end, both) >= _DISAGREEING)
            d = int(reached[0]) + 1 if len(reached) else d
        self.n_components_ = d
        self.components_ = flow_factor(start[:, :d], end[:, :d]).T
        self._n_features_out = len(self.components_)

    def _transform(self, rows: Matrix, domain: int) -> Array:
        return rows @ self.components_.T


class SampledGeodesicFlow(DomainTransformer):
    """Sampled geodesic flow, SGF (Gopalan, Li and Chellappa, 2011).

    A row's projections on a few subspaces along the geodesic between the domains' principal
    subspaces are joined, then reduced by partial least squares on the source's labels. The paper
    classifies the result by the nearest neighbour. Rows are not scaled here.

    Parameters
    ----------
    n_components : int, optional
        The subspaces' dimension. By default 20, or less if rows or features are few.
    n_subspaces : int, default=10
        How many are taken, evenly spaced, with both ends.
    n_latent : int or None, default="auto"
        How many PLS directions to keep; "auto" is one for each class. With None, or without class
        labels, the joined projections are returned as they are.

    Attributes
    ----------
    subspaces_ : ndarray of shape (n_subspaces, n_features, d)
    components_ : ndarray of shape (n_features_out, n_features)
    """

    _labels = "optional"

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_subspaces: int = 10,
        n_latent: int | str | None = "auto",
    ) -> None:
        self.n_components = n_components
        self.n_subspaces = n_subspaces
        self.n_latent = n_latent

    def _fit(self, domains: Domains) -> None:
        check_number("n_components", self.n_components, 1, domains.n_features, also=(None,))
        check_number("n_subspaces", self.n_subspaces, 2, 1000)
        source, n_classes = domains.source_rows(), len(domains.classes)
        d = self.n_components or min(20, _largest_dimension(domains))
        start = _principal_subspace(source, d)
        end = _principal_subspace(domains.target_rows(), d, start)
        self.subspaces_ = grassmann.geodesic(start, end, np.linspace(0, 1, self.n_subspaces))
        projection = np.hstack(list(self.subspaces_))
        joined = source @ projection
        joined /= np.abs(joined).max() + 1e-300  # PLS's tolerances are absolute
        scores, spread, axes = np.linalg.svd(joined - joined.mean(axis=0), full_matrices=False)
        rank = int(np.count_nonzero(spread > max(1e-5 * spread[0], 1e-9)))
        check_number("n_latent", self.n_latent, 1, rank, also=("auto", None))
        if n_classes < 2 and self.n_latent not in ("auto", None):
            raise InputError("n_latent needs class labels in y, for partial least squares.")
        if n_classes > 1 and self.n_latent is not None and rank:
            n_latent = min(n_classes, rank) if self.n_latent == "auto" else self.n_latent
            # PLS sees only products over the rows, so `rank` rows and their mirror images do.
            sums = np.zeros((n_classes, rank))
            np.add.at(sums, domains.source_labels(), scores[:, :rank])
            X, Y = spread[:rank, None] * axes[:rank], sums.T
            pls = PLSRegression(n_latent, scale=False, max_iter=5000).fit(
                np.r_[X, -X], np.r_[Y, -Y]
            )
            projection = projection @ pls.x_rotations_
        self.components_ = projection.T
        self._n_features_out = len(self.components_)

    def _transform(self, rows: Matrix, domain: int) -> Array:
        return rows @ self.components_.T
