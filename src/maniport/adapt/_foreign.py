"""A user's own scikit-learn classifier, in place of our learners."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone, is_classifier

from maniport._arrays import beside, to_host
from maniport._errors import InputError
from maniport._types import Array, Matrix
from maniport.model.steps import Step


@dataclass(frozen=True)
class Foreign(Step):
    """A fitted classifier's probabilities. It is code, not numbers, so it is not storable."""

    classifier: Any
    classes: Array

    @property
    def has_own_threads(self) -> bool:
        return True

    def __call__(self, X: Matrix) -> Array:
        rows, model = to_host(X), self.classifier
        if hasattr(model, "predict_proba"):
            proba = model.predict_proba(rows)
        elif hasattr(model, "decision_function") and _has_class_scores(model):
            scores = model.decision_function(rows)
            proba = softmax(scores if scores.ndim == 2 else np.outer(scores, [-1, 1]), axis=1)
        else:
            proba = model.predict(rows)[:, None] == self.classes
        return beside(X, np.asarray(proba, float))


def check_classifier(estimator: Any) -> None:
    """Refuse an `estimator` setting that is neither None nor a classifier."""
    is_estimator = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if estimator is not None and not (is_estimator and is_classifier(estimator)):
        raise InputError(
            "estimator must be a scikit-learn classifier, such as SVC(), or None; "
            f"got {estimator!r}."
        )


def fit_foreign(estimator: Any, X: Matrix, y: Array, classes: Array) -> Foreign:
    """A clone of `estimator`, fitted to the `classes` that `y` indexes, in their sorted order."""
    return Foreign(clone(estimator).fit(X, classes[y]), classes)


def _has_class_scores(model: Any) -> bool:
    """Whether its decision function has a column for each class, and not one for each pair."""
    shapes = [v for key, v in model.get_params().items() if key.endswith("decision_function_shape")]
    return "ovo" not in shapes
