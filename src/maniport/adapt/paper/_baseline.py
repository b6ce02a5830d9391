"""A baseline transformer made into a classifier of raw features, for the command line."""

from typing import Any

from sklearn.linear_model import LogisticRegression

from maniport._types import Array, Matrix, Seed
from maniport.adapt._base import DomainClassifier, DomainTransformer
from maniport.adapt._domains import Domains
from maniport.adapt.paper._scaling import default_scaling, scaled
from maniport.model.routes import steps_for


class BaselineClassifier(DomainClassifier):
    """The default's scaling, then `transformer`, then logistic regression on the source."""

    def __init__(self, transformer: DomainTransformer, random_state: Seed = 0) -> None:
        self.transformer = transformer
        self.random_state = random_state

    def _fit(self, domains: Domains) -> None:
        self._scaling = default_scaling(domains, self.random_state)
        own = scaled(domains, self._scaling)
        self.transformer._fit(own)
        features = self.transformer._transform(own.source_rows(), 0)
        self._regression = LogisticRegression(C=10, max_iter=2000)
        self._regression.fit(features, domains.source_labels())
        self.classes_ = domains.classes

    def predict_proba(self, X: Any) -> Array:
        return self._by_domain(self._scores, X, None)

    def _scores(self, rows: Matrix, domain: int) -> Array:
        features = self.transformer._transform(steps_for(self._scaling, domain)(rows), domain)
        return self._regression.predict_proba(features)
