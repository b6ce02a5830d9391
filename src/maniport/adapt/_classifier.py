"""The default classifier."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from maniport._errors import InputError
from maniport._settings import check_choice, check_number
from maniport._types import Array, Matrix, Seed
from maniport.adapt import _domains
from maniport.adapt._assembly import assemble
from maniport.adapt._base import ROUTED, DomainClassifier, DomainTransformer
from maniport.adapt._domains import Domains
from maniport.adapt._effect import DoubtfulFitWarning
from maniport.adapt._explanations import EXPLANATIONS
from maniport.adapt._foreign import check_classifier
from maniport.adapt._given import read_given
from maniport.adapt._recipe import Recipe
from maniport.adapt._study import study
from maniport.adapt._suggest import MOST_SUGGESTIONS, Doubt, suggest_rows
from maniport.model.routes import ByDomain, steps_for
from maniport.model.steps import Softmax


def _has(output: str) -> Any:
    def check(self: "AdaptiveClassifier") -> bool:
        if output not in getattr(self, "_steps", [output]):
            raise AttributeError("This model was saved by maniport 0.1. Fit it again.")
        return True

    return available_if(check)


class AdaptiveClassifier(DomainClassifier, DomainTransformer):
    """A classifier for a shifted, unlabelled target, with nothing to tune.

    It takes raw features: dense, sparse, or a data frame with blanks and categories. It fits
    several explanations of how the target differs, weighs them, and averages their predictions.
    It says how often those are likely to be right, and a few target labels settle its doubt. With
    no shift it is an ordinary classifier. Time and memory are linear in the rows.

    Dask arrays give lazy results. Arrays of PyTorch or CuPy are scored on their own device.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        Clones of it make the predictions, in place of our own learners. They get numbers in the
        source's units, with blanks filled and categories one-hot encoded.
    shift : {"auto", "none", "proportions", "features", "both"}, default="auto"
        The one explanation to trust, if you know what changed: nothing, the classes' shares, the
        features' units or style, or both of those.
    warm_start : bool, default=False
        When a fit gets the same rows again, keep all that does not depend on `y_target`. The
        result is the same, in a fraction of the time.
    random_state : int, Generator or None, default=0
        Seeds the samples of rows. Their order never matters.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The source's, and any that only `y_target` has.
    explanations_ : dict
        The weight of "none", "proportions", "features" and "both". They sum to 1.
    learners_ : dict
        The weight of each of our learners that counts, by cross-validation on the source.
    expected_accuracy_ : float
        The share of the target's rows that are likely to be predicted rightly. Rows of an unknown
        class count as wrong.
    accuracy_range_ : tuple of float
        A range (low, high) that holds the true accuracy for about nine targets in ten.
    shift_before_, shift_after_ : float
        How far apart the domains lie as given, and under the weightiest explanation. At 0 they
        cannot be told apart, and at 1 they differ as much as two typical classes do. Class
        proportions do not count.
    class_proportions_ : ndarray of shape (n_classes,)
        The share of the target that is predicted as each of ``classes_``.
    n_changed_ : int
        How many target rows get another class than they would without adapting. Beyond 4,000
        target rows, this and ``class_proportions_`` are estimated from a sample.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from maniport.datasets import make_typed_digits
    >>> handwritten, labels = load_digits(return_X_y=True)
    >>> typed, truth = make_typed_digits()
    >>> model = AdaptiveClassifier().fit_domains(handwritten, labels, typed)
    >>> max(model.explanations_, key=model.explanations_.get), model.score(typed, truth) > 0.8
    ('features', True)
    """

    _portable = _mixed = True
    _stored = (*DomainTransformer._stored, "steps", "doubts")
    _recipe = Recipe()
    __metadata_request__predict_proba: ClassVar = ROUTED
    _steps: dict[str, ByDomain]
    _doubts: dict[int, Doubt]

    def __init__(
        self,
        estimator: Any = None,
        *,
        shift: str = "auto",
        warm_start: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.shift = shift
        self.warm_start = warm_start
        self.random_state = random_state

    def fit_domains(
        self, X_source: Any, y_source: Any, X_target: Any, y_target: Any = None
    ) -> Self:
        """Fit on labelled source rows, and target rows of which none or a few are labelled.

        Parameters
        ----------
        X_source : array-like, sparse matrix or data frame, or a list of them
            Several sources get the domain ids 0, 1, ...
        y_source : array-like, or a list with one for each source
        X_target : array-like, sparse matrix or data frame, or a list of them
            Several targets get the domain ids -1, -2, ...
        y_target : array-like, or a list with one (or None) for each target, optional
            A label for each target row, with None or NaN where it is unknown. A label that the
            source lacks becomes a new class.
        """
        domains = _domains.from_separate(X_source, y_source, X_target, self._labels, self._mixed)
        given = read_given(y_target, domains, _domains.is_list_of_tables(X_target))
        return self._fit_checked(replace(domains, given=given))

    def _fit(self, domains: Domains) -> None:
        check_classifier(self.estimator)
        check_choice("shift", self.shift, ("auto", *EXPLANATIONS))
        check_choice("warm_start", self.warm_start, (True, False))
        earlier = getattr(self, "_study", None) if self.warm_start else None
        found = study(domains, self.estimator, self._recipe, self.random_state, earlier)
        fitted = assemble(found, domains, self.shift)
        self._study = found if self.warm_start else None
        self._steps, self._doubts = fitted.steps, fitted.doubts
        self._n_features_out = found.teacher.ensemble.rows.shape[1]
        self.__dict__.update(fitted.attributes)
        for doubt in fitted.warnings:
            advice = "Label about ten rows to settle it, with `maniport label` or `suggest`."
            warnings.warn(f"{doubt} {advice}", DoubtfulFitWarning, stacklevel=4)

    def predict_proba(self, X: Any, sample_domain: Any = None, allow_source: bool = True) -> Array:
        """The probability of each of ``classes_``, (n_rows, n_classes). Arguments as `predict`.

        They are calibrated to ``expected_accuracy_``, and even for rows of an unknown class.
        """
        return Softmax()(self._by_domain(self._scores, X, sample_domain))

    @_has("novelty")
    def novelty(self, X: Any, sample_domain: Any = None) -> Array:
        """From 0 to 1 for each row. Above 0.5, it seems to be of none of ``classes_``."""
        return self._by_domain(self._output("novelty"), X, sample_domain)[:, 1]

    @_has("unadapted")
    def predict_unadapted(self, X: Any, sample_domain: Any = None) -> Array:
        """The class that each row gets from the source alone, as with ``shift="none"``."""
        return self._best_classes(self._by_domain(self._output("unadapted"), X, sample_domain))

    @_has("novelty")
    def suggest(self, X: Any, n: int = 5) -> Array:
        """A varied batch of unlabelled target rows, chosen for what their labels would teach.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame, or a list of them
            The fitted target, with its rows in the same order; or all the fitted targets.
        n : int, default=5
            Fewer come back only if there are not that many left. Refit after every 5 or so.

        Returns
        -------
        ndarray of shape (n,)
            Positions in `X`, or in the stacked targets, the most useful first.
        """
        check_is_fitted(self, "n_features_in_")
        check_number("n", n, 1, MOST_SUGGESTIONS)
        targets = [
            self._columns.encode("X", own, lazy=True)
            for own in (X if _domains.is_list_of_tables(X) else [X])
        ]
        if any(own.shape[1] != self.n_features_in_ for own in targets):
            raise InputError(f"X must have the {self.n_features_in_} features that were fitted.")
        fitted, found = [d.n_rows for d in self._doubts.values()], [own.shape[0] for own in targets]
        if found != fitted:
            raise InputError(
                f"suggest needs the targets that were fitted, in order. Their numbers of rows are "
                f"{fitted}, but X has {found}."
            )
        return suggest_rows(list(self._doubts.values()), targets, n)

    def _output(self, name: str) -> Any:
        return lambda rows, domain: steps_for(self._steps[name], domain).run(rows)

    def _scores(self, rows: Matrix, domain: int) -> Array:
        return self._output("scores")(rows, domain)

    def _ranks(self, rows: Matrix, domain: int) -> Array:
        return self._output("ranks")(rows, domain)

    def _transform(self, rows: Matrix, domain: int) -> Array:
        return self._output("transform")(rows, domain)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
