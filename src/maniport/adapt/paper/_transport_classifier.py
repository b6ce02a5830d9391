"""The paper's classifier: parallel-transported sparse codes and a linear SVM."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from maniport._chunks import serial_blas
from maniport._settings import check_number, generator
from maniport._types import Array, Matrix, Seed
from maniport.adapt._base import DomainClassifier
from maniport.adapt._domains import Domains
from maniport.adapt.paper._scaling import default_scaling, scaled
from maniport.adapt.paper._unions import (
    nearest_groups,
    path_to,
    read_settings,
    source_union,
    target_subspaces,
)
from maniport.model.routes import steps_for
from maniport.numerics.rows import map_rows, scale_rows, squared_norms


class ParallelTransportClassifier(DomainClassifier):
    """The method of Shrivastava, Shekhar and Patel (2014), on raw features.

    Features are scaled as `AdaptiveClassifier` scales them, coded as `ParallelTransportEncoder`
    codes them, and classified by a linear SVM that is trained on the source.

    Parameters
    ----------
    n_components, n_nonzero, n_transported, n_closing, step_size, n_neighbors, n_subspaces
        As in `ParallelTransportEncoder`.
    n_rounds : int, default=3
        How often the path is built. Later rounds take each class's target subspace from the rows
        that the previous round's SVM scored highest for it or, where the subspaces are those of
        clusters, from the moved subspaces.
    C : float, default=1
        The SVM's inverse regularisation.
    random_state : int, Generator or None, default=0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    dictionaries_ : ndarray of shape (n_transported + n_closing, n_atoms, n_features)
        In the scaled features.
    n_nonzero_ : int
    """

    _stored = (*DomainClassifier._stored, "scaling", "path", "weights", "intercept")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_nonzero: int | None = None,
        n_transported: int = 6,
        n_closing: int = 4,
        step_size: float = 0.05,
        n_neighbors: int = 15,
        n_subspaces: int | None = None,
        n_rounds: int = 3,
        C: float = 1.0,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.n_nonzero = n_nonzero
        self.n_transported = n_transported
        self.n_closing = n_closing
        self.step_size = step_size
        self.n_neighbors = n_neighbors
        self.n_subspaces = n_subspaces
        self.n_rounds = n_rounds
        self.C = C
        self.random_state = random_state

    def _fit(self, domains: Domains) -> None:
        settings = read_settings(self, domains)
        check_number("C", self.C, 0, integer=False, above=True)
        rng = generator(self.random_state)
        with serial_blas():
            self._scaling = default_scaling(domains, rng)
            own = scaled(domains, self._scaling)
            X, y, X_target = own.source_rows(), own.source_labels(), own.target_rows()
            union = source_union(X, y, settings, rng)
            moved, self.n_nonzero_ = union.subspaces, union.n_nonzero
            groups = nearest_groups(X_target, moved, self.n_neighbors)
            for rounds_left in reversed(range(self.n_rounds)):
                targets = target_subspaces(X_target, groups, moved)
                self._path, moved = path_to(targets, union, settings)
                if union.by_class or not rounds_left:
                    self._weights, self._intercept = self._train(self._codes(X), y, rng)
                if union.by_class and rounds_left:
                    size = max(self.n_neighbors, X_target.shape[0] // len(moved))
                    scores = map_rows(self._scaled_scores, X_target, self._path.n_columns)
                    groups = np.argsort(-scores.T, kind="stable")[:, :size]
                elif rounds_left:
                    groups = nearest_groups(X_target, moved, self.n_neighbors)
        self.classes_ = domains.classes

    @property
    def dictionaries_(self) -> Array:
        return self._path.dictionaries()

    def _codes(self, X: Matrix) -> Matrix:
        """Codes at their row's length. Nearly dependent atoms would otherwise make some huge."""
        codes = self._path.encode(X, self.n_nonzero_)
        return scale_rows(codes, np.sqrt(squared_norms(X) / (squared_norms(codes) + 1e-30)))

    def _train(self, codes: Matrix, y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        svm = LinearSVC(C=self.C, dual=True, tol=1e-3, random_state=rng.integers(2**31))
        with warnings.catch_warnings():
            # liblinear warns of a class for every row, and of a loss that is all but at its least.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            svm.fit(codes, y)
        if len(svm.classes_) == 2:
            return svm.coef_.T * [-0.5, 0.5], svm.intercept_ * [-0.5, 0.5]
        return svm.coef_.T.copy(), svm.intercept_

    def _scaled_scores(self, X: Matrix) -> Array:
        return self._codes(X) @ self._weights + self._intercept

    def _scores(self, rows: Matrix, domain: int) -> Array:
        def score(chunk: Matrix) -> Array:
            return self._scaled_scores(steps_for(self._scaling, domain)(chunk))

        return map_rows(score, rows, self._path.n_columns)
