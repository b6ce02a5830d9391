"""The default classifier."""

from typing import Any, ClassVar

from maniport._arrays import namespace
from maniport._chunks import serial_blas
from maniport._progress import announce
from maniport._settings import generator
from maniport._types import Array, Matrix, Seed
from maniport.adapt._attempt import attempt, reconsider
from maniport.adapt._base import ROUTED, DomainClassifier, DomainTransformer
from maniport.adapt._domains import Domains
from maniport.adapt._effect import measure_effect
from maniport.adapt._sampling import bounded, draw_sample
from maniport.adapt._survey import survey
from maniport.model._version1 import sections
from maniport.model.routes import steps_for


class AdaptiveClassifier(DomainClassifier, DomainTransformer):
    """A classifier for a shifted, unlabelled target, with nothing to tune.

    It takes raw features, dense or sparse. It measures the shift, lays the source on the target
    as far as that calls for, trains kernel ridge on the source, and refines it on the target's own
    structure. With no shift it is an ordinary classifier. Time and memory are linear in the rows.

    Dask arrays give lazy results. Arrays of PyTorch or CuPy are scored on their own device.

    Parameters
    ----------
    random_state : int, Generator or None, default=0
        Seeds the choice of sample rows and kernel centres.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    shift_before_, shift_after_ : float
        How far apart the domains lie, before and after adapting. At 0 they cannot be told apart,
        and at 1 they differ as much as two typical classes do. Class proportions do not count.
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
    >>> model.shift_after_ < model.shift_before_, model.score(typed, truth) > 0.7
    (True, True)
    """

    _portable = True
    _stored = (*DomainTransformer._stored, "steps")
    __metadata_request__predict_proba: ClassVar = ROUTED

    def __init__(self, *, random_state: Seed = 0) -> None:
        self.random_state = random_state

    def _fit(self, domains: Domains) -> None:
        rng = generator(self.random_state)
        n_target = sum(X.shape[0] for X in domains.targets.values())
        domains = bounded(domains, rng)
        with serial_blas():
            announce("Measuring the shift")
            sample = draw_sample(domains, rng)
            first = attempt(domains, sample, survey(sample, rng), rng)
            best = reconsider(first, domains, sample, rng)
            effect = measure_effect(best, sample, rng)
        fitted = {"_features": best.shared.map, "_model": best.model}
        self._steps = sections("AdaptiveClassifier", fitted)["parts"]["steps"]
        self.classes_, self._n_features_out = domains.classes, best.shared.map.n_features_out
        self.shift_before_, self.shift_after_ = best.found.gap, effect.gap
        self.class_proportions_ = effect.proportions
        self.n_changed_ = round(n_target * effect.changed)

    def predict_proba(self, X: Any, sample_domain: Any = None, allow_source: bool = True) -> Array:
        """The probability of each of ``classes_``, (n_rows, n_classes). Arguments as `predict`."""
        scores = self._by_domain(self._scores, X, sample_domain)
        xp = namespace(scores)
        odds = xp.exp(scores - xp.max(scores, axis=1, keepdims=True))
        return odds / xp.sum(odds, axis=1, keepdims=True)

    def _scores(self, rows: Matrix, domain: int) -> Array:
        return steps_for(self._steps["scores"], domain).run(rows)

    def _transform(self, rows: Matrix, domain: int) -> Array:
        return steps_for(self._steps["transform"], domain).run(rows)
