"""The default classifier."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from maniport._checks import generator
from maniport._chunks import serial_blas, stack_chunks
from maniport._types import Array, Matrix, Seed
from maniport.adapt._base import ROUTED, DomainClassifier, DomainTransformer
from maniport.adapt._domains import Domains
from maniport.adapt._features import Shared, fit_features
from maniport.adapt._scaling import draw_sample, fit_scaling, shares
from maniport.adapt._self_training import KernelModel, fit_models
from maniport.adapt._survey import Survey, survey, survey_rows
from maniport.numerics.discrepancy import domain_gap
from maniport.numerics.kernels import gaussian
from maniport.numerics.rows import row_width


class AdaptiveClassifier(DomainClassifier, DomainTransformer):
    """A classifier for a shifted, unlabelled target, with nothing to tune.

    It takes raw features, dense or sparse. It measures the shift, lays the source on the target
    as far as that calls for, trains kernel ridge on the source, and refines it on the target's own
    structure. With no shift it is an ordinary classifier. Time and memory are linear in the rows.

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

    __metadata_request__predict_proba: ClassVar = ROUTED

    def __init__(self, *, random_state: Seed = 0) -> None:
        self.random_state = random_state

    def _fit(self, domains: Domains) -> None:
        rng = generator(self.random_state)
        with serial_blas():
            sample = draw_sample(domains, rng)
            found = survey(sample, rng)
            scaling = fit_scaling(sample, found.warp, found.proportions, found.strength)
            shared = fit_features(sample, scaling, found, rng)
            plain, self._model = fit_models(domains, shared, found, rng)
            self._features = shared.map
            self._report(domains, sample, shared, found, plain, rng)
        self.classes_ = domains.classes
        self._n_features_out = shared.map.n_features_out

    def predict_proba(self, X: Any, sample_domain: Any = None, allow_source: bool = True) -> Array:
        """The probability of each of ``classes_``, (n_rows, n_classes). Arguments as `predict`."""
        return softmax(self._by_domain(self._scores, X, sample_domain), axis=1)

    def _scores(self, rows: Matrix, domain: int) -> Array:
        return self._apply(self._model, rows, domain)

    def _transform(self, rows: Matrix, domain: int) -> Array:
        return self._features.in_chunks(rows, domain)

    def _apply(self, model: KernelModel, rows: Matrix, domain: int) -> Array:
        width = row_width(rows) + len(model.centres)
        return stack_chunks(lambda at: model(self._features(rows[at], domain)), rows.shape[0], width)

    def _report(
        self,
        domains: Domains,
        sample: Domains,
        shared: Shared,
        found: Survey,
        plain: KernelModel,
        rng: np.random.Generator,
    ) -> None:
        """Say what adapting did, without any target label."""
        y, target = sample.source_labels(), shared.sample.target_rows()
        self.shift_before_ = self.shift_after_ = found.gap
        self.n_changed_ = 0
        if not sample.targets:
            self.class_proportions_ = shares(domains.source_labels(), len(domains.classes))
            return
        width = len(plain.centres)
        after = stack_chunks(lambda at: self._model(target[at]), len(target), width).argmax(axis=1)
        self.class_proportions_ = shares(after, len(domains.classes))
        if found.strength > 0:
            # Not to adapt is to take the target's rows for the main source's.
            main = max(domains.sources, key=lambda d: domains.sources[d].shape[0])
            before = self._apply(plain, sample.target_rows(), main).argmax(axis=1)
            n_target = sum(X.shape[0] for X in domains.targets.values())
            self.n_changed_ = round(n_target * float(np.mean(before != after)))
            kept, others = survey_rows(len(y), sample, rng), survey_rows(len(target), sample, rng)
            rows = np.concatenate([shared.sample.source_rows()[kept], target[others]])
            expected = np.mean(list(found.proportions.values()), axis=0)
            self.shift_after_ = domain_gap(gaussian(rows, rows), y[kept], expected)
