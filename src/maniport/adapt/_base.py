"""What every adapting estimator shares: two ways to fit, and scikit-learn's conventions."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from maniport._arrays import is_lazy, namespace, to_host
from maniport._checks import check_new_rows, check_width, is_missing
from maniport._errors import InputError
from maniport._types import Array, Matrix
from maniport.adapt import _domains
from maniport.adapt._domains import Domains
from maniport.adapt._labels import LabelUse, label_column
from maniport.model.routes import POOLED
from maniport.numerics.rows import stack_rows, take

ROUTED = {"sample_domain": True, "allow_source": True}


class NoTargetWarning(UserWarning):
    """`fit` was given no target rows, so there was nothing to adapt to."""


class DomainEstimator(BaseEstimator):
    """Validates domains and new rows. Subclasses implement ``_fit(domains)``."""

    _labels: ClassVar[LabelUse] = "unused"
    _adapts: ClassVar[bool] = True
    #: Whether arrays of Dask and of other libraries may stay where they are.
    _portable: ClassVar[bool] = False
    #: Whether blanks and categories are allowed.
    _mixed: ClassVar[bool] = False
    #: The private attributes that a saved model keeps.
    _stored: ClassVar[tuple[str, ...]] = ("columns", "source_ids")
    __metadata_request__fit: ClassVar = {"sample_domain": True}

    def fit(self, X: Any, y: Any = None, sample_domain: Any = None) -> Self:
        """Fit on stacked rows, as pipelines and cross-validation need.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
            Labels. Those of target rows are never read, and may be anything.
        sample_domain : array-like of int, of shape (n_rows,), optional
            Each row's domain: 0 and up for sources, below 0 for targets. By default, all source.
        """
        return self._fit_checked(
            _domains.from_stacked(X, y, sample_domain, self._labels, self._mixed)
        )

    def fit_domains(self, X_source: Any, y_source: Any, X_target: Any) -> Self:
        """Fit on labelled source rows and unlabelled target rows.

        Parameters
        ----------
        X_source : array-like, sparse matrix or data frame, or a list of them
            Several sources get the domain ids 0, 1, ...
        y_source : array-like, or a list with one for each source
        X_target : array-like, sparse matrix or data frame, or a list of them
            Several targets get the domain ids -1, -2, ...
        """
        return self._fit_checked(
            _domains.from_separate(X_source, y_source, X_target, self._labels, self._mixed)
        )

    def _fit_checked(self, domains: Domains) -> Self:
        self._fit(domains if self._portable else domains.fetched())
        self.n_features_in_ = domains.n_features
        self._source_ids = list(domains.sources)
        self.__dict__.pop("feature_names_in_", None)
        if domains.worded:
            self.feature_names_in_ = np.array(domains.columns.names, dtype=object)
        self._columns = domains.columns
        if self._adapts and not domains.targets:
            warnings.warn(
                f"{type(self).__name__} got no target rows, so it was trained on the source alone. "
                "To adapt, call fit_domains(X_source, y_source, X_target) or give sample_domain."
                + (
                    " The label -1 was taken for a class." if -1 in domains.classes.tolist() else ""
                ),
                NoTargetWarning,
                stacklevel=3,
            )
        return self

    def _fit(self, domains: Domains) -> None:
        raise NotImplementedError

    @property
    def _names(self) -> list[str] | None:
        return self._columns.names

    def _new_rows(self, X: Any) -> Matrix:
        check_is_fitted(self, "n_features_in_")
        owner = type(self).__name__
        if self._mixed:
            X = self._columns.encode("X", X, lazy=True, device=True)
            return check_width(X, self.n_features_in_, owner)
        return check_new_rows(X, self._names, self.n_features_in_, owner, anywhere=False)

    def _by_domain(
        self, function: Callable[[Matrix, int], Matrix], X: Any, sample_domain: Any
    ) -> Matrix:
        """``function(rows, domain)`` for each domain's new rows, in the order of `X`."""
        rows = self._new_rows(X)
        parts = _domains.split_by_domain(sample_domain, rows.shape[0], default=POOLED)
        if unknown := [d for d in parts if d >= 0 and d not in self._source_ids]:
            raise InputError(
                f"sample_domain names the source {unknown[0]}, but fit saw only {self._source_ids}."
            )
        results = [function(take(rows, where), domain) for domain, where in parts.items()]
        if len(results) == 1:
            return results[0]
        order = np.concatenate([np.arange(rows.shape[0])[where] for where in parts.values()])
        return take(stack_rows(results), np.argsort(order))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = self._labels == "classes"
        return tags


class DomainTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, DomainEstimator):
    """Subclasses implement ``_transform(rows, domain)``, and set ``_n_features_out``."""

    _stored: ClassVar[tuple[str, ...]] = (*DomainEstimator._stored, "n_features_out")
    __metadata_request__transform: ClassVar = ROUTED

    def transform(self, X: Any, sample_domain: Any = None, allow_source: bool = True) -> Matrix:
        """Features in which the domains agree.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_rows, n_features)
        sample_domain : int or array-like of shape (n_rows,), optional
            The rows' domain ids. By default they are target rows.
        allow_source : bool
            Accepted for skada's pipelines. Source rows are always allowed.
        """
        return self._by_domain(self._transform, X, sample_domain)

    def fit_transform(
        self, X: Any, y: Any = None, sample_domain: Any = None, allow_source: bool = True
    ) -> Matrix:
        """Fit, then transform each row as a member of its own domain."""
        domain = 0 if sample_domain is None else sample_domain
        return self.fit(X, y, sample_domain).transform(X, domain)

    def _transform(self, rows: Matrix, domain: int) -> Matrix:
        raise NotImplementedError


class DomainClassifier(ClassifierMixin, DomainEstimator):
    """Subclasses implement ``_scores(rows, domain)``, with a column for each of ``classes_``."""

    _labels = "classes"
    __metadata_request__predict: ClassVar = ROUTED
    __metadata_request__decision_function: ClassVar = ROUTED
    __metadata_request__score: ClassVar = ROUTED | {"sample_weight": True}
    classes_: Array

    def predict(self, X: Any, sample_domain: Any = None, allow_source: bool = True) -> Array:
        """The class of each row.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_rows, n_features)
        sample_domain : int or array-like of shape (n_rows,), optional
            The rows' domain ids. By default they are target rows.
        allow_source : bool
            Accepted for skada's pipelines. Source rows are always allowed.
        """
        return self._best_classes(self._by_domain(self._ranks, X, sample_domain))

    def _best_classes(self, scores: Array) -> Array:
        best = namespace(scores).argmax(scores, axis=1)
        if is_lazy(best):
            return best.map_blocks(self.classes_.take, meta=self.classes_[:0])
        return self.classes_[to_host(best)]

    def decision_function(
        self, X: Any, sample_domain: Any = None, allow_source: bool = True
    ) -> Array:
        """Each class's score or, with two classes, the second's lead. Arguments as `predict`."""
        scores = self._by_domain(self._scores, X, sample_domain)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sample_domain: Any = None,
        allow_source: bool = True,
    ) -> float:
        """The share of rows that `predict` gets right.

        Target rows whose label is masked are skipped: as NaN or, as skada does, as a -1 that is no
        class.
        """
        y, predicted = to_host(y), to_host(self.predict(X, sample_domain))
        if sample_domain is not None:
            column = label_column("y", y, len(predicted))
            masked = is_missing(column)
            if -1 not in self.classes_.tolist():
                masked[~masked] = np.isin(column[~masked].astype(str), ("-1", "-1.0"))
            if not len(kept := np.flatnonzero(~(masked & (np.asarray(sample_domain) < 0)))):
                raise InputError("Every label in y is masked, so there is nothing to score.")
            y, predicted = np.array(column[kept].tolist()), predicted[kept]
            sample_weight = None if sample_weight is None else np.asarray(sample_weight)[kept]
        return accuracy_score(y, predicted, sample_weight=sample_weight)

    def _ranks(self, rows: Matrix, domain: int) -> Array:
        """Anything whose largest column is that of `_scores`."""
        return self._scores(rows, domain)

    def _scores(self, rows: Matrix, domain: int) -> Array:
        raise NotImplementedError
