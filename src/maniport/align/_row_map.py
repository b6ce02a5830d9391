"""The map that places a data set's rows, from their distances to some landmarks."""

from dataclasses import dataclass, replace

from maniport._arrays import beside, exp_in_place, namespace
from maniport._storable import storable
from maniport._types import Array, Matrix
from maniport.numerics.neighbors import smallest
from maniport.numerics.rows import map_rows
from maniport.numerics.spaces import Space

#: Bounds a kernel's exponent, so that an outlier is not thrown out of the embedding.
_LEAST_EXPONENT = -30.0


@storable
@dataclass(frozen=True)
class RowMap:
    """A map from raw rows to some columns, in three parts that are added up.

    Attributes
    ----------
    space : Space
        Holds the landmarks.
    at_landmarks : ndarray of shape (n_landmarks, n_columns)
        Interpolated between the nearest landmarks.
    of_pivots : ndarray of shape (2 n_pivots, n_columns)
        Multiplies the squared distances to the first landmarks, and their Gaussian kernel.
    width : float
        Of that kernel: a typical squared distance.
    n_interpolated, fade, nearest
        A row takes values from so many landmarks, with weights that fade by this share at the next
        one. No squared distance counts as less than `nearest` times the width.
    least_exponent : float
    """

    space: Space
    at_landmarks: Array
    of_pivots: Array
    width: float
    n_interpolated: int = 6
    fade: float = 0.999
    nearest: float = 1e-6
    least_exponent: float = _LEAST_EXPONENT

    def __call__(self, X: Matrix) -> Array:
        return map_rows(self.place, X, len(self.space))

    def mixed(self, weights: Array, shift: Array) -> "RowMap":
        """The map to ``columns @ weights + shift``."""
        local = self.at_landmarks @ weights + shift
        space = self.space.first(len(self.space))
        return replace(self, space=space, at_landmarks=local, of_pivots=self.of_pivots @ weights)

    def place(self, X: Matrix) -> Array:
        squares = self.space.distances(X)
        of_pivots, n_pivots = beside(squares, self.of_pivots), len(self.of_pivots) // 2
        scaled = kernel_exponents(squares[:, :n_pivots], self.width, self.least_exponent)
        placed = self._interpolate(squares) + scaled @ of_pivots[:n_pivots, :]
        return placed + exp_in_place(scaled) @ of_pivots[n_pivots:, :]

    def _interpolate(self, squares: Array) -> Array:
        """Shepard's weights, fading to 0 at the next landmark: continuous, and exact on them."""
        xp = namespace(squares)
        near, indices = smallest(squares, self.n_interpolated + 1)
        inverse = 1 / xp.clip(near, min=self.nearest * self.width)
        weights = inverse[:, :-1] - self.fade * inverse[:, -1:]
        weights = weights / xp.sum(weights, axis=1, keepdims=True)
        chosen = xp.reshape(indices[:, :-1], (-1,))
        values = xp.take(beside(squares, self.at_landmarks), chosen, axis=0)
        values = xp.reshape(values, (*weights.shape, values.shape[1]))
        return (weights[:, None, :] @ values)[:, 0, :]


def kernel_exponents(squares: Array, width: float, least: float = _LEAST_EXPONENT) -> Array:
    """``-squares / width``, from `least` up to 0, which rounding can pass by far at an outlier."""
    return namespace(squares).clip(squares * (-1 / width), min=least, max=0.0)
