"""A baseline transformer made into a classifier of raw features, for the command line."""

from typing import Any

from sklearn.linear_model import LogisticRegression

from maniport._settings import generator
from maniport._types import Array, Matrix, Seed
from maniport.adapt._base import DomainClassifier, DomainTransformer
from maniport.adapt._domains import Domains
from maniport.adapt._scaling import default_scaling


class BaselineClassifier(DomainClassifier):
    """The default's scaling, then `transformer`, then logistic regression on the source."""

    def __init__(self, transformer: DomainTransformer, random_state: Seed = 0) -> None:
        self.transformer = transformer
        self.random_state = random_state

    def _fit(self, domains: Domains) -> None:
        self._scaling = default_scaling(domains, generator(self.random_state))
        scaled = self._scaling.of(domains)
        self.transformer._fit(scaled)
        features = self.transformer._transform(scaled.source_rows(), 0)
        self._regression = LogisticRegression(C=10, max_iter=2000)
        self._regression.fit(features, domains.source_labels())
        self.classes_ = domains.classes

    def predict_proba(self, X: Any) -> Array:
        return self._by_domain(self._scores, X, None)

    def _scores(self, rows: Matrix, domain: int) -> Array:
        features = self.transformer._transform(self._scaling(rows, domain), domain)
        return self._regression.predict_proba(features)
